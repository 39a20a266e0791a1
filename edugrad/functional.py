"""The top-level functions. Each is the operator of the same name in `ops`, behind a check."""

from edugrad._tensor import Tensor
from edugrad.ops import (
    comparison,
    copying,
    creation,
    extremes,
    indexing,
    joining,
    pointwise,
    powers,
    rearranging,
    reductions,
    rounding,
    sampling,
    selection,
    sparse,
    special,
    splitting,
    statistics,
    views,
)
from edugrad.ops import einsum as _einsum
from edugrad.ops import gather as _gather
from edugrad.ops import matmul as _matmul
from edugrad.ops import softmax as _softmax
from edugrad.ops.arguments import exported

add = exported(pointwise.add, takes_tensor=False)
sub = exported(pointwise.sub, takes_tensor=False)
mul = exported(pointwise.mul, takes_tensor=False)
div = exported(pointwise.div, takes_tensor=False)
neg = exported(pointwise.neg)
abs = exported(pointwise.abs)
exp = exported(pointwise.exp)
log = exported(pointwise.log)
sqrt = exported(pointwise.sqrt)
sin = exported(pointwise.sin)
cos = exported(pointwise.cos)
tanh = exported(pointwise.tanh)
sigmoid = exported(pointwise.sigmoid)
relu = exported(pointwise.relu)
relu_ = exported(pointwise.relu_)

pow = exported(powers.pow, takes_tensor=False)
square = exported(powers.square)
reciprocal = exported(powers.reciprocal)
rsqrt = exported(powers.rsqrt)

floor = exported(rounding.floor)
ceil = exported(rounding.ceil)
round = exported(rounding.round)
sign = exported(rounding.sign)
floor_divide = exported(rounding.floor_divide, takes_tensor=False)
remainder = exported(rounding.remainder, takes_tensor=False)

log1p = exported(special.log1p)
erf = exported(special.erf)
addcmul = exported(special.addcmul)
addcdiv = exported(special.addcdiv)
lerp = exported(special.lerp)

eq = exported(comparison.eq)
ne = exported(comparison.ne)
lt = exported(comparison.lt)
le = exported(comparison.le)
gt = exported(comparison.gt)
ge = exported(comparison.ge)
bitwise_and = exported(comparison.bitwise_and)
bitwise_or = exported(comparison.bitwise_or)
bitwise_xor = exported(comparison.bitwise_xor)
bitwise_not = exported(comparison.bitwise_not)
logical_and = exported(comparison.logical_and)
logical_or = exported(comparison.logical_or)
logical_xor = exported(comparison.logical_xor)
logical_not = exported(comparison.logical_not)
isnan = exported(comparison.isnan)
isinf = exported(comparison.isinf)
isfinite = exported(comparison.isfinite)
isclose = exported(comparison.isclose)
allclose = exported(comparison.allclose)
equal = exported(comparison.equal)

masked_fill = exported(selection.masked_fill)
maximum = exported(selection.maximum)
minimum = exported(selection.minimum)
clamp = exported(selection.clamp)

sum = exported(reductions.sum)
mean = exported(reductions.mean)
any = exported(reductions.any)
all = exported(reductions.all)

var = exported(statistics.var)
std = exported(statistics.std)
norm = exported(statistics.norm)
prod = exported(statistics.prod)
cumsum = exported(statistics.cumsum)

log_softmax = exported(_softmax.log_softmax)
logsumexp = exported(_softmax.logsumexp)
softmax = exported(_softmax.softmax)

max = exported(extremes.max)
min = exported(extremes.min)
amax = exported(extremes.amax)
amin = exported(extremes.amin)
argmax = exported(extremes.argmax)
argmin = exported(extremes.argmin)
sort = exported(extremes.sort)
argsort = exported(extremes.argsort)
topk = exported(extremes.topk)

mm = exported(_matmul.mm)
bmm = exported(_matmul.bmm)
mv = exported(_matmul.mv)
dot = exported(_matmul.dot)
outer = exported(_matmul.outer)
addmm = exported(_matmul.addmm)
matmul = exported(_matmul.matmul)

reshape = exported(views.reshape)
flatten = exported(views.flatten)
unflatten = exported(views.unflatten)
squeeze = exported(views.squeeze)
unsqueeze = exported(views.unsqueeze)
permute = exported(views.permute)
transpose = exported(views.transpose)
t = exported(views.t)
select = exported(views.select)
narrow = exported(views.narrow)
as_strided = exported(views.as_strided)

split = exported(splitting.split)
chunk = exported(splitting.chunk)
unbind = exported(splitting.unbind)

flip = exported(rearranging.flip)
roll = exported(rearranging.roll)
repeat_interleave = exported(rearranging.repeat_interleave)
tril = exported(rearranging.tril)
triu = exported(rearranging.triu)
diagonal = exported(rearranging.diagonal)
diag = exported(rearranging.diag)

nonzero = exported(indexing.nonzero)

scatter = exported(_gather.scatter)
scatter_add = exported(_gather.scatter_add)
index_select = exported(_gather.index_select)
index_add = exported(_gather.index_add)
gather = exported(_gather.gather)

clone = exported(copying.clone)

bernoulli = exported(sampling.bernoulli)
multinomial = exported(sampling.multinomial)

clip = exported(selection.clamp)
where = exported(selection.where)
broadcast_to = exported(views.expand)
numel = exported(Tensor.numel)
detach = exported(Tensor.detach)
is_floating_point = exported(Tensor.is_floating_point)
zeros_like = exported(creation.zeros_like)
ones_like = exported(creation.ones_like)
full_like = exported(creation.full_like)
empty_like = exported(creation.zeros_like)
rand_like = exported(sampling.rand_like)
randn_like = exported(sampling.randn_like)

tensor = exported(creation.tensor, takes_tensor=False)
as_tensor = exported(creation.as_tensor, takes_tensor=False)
from_numpy = exported(creation.from_numpy, takes_tensor=False)
zeros = exported(creation.zeros, takes_tensor=False)
ones = exported(creation.ones, takes_tensor=False)
empty = exported(creation.empty, takes_tensor=False)
full = exported(creation.full, takes_tensor=False)
eye = exported(creation.eye, takes_tensor=False)
arange = exported(creation.arange, takes_tensor=False)
linspace = exported(creation.linspace, takes_tensor=False)
rand = exported(sampling.rand, takes_tensor=False)
randn = exported(sampling.randn, takes_tensor=False)
randint = exported(sampling.randint, takes_tensor=False)
randperm = exported(sampling.randperm, takes_tensor=False)
normal = exported(sampling.normal, takes_tensor=False)
cat = exported(joining.cat, takes_tensor=False)
stack = exported(joining.stack, takes_tensor=False)
meshgrid = exported(rearranging.meshgrid, takes_tensor=False)
einsum = exported(_einsum.einsum, takes_tensor=False)
sparse_coo_tensor = exported(sparse.sparse_coo_tensor, takes_tensor=False)
concat = concatenate = cat

__all__ = [name for name, value in vars().copy().items() if hasattr(value, "__wrapped__")]

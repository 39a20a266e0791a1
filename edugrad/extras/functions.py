"""The top-level forms of the rarer operators, and second names for the common ones."""

from edugrad import functional as _common
from edugrad._tensor import Tensor as _Tensor
from edugrad.extras import arithmetic as _arithmetic
from edugrad.extras import filling as _filling
from edugrad.extras import products as _products
from edugrad.extras import searching as _searching
from edugrad.extras import shaping as _shaping
from edugrad.extras import summaries as _summaries
from edugrad.ops import out_argument as _out
from edugrad.ops.arguments import exported as _exported

clamp_min = _exported(_arithmetic.clamp_min, out=_out.EXACT)
clamp_max = _exported(_arithmetic.clamp_max, out=_out.EXACT)
trunc = _exported(_arithmetic.trunc, out=_out.EXACT)
frac = _exported(_arithmetic.frac, out=_out.EXACT)
deg2rad = _exported(_arithmetic.deg2rad, out=_out.CASTS)
rad2deg = _exported(_arithmetic.rad2deg, out=_out.CASTS)
exp2 = _exported(_arithmetic.exp2, out=_out.CASTS)
is_complex = _exported(_arithmetic.is_complex)

baddbmm = _exported(_products.baddbmm, out=_out.EXACT)
tensordot = _exported(_products.tensordot, out=_out.EXACT_WITH_GRAD)
inner = _exported(_products.inner, out=_out.EXACT_WITH_GRAD)
dist = _exported(_products.dist)

argwhere = _exported(_searching.argwhere)
searchsorted = _exported(_searching.searchsorted, out=_out.EXACT)
bucketize = _exported(_searching.bucketize, takes_tensor=False, out=_out.EXACT)
isin = _exported(_searching.isin, takes_tensor=False, out=_out.EXACT)
tril_indices = _exported(_searching.tril_indices, takes_tensor=False)
triu_indices = _exported(_searching.triu_indices, takes_tensor=False)

flipud = _exported(_shaping.flipud)
fliplr = _exported(_shaping.fliplr)
rot90 = _exported(_shaping.rot90)
tensor_split = _exported(_shaping.tensor_split)
diag_embed = _exported(_shaping.diag_embed)
take = _exported(_shaping.take, out=_out.EXACT)
index_fill = _exported(_shaping.index_fill)

var_mean = _exported(_summaries.var_mean)
std_mean = _exported(_summaries.std_mean)
histogram = _exported(_summaries.histogram, out=_out.EXACT)
nansum = _exported(_summaries.nansum, out=_out.ACCUMULATES)
nanmean = _exported(_summaries.nanmean, out=_out.ACCUMULATES)

frombuffer = _exported(_filling.frombuffer, takes_tensor=False)

absolute = _common.abs
negative = _common.neg
subtract = _common.sub
multiply = _common.mul
divide = _common.div
true_divide = _common.div
greater = _common.gt
greater_equal = _common.ge
less = _common.lt
less_equal = _common.le
not_equal = _common.ne
swapdims = _common.transpose
row_stack = _common.vstack
spmm = _common.mm
fix = trunc
ravel = _exported(_Tensor.ravel)
newaxis = None

abs_ = _exported(_Tensor.abs_)
neg_ = _exported(_Tensor.neg_)
exp_ = _exported(_Tensor.exp_)
log_ = _exported(_Tensor.log_)
sqrt_ = _exported(_Tensor.sqrt_)
sin_ = _exported(_Tensor.sin_)
cos_ = _exported(_Tensor.cos_)
tanh_ = _exported(_Tensor.tanh_)
sigmoid_ = _exported(_Tensor.sigmoid_)
floor_ = _exported(_Tensor.floor_)
ceil_ = _exported(_Tensor.ceil_)
round_ = _exported(_Tensor.round_)
square_ = _exported(_Tensor.square_)
clamp_ = _exported(_Tensor.clamp_)
fill_ = _exported(_Tensor.fill_)
zero_ = _exported(_Tensor.zero_)

"""What the layers compute, as functions that are handed their parameters."""

# ruff: noqa: F401  (this file only gathers names)

from edugrad.functional import sigmoid, tanh
from edugrad.nn.functional.attention import scaled_dot_product_attention
from edugrad.nn.functional.convolution import (
    adaptive_avg_pool2d,
    avg_pool2d,
    conv1d,
    conv2d,
    conv_transpose2d,
    max_pool2d,
)
from edugrad.nn.functional.distances import cosine_similarity, huber_loss, kl_div, pairwise_distance
from edugrad.nn.functional.layers import (
    dropout,
    dropout2d,
    embedding,
    gelu,
    leaky_relu,
    linear,
    log_softmax,
    one_hot,
    pad,
    relu,
    silu,
    softmax,
)
from edugrad.nn.functional.losses import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    cross_entropy,
    l1_loss,
    mse_loss,
    nll_loss,
    smooth_l1_loss,
)
from edugrad.nn.functional.normalization import batch_norm, layer_norm, normalize
from edugrad.nn.functional.patches import fold, unfold
from edugrad.nn.functional.pooling import (
    adaptive_avg_pool1d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    avg_pool1d,
    max_pool1d,
)
from edugrad.nn.functional.rectifiers import (
    celu,
    elu,
    glu,
    hardsigmoid,
    hardswish,
    hardtanh,
    logsigmoid,
    mish,
    prelu,
    relu6,
    selu,
    softplus,
    softsign,
)
from edugrad.nn.functional.resizing import interpolate, pixel_shuffle, pixel_unshuffle
from edugrad.nn.functional.sample_norms import group_norm, instance_norm, rms_norm
from edugrad.ops import out_argument as _out
from edugrad.ops.arguments import exported as _exported

# These few take `out=`.
normalize = _exported(normalize, out=_out.CASTS)
linear = _exported(linear, out=_out.EXACT)
gelu = _exported(gelu, out=_out.EXACT)
softplus = _exported(softplus, out=_out.EXACT)
logsigmoid = _exported(logsigmoid, out=_out.EXACT._replace(warns=False))
avg_pool2d = _exported(avg_pool2d, out=_out.EXACT)

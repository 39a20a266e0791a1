"""What autocast does at each function. The CPU and CUDA differ, and a simulated GPU follows CUDA.

A name stands for the function, the method and the one in `nn.functional`. A function that is not listed
gets its arguments as they are, and autocast looks at each function that it calls.
"""

from enum import Enum
from typing import Any


class Rule(Enum):
    """What happens to a function's floats. Then it runs with autocast off, as one kernel would."""

    LOWER = "to the 16-bit dtype"
    FLOAT32 = "to float32"
    WIDEST = "to float32, if one of them is float32"
    AS_GIVEN = "left as they are"  # one kernel in PyTorch, but composed here of functions that have rules
    REFUSE = "an error"


def _table(**names: str) -> dict[str, Rule]:
    return {name: Rule[rule] for rule, listed in names.items() for name in listed.split()}


_PRODUCTS = """
    mm bmm addmm baddbmm matmul __matmul__ linalg.matmul linear prelu
    conv1d conv2d conv_transpose2d scaled_dot_product_attention
"""
_LOSSES = """
    mse_loss l1_loss smooth_l1_loss huber_loss nll_loss kl_div binary_cross_entropy_with_logits
"""

CPU = _table(
    LOWER=_PRODUCTS,
    FLOAT32=f"""{_LOSSES} cross_entropy binary_cross_entropy prod trace cdist inverse svd pad interpolate
        linalg.inv linalg.solve linalg.cholesky linalg.qr linalg.svd linalg.svdvals linalg.eigh
        linalg.eigvalsh
    """,
    WIDEST="cat stack",
)

CUDA = _table(
    LOWER=f"{_PRODUCTS} mv einsum",
    FLOAT32=f"""{_LOSSES} cross_entropy
        exp expm1 log log2 log10 log1p pow __pow__ __rpow__ square reciprocal __rtruediv__ rsqrt
        tan acos asin sinh cosh softplus interpolate
        sum prod cumsum cumprod logsumexp softmax log_softmax layer_norm group_norm rms_norm
        norm linalg.norm linalg.vector_norm linalg.matrix_norm dist cdist cosine_similarity
    """,
    WIDEST="addcmul addcdiv atan2 cross dot tensordot scatter_add",
    AS_GIVEN="exp2 nansum nanmean",
    REFUSE="binary_cross_entropy",
)

RULES = {"cpu": CPU, "cuda": CUDA, "sim": CUDA}


def rule_for(name: str, device: str, args: Any, kwargs: dict[str, Any]) -> Rule | None:
    """In PyTorch, two of these functions choose among kernels, of which only some have a rule."""
    if name == "pad" and not _pads_in_float32(*args, **kwargs):
        return None
    if name == "interpolate" and not _resizes_in_float32(device, *args, **kwargs):
        return None
    return RULES[device].get(name)


def _pads_in_float32(input: Any, pad: Any, mode: str = "constant", value: Any = None) -> bool:
    return mode == "replicate" or (mode == "reflect" and len(pad) < 6)


def _resizes_in_float32(
    device: str, input: Any, size: Any = None, scale_factor: Any = None, mode: str = "", *_: Any, **__: Any
) -> bool:
    return (mode == "area" and input.ndim == 5) if device == "cpu" else mode != "area"

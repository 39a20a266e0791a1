"""uint16, uint32 and uint64 hold data until it is cast. PyTorch has few kernels for them, and so have we."""

from __future__ import annotations

from typing import Any

from edugrad import dtypes

_BY_NUMPY: dict[Any, dtypes.dtype] = {each.numpy: each for each in dtypes.WIDE_UNSIGNED}

# The operators that PyTorch cannot run in these dtypes, by the names of their classes.
NO_KERNEL = frozenset(
    """Add Sub Rsub Neg Abs Sign Relu PowTensor DivFloor DivTrunc FloorDivide Remainder Order Invert
    Maximum Minimum Mm Bmm Mv Dot Addmm Nonzero Gather Scatter ScatterAdd IndexPut
    MaskedFill Clamp ClampTensor Amax Amin MaxOfAll MinOfAll Argmax Argmin Topk""".split()  # noqa: SIM905
)


def require_kernel(op: type[Any], arrays: list[Any]) -> None:
    """`arrays` have been promoted, so `tokens + 0.5` arrives as floats and passes."""
    found = _BY_NUMPY.get(getattr(arrays[0], "dtype", None))
    if found is not None and op.__name__ in NO_KERNEL:
        raise NotImplementedError(
            f"\"{op.name}\" not implemented for '{found.title}': {found.name} is for storing data. "
            "Call long() or float() first"
        )

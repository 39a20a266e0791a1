"""PyTorch's operators keep a tensor's subclass and ours do not, so the first subclass is told."""

from __future__ import annotations

import warnings

_warned = False


def warn_of_plain_results(subclass: type) -> None:
    global _warned
    ours = [each for each in subclass.__mro__ if each.__module__.partition(".")[0] == "edugrad"]
    # In PyTorch too, operators on a Parameter give plain tensors.
    is_parameter = any(each.__name__ == "Parameter" for each in ours)
    if _warned or subclass in ours or (is_parameter and not hasattr(subclass, "__torch_function__")):
        return
    _warned = True
    warnings.warn(
        f"{subclass.__name__} is a subclass of Tensor. Unlike PyTorch's, edugrad's operators return plain "
        "Tensors for it, and never call __torch_function__.",
        stacklevel=2,
    )

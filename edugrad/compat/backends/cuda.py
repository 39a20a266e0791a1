"""Switches for cuBLAS and for fused attention. They read back as set, and change nothing."""

from collections.abc import Callable

from edugrad.backend.cuda import device_count
from edugrad.compat import switches


class _Matmul:
    allow_fp16_reduced_precision_reduction = True
    allow_bf16_reduced_precision_reduction = True
    allow_fp16_accumulation = False
    fp32_precision = "none"

    @property
    def allow_tf32(self) -> bool:
        return switches.get_float32_matmul_precision() != "highest"

    @allow_tf32.setter
    def allow_tf32(self, allowed: bool) -> None:
        switches.set_float32_matmul_precision("high" if allowed else "highest")


def _attention_switch() -> tuple[Callable[[bool], None], Callable[[], bool]]:
    setting = True

    def enable(enabled: bool) -> None:
        """Allow or forbid one of PyTorch's attention kernels. edugrad has only its own."""
        nonlocal setting
        setting = enabled

    def is_enabled() -> bool:
        """Whether that attention kernel of PyTorch's is allowed."""
        return setting

    return enable, is_enabled


def is_built() -> bool:
    """Whether CuPy can reach a GPU."""
    return device_count() > 0


matmul = _Matmul()
enable_flash_sdp, flash_sdp_enabled = _attention_switch()
enable_mem_efficient_sdp, mem_efficient_sdp_enabled = _attention_switch()
enable_math_sdp, math_sdp_enabled = _attention_switch()
enable_cudnn_sdp, cudnn_sdp_enabled = _attention_switch()

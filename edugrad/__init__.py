"""A small PyTorch that is meant to be read. `import edugrad as torch` runs most tutorial code."""

# ruff: noqa: F401  (this file only gathers names)

import sys as _sys
from math import e, inf, nan, pi

from edugrad import (
    amp,
    autograd,
    cuda,
    distributed,
    distributions,
    dtypes,
    linalg,
    multiprocessing,
    nn,
    optim,
    profiler,
    random,
    testing,
    utils,
)
from edugrad._tensor import Tensor
from edugrad.amp import GradScaler, autocast
from edugrad.amp import casting as _casting
from edugrad.amp.settings import (
    clear_autocast_cache,
    get_autocast_dtype,
    is_autocast_cache_enabled,
    is_autocast_enabled,
    set_autocast_cache_enabled,
    set_autocast_dtype,
    set_autocast_enabled,
)
from edugrad.autograd.anomaly import is_anomaly_enabled
from edugrad.autograd.grad_mode import (
    enable_grad,
    inference_mode,
    is_grad_enabled,
    is_inference_mode_enabled,
    no_grad,
    set_grad_enabled,
)
from edugrad.backend import allocator as _allocator
from edugrad.backend import device
from edugrad.backend.default_device import get_default_device, set_default_device
from edugrad.backend.formats import contiguous_format, preserve_format, sparse_coo, strided
from edugrad.backend.out_of_memory import OutOfMemoryError

# Import autograd before `_tensor`: it brings in the Tensor and every operator, in an order that works.
from edugrad.compat import accelerator, backends, version
from edugrad.compat import left_out as _left_out
from edugrad.compat import old_amp as _old_amp
from edugrad.compat import paths as _paths
from edugrad.compat import released_cells as _released_cells
from edugrad.compat.compiled import compile
from edugrad.compat.old_amp import get_autocast_cpu_dtype, get_autocast_gpu_dtype, is_autocast_cpu_enabled
from edugrad.compat.switches import (
    are_deterministic_algorithms_enabled,
    get_float32_matmul_precision,
    is_deterministic_algorithms_warn_only_enabled,
    set_float32_matmul_precision,
    use_deterministic_algorithms,
)
from edugrad.compiler.tracer import TracerWarning, trace_graph
from edugrad.debugging import debug_mode
from edugrad.dispatch import is_tensor
from edugrad.dtypes import (
    bfloat16,
    can_cast,
    dtype,
    finfo,
    float16,
    float32,
    float64,
    get_default_dtype,
    iinfo,
    int8,
    int16,
    int32,
    int64,
    promote_types,
    result_type,
    set_default_dtype,
    uint8,
    uint16,
    uint32,
    uint64,
)
from edugrad.extras import methods as _extra_methods
from edugrad.extras.functions import *  # noqa: F403
from edugrad.functional import *  # noqa: F403
from edugrad.methods.legacy import TYPES as _TYPES
from edugrad.methods.printing import set_printoptions
from edugrad.nn.functional import conv1d, conv2d, cosine_similarity
from edugrad.random import (
    Generator,
    default_generator,
    get_rng_state,
    initial_seed,
    manual_seed,
    seed,
    set_rng_state,
)
from edugrad.serialization import load, save
from edugrad.shapes import Size, broadcast_shapes
from edugrad.threads import get_num_threads, set_num_threads

__version__ = "0.1.0"

bool, short, int, long, float, double = dtypes.bool_, int16, int32, int64, float32, float64
BoolTensor, ByteTensor, IntTensor, LongTensor = _TYPES[bool], _TYPES[uint8], _TYPES[int], _TYPES[long]
FloatTensor, DoubleTensor = _TYPES[float], _TYPES[double]
half, HalfTensor, BFloat16Tensor = float16, _TYPES[float16], _TYPES[bfloat16]
CharTensor, ShortTensor = _TYPES[int8], _TYPES[short]

_allocator.keep_freed_memory()
_extra_methods.attach()
_casting.install(_sys.modules[__name__])
_paths.register()
_old_amp.register()
_released_cells.lend_names()
_left_out.mark(_sys.modules[__name__])

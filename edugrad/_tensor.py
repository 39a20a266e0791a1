"""The Tensor: a view of a flat buffer, and its place in the graph. Its operators are written in `ops`."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Iterable
from typing import Any, Self, overload

import numpy as np

from edugrad import backend, dtypes, inplace, layout
from edugrad.autograd import entry_points, leaf_hooks, tensor_hooks
from edugrad.autograd.graph import AccumulateGrad, Node
from edugrad.autograd.saved import VersionCounter
from edugrad.backend import Array, formats
from edugrad.dispatch import wrap
from edugrad.errors import advice
from edugrad.hooks import Hooks
from edugrad.layout import Geometry
from edugrad.methods import conversion, legacy, shorthands, subclassing
from edugrad.methods.overwriting import in_place
from edugrad.methods.printing import format_tensor
from edugrad.methods.storage import TypedStorage, UntypedStorage
from edugrad.modes import modes
from edugrad.observers import notify
from edugrad.ops import (
    arranging,
    comparison,
    copying,
    counting,
    creation,
    extremes,
    gather,
    indexing,
    matmul,
    neighbours,
    picking,
    pointwise,
    powers,
    rearranging,
    reductions,
    rounding,
    sampling,
    selection,
    softmax,
    sparse,
    special,
    splitting,
    statistics,
    trigonometry,
    views,
)
from edugrad.ops.linalg import decompositions, lengths, solving
from edugrad.shapes import Shape, Size, wrap_dim

Spec = tuple[Shape, np.dtype[Any], backend.device]


class Tensor:
    """Make one with `edugrad.tensor(data)`. `Tensor(data)` is the old way, and always gives floats."""

    # The data. `_array` knows the shape and strides.
    _array: Array
    _storage: Array = None  # the flat buffer, once anything has asked for it
    _offset: int = 0
    _counter: VersionCounter

    # The history.
    _requires_grad: bool = False
    _grad: Tensor | None = None
    _grad_fn: Node | None = None
    output_nr: int = 0  # which output of `_grad_fn` this is
    retains_grad: bool = False
    _accumulator: weakref.ref[AccumulateGrad] | None = None
    _is_spare: bool = False  # a contiguous gradient that compiled code made for one leaf alone
    _leaf_hooks: dict[int, Hooks] | None = None
    _after_accumulate: leaf_hooks.AfterAccumulate | None = None

    # Only for views.
    _base: Tensor | None = None  # the tensor that owns the storage, never another view
    _history_version: int = 0  # the storage's version when `_grad_fn` was set
    _view_origin: str | None = None  # "no_grad", "split" or "function": its history cannot be rewritten

    _INTERNAL = frozenset(__annotations__)

    def __init__(self, *data_or_sizes: Any) -> None:
        given = data_or_sizes[0] if len(data_or_sizes) == 1 else None
        made = (
            given
            if isinstance(given, Tensor)
            else legacy.construct(data_or_sizes, dtypes.get_default_dtype())
        )
        vars(self).update(vars(made[...] if made is given else made))

    # Storage, shape, strides and offset

    @property
    def shape(self) -> Size:
        """The size of each dimension, as a tuple."""
        return Size(self._array.shape)

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return self._array.ndim

    @property
    def dtype(self) -> dtypes.dtype:
        """The type that all the elements have."""
        return dtypes.from_numpy(self._array.dtype)

    @property
    def device(self) -> backend.device:
        """Where the elements are kept: `cpu`, `cuda:N` or `sim:N`."""
        return backend.device_of(self._array)

    @property
    def is_sparse(self) -> bool:
        """Whether it stores coordinates and values, and not every element."""
        return type(self._array) is backend.CooArray

    @property
    def _geometry(self) -> Geometry:
        array = self._array
        strides = tuple([stride // array.itemsize for stride in array.strides])  # NumPy counts bytes
        if array.size == 0 and not any(strides):
            strides = layout.contiguous_strides(array.shape)
        return Geometry(array.shape, strides, self._offset)

    @property
    def _flat(self) -> Array:
        if self._storage is None:
            array = self._array
            length = array.size if array.flags.c_contiguous else layout.extent(self._geometry)
            self._storage = backend.flat_buffer(array, length)
        return self._storage

    @property
    def _spec(self) -> Spec:
        array = self._array
        return array.shape, array.dtype, backend.device_of(array)

    def _view(self, geometry: Geometry, tracks_base: bool = True) -> Tensor:
        """Another tensor over the same storage."""
        view = wrap(backend.strided_view(self._flat, geometry), self._counter)
        view._storage, view._offset = self._storage, geometry.offset
        if tracks_base:
            view._base = self if self._base is None else self._base
            view._history_version = self._counter.version
            view._view_origin = self._view_origin if modes.grad_enabled else "no_grad"
        return view

    @overload
    def size(self) -> Size: ...
    @overload
    def size(self, dim: int) -> int: ...
    def size(self, dim: int | None = None) -> Size | int:
        """The whole shape, or the size of one dimension."""
        return self.shape if dim is None else self._along(dim, self._array.shape)

    @overload
    def stride(self) -> Shape: ...
    @overload
    def stride(self, dim: int) -> int: ...
    def stride(self, dim: int | None = None) -> Shape | int:
        """How many slots of storage one step along each dimension moves, or along `dim` alone."""
        return self._geometry.strides if dim is None else self._along(dim, self._geometry.strides)

    def _along(self, dim: int, values: Shape) -> int:
        if not values:
            raise IndexError(f"Dimension specified as {dim} but tensor has no dimensions")
        return values[wrap_dim(dim, len(values))]

    def storage_offset(self) -> int:
        """The slot of the storage that holds the first element."""
        return self._offset

    def is_contiguous(self, memory_format: formats.MemoryFormat = formats.contiguous_format) -> bool:
        """Whether the elements lie in storage in reading order, with no gaps."""
        return layout.is_contiguous(self._geometry)

    def storage(self) -> TypedStorage:
        """The whole flat buffer behind this tensor, as elements."""
        notify("tensor_read", self)
        return TypedStorage(self._flat)

    def untyped_storage(self) -> UntypedStorage:
        """The whole flat buffer behind this tensor, as bytes."""
        notify("tensor_read", self)
        return UntypedStorage(self._flat)

    def data_ptr(self) -> int:
        """The address of the first element, in bytes."""
        return backend.address(self._array) if self._array.size else 0

    def numel(self) -> int:
        """The number of elements."""
        return self._array.size

    def is_floating_point(self) -> bool:
        """Whether the dtype is float32, float64, float16 or bfloat16."""
        return self._array.dtype.kind in dtypes.FLOAT_KINDS

    # The graph

    @property
    def requires_grad(self) -> bool:
        """Whether operators on this tensor are recorded for a backward pass."""
        return self._requires_grad or (self._base is not None and self._base._requires_grad)

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if not isinstance(wanted, bool):
            raise RuntimeError(f"requires_grad must be a bool, but got {wanted!r}")
        if not self.is_leaf:
            raise RuntimeError(
                "you can only change requires_grad flags of leaf variables."
                + advice("Use detach() to cut a result off from its history.", 4)
            )
        if wanted and not self.is_floating_point():
            raise RuntimeError(
                "Only Tensors of floating point and complex dtype can require gradients, "
                f"and this is {self.dtype}." + advice("Write 1.0 for 1, or call float() first.", 4)
            )
        if wanted and self.is_sparse:
            raise NotImplementedError("edugrad's sparse leaves cannot require grad")
        if wanted and self._counter.inference and not modes.inference:
            raise RuntimeError(
                "Setting requires_grad=True on inference tensor outside InferenceMode is not allowed."
            )
        self._requires_grad = wanted

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Set `requires_grad` on this very tensor, and return it."""
        if requires_grad is not True or self.is_leaf:
            self.requires_grad = requires_grad
        return self

    @property
    def grad_fn(self) -> Node | None:
        """The node of the recorded operator that made this tensor, or None."""
        if self._base is not None and self._history_version != self._counter.version:
            inplace.refresh_view(self)
        return self._grad_fn

    @property
    def is_leaf(self) -> bool:
        """Whether it has no `grad_fn`."""
        return self.grad_fn is None

    def _set_history(self, node: Node | None, output_nr: int = 0) -> None:
        if self.retains_grad and self._grad_fn is not None and self._grad_fn.retained and node is not None:
            # retain_grad is about the tensor, so it follows the tensor to its new node.
            node.retained = {output_nr: self._grad_fn.retained.pop(self.output_nr)}
        self._grad_fn, self.output_nr, self._requires_grad = node, output_nr, node is not None

    @property
    def grad(self) -> Any:
        """A Tensor, or None until a backward pass has reached this one."""
        if self._grad is None and self._grad_fn is not None and not self.retains_grad:
            warnings.warn(
                "The .grad attribute of a Tensor that is not a leaf Tensor is being accessed, "
                "and it stays None." + advice("Call retain_grad() on the tensor before backward().", 5),
                stacklevel=2,
            )
        return self._grad

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        if grad is not None and not isinstance(grad, Tensor):
            raise TypeError(
                f"assigned grad expected to be a Tensor or None but got grad of type {type(grad).__name__}"
            )
        if grad is not None and grad._spec != self._spec:
            what = f"of size {list(grad.shape)}" if grad.shape != self.shape else f"with dtype {grad.dtype}"
            raise RuntimeError(
                f"attempting to assign a gradient {what} on {grad.device} to a tensor of size "
                f"{list(self.shape)} with dtype {self.dtype} on {self.device}: they must be the same"
            )
        self._grad = grad

    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Tensor | Iterable[Tensor] | None = None,
    ) -> None:
        """Add the gradient of this tensor to the `.grad` of every leaf that it was computed from."""
        entry_points.backward(self, (gradient,), retain_graph, create_graph, inputs=inputs)

    def detach(self) -> Tensor:
        """The same storage and the same version counter, with no history."""
        detached = wrap(self._array, self._counter)
        if not self.is_sparse:
            detached._storage, detached._offset = self._flat, self._offset
        return detached

    def detach_(self) -> Self:
        """Cut this very tensor off from its history. A view is refused."""
        if self._base is not None:
            raise RuntimeError("Can't detach views in-place. Use detach() instead.")
        self._set_history(None)
        self.retains_grad = False
        return self

    @property
    def data(self) -> Tensor:
        """Like `detach()`, but with a counter of its own: autograd will not notice writes through it."""
        alias = self.detach()
        alias._counter = VersionCounter()
        return alias

    @data.setter
    def data(self, source: Tensor) -> None:
        if not isinstance(source, Tensor):
            raise TypeError(f"Variable data has to be a tensor, but got {type(source).__name__}")
        if self.requires_grad and not source.is_floating_point():
            raise RuntimeError(
                f"data set to a tensor that requires gradients must be floating point, not {source.dtype}"
            )
        if source._spec != self._spec:
            self._accumulator = None  # it expects gradients of the old shape and dtype
        if source._flat is not self._storage:
            self._base = None
        self._array, self._storage, self._offset = source._array, source._flat, source._offset

    @property
    def _version(self) -> int:
        if self._counter.inference:
            raise RuntimeError("Inference tensors do not track version counter.")
        return self._counter.version

    def is_inference(self) -> bool:
        """Whether its storage was made under `inference_mode`."""
        return self._counter.inference

    retain_grad = tensor_hooks.retain_grad
    register_hook = tensor_hooks.register_hook
    register_post_accumulate_grad_hook = leaf_hooks.register_post_accumulate_grad_hook

    # Python and NumPy

    __hash__ = object.__hash__  # `==` compares elements, so identity is all that a dict can use
    __array_priority__ = 1000  # makes `np.float32(2) * tensor` come to us
    __init_subclass__ = classmethod(subclassing.warn_of_plain_results)  # type: ignore[var-annotated]
    __repr__ = format_tensor
    __array__ = conversion.as_array
    __array_wrap__ = conversion.wrap_array
    __bool__ = conversion.as_bool
    __float__ = conversion.as_float
    __int__ = conversion.as_int
    __index__ = conversion.as_index
    __format__ = conversion.as_text
    __len__ = conversion.length
    __iter__ = conversion.iterate
    __contains__ = conversion.contains
    __deepcopy__ = conversion.deep_copy
    __reduce_ex__ = conversion.reduce
    __getitem__ = indexing.getitem
    __setitem__ = indexing.setitem
    __eq__ = shorthands.equals
    __ne__ = shorthands.differs
    __radd__ = shorthands.radd
    __rsub__ = shorthands.rsub
    __rmul__ = shorthands.rmul
    __rtruediv__ = shorthands.rtruediv
    __rfloordiv__ = shorthands.rfloordiv
    __rmod__ = shorthands.rmod
    __rpow__ = shorthands.rpow
    __matmul__ = shorthands.matrix_product
    __pos__ = shorthands.positive
    __reversed__ = shorthands.reverse
    T = property(shorthands.reversed_dims)
    mT = property(shorthands.transposed_matrices)
    is_cpu = property(shorthands.is_cpu)
    nbytes = property(shorthands.nbytes)
    itemsize = property(shorthands.element_size)
    is_cuda = property(shorthands.is_cuda)
    is_meta = is_mps = is_xpu = False  # devices that edugrad leaves out
    layout = property(shorthands.layout_of)

    # Operators. Each is written once, as a function whose first argument becomes `self`.

    add = __add__ = pointwise.add
    add_ = __iadd__ = pointwise.add_
    sub = __sub__ = pointwise.sub
    sub_ = __isub__ = pointwise.sub_
    mul = __mul__ = pointwise.mul
    mul_ = __imul__ = pointwise.mul_
    div = __truediv__ = pointwise.div
    div_ = __itruediv__ = pointwise.div_
    neg = __neg__ = pointwise.neg
    neg_ = pointwise.neg_
    abs = __abs__ = pointwise.abs
    abs_ = pointwise.abs_
    exp = pointwise.exp
    exp_ = pointwise.exp_
    log = pointwise.log
    log_ = pointwise.log_
    sqrt = pointwise.sqrt
    sqrt_ = pointwise.sqrt_
    sin = pointwise.sin
    sin_ = pointwise.sin_
    cos = pointwise.cos
    cos_ = pointwise.cos_
    tanh = pointwise.tanh
    tanh_ = pointwise.tanh_
    sigmoid = pointwise.sigmoid
    sigmoid_ = pointwise.sigmoid_
    relu = pointwise.relu
    relu_ = pointwise.relu_

    pow = __pow__ = powers.pow
    pow_ = __ipow__ = powers.pow_
    square = powers.square
    reciprocal = powers.reciprocal
    rsqrt = powers.rsqrt
    square_ = in_place(powers.square)
    reciprocal_ = in_place(powers.reciprocal)
    rsqrt_ = in_place(powers.rsqrt)

    floor = rounding.floor
    ceil = rounding.ceil
    round = rounding.round
    sign = rounding.sign
    floor_ = in_place(rounding.floor)
    ceil_ = in_place(rounding.ceil)
    round_ = in_place(rounding.round)
    sign_ = in_place(rounding.sign)
    floor_divide = __floordiv__ = rounding.floor_divide
    floor_divide_ = __ifloordiv__ = rounding.floor_divide_
    remainder = __mod__ = rounding.remainder
    remainder_ = __imod__ = rounding.remainder_

    log1p = special.log1p
    erf = special.erf
    log1p_ = in_place(special.log1p)
    erf_ = in_place(special.erf)
    addcmul = special.addcmul
    addcmul_ = special.addcmul_
    addcdiv = special.addcdiv
    addcdiv_ = special.addcdiv_
    lerp = special.lerp
    lerp_ = special.lerp_
    log2 = special.log2
    log2_ = special.log2_
    log10 = special.log10
    log10_ = special.log10_
    expm1 = special.expm1
    expm1_ = special.expm1_
    nan_to_num = special.nan_to_num
    nan_to_num_ = special.nan_to_num_

    tan = trigonometry.tan
    tan_ = trigonometry.tan_
    asin = arcsin = trigonometry.asin
    asin_ = trigonometry.asin_
    acos = arccos = trigonometry.acos
    acos_ = trigonometry.acos_
    atan = arctan = trigonometry.atan
    atan_ = trigonometry.atan_
    atan2 = arctan2 = trigonometry.atan2
    atan2_ = trigonometry.atan2_
    sinh = trigonometry.sinh
    sinh_ = trigonometry.sinh_
    cosh = trigonometry.cosh
    cosh_ = trigonometry.cosh_
    asinh = trigonometry.asinh
    acosh = trigonometry.acosh
    atanh = trigonometry.atanh

    eq = comparison.eq
    ne = comparison.ne
    lt = __lt__ = comparison.lt
    le = __le__ = comparison.le
    gt = __gt__ = comparison.gt
    ge = __ge__ = comparison.ge
    bitwise_and = __and__ = __rand__ = comparison.bitwise_and
    bitwise_or = __or__ = __ror__ = comparison.bitwise_or
    bitwise_xor = __xor__ = __rxor__ = comparison.bitwise_xor
    bitwise_and_ = __iand__ = comparison.bitwise_and_
    bitwise_or_ = __ior__ = comparison.bitwise_or_
    bitwise_xor_ = __ixor__ = comparison.bitwise_xor_
    bitwise_not = __invert__ = comparison.bitwise_not
    logical_and = comparison.logical_and
    logical_or = comparison.logical_or
    logical_xor = comparison.logical_xor
    logical_not = comparison.logical_not
    isnan = comparison.isnan
    isinf = comparison.isinf
    isfinite = comparison.isfinite
    isclose = comparison.isclose
    allclose = comparison.allclose
    equal = comparison.equal
    eq_ = in_place(comparison.eq)
    ne_ = in_place(comparison.ne)
    lt_ = in_place(comparison.lt)
    le_ = in_place(comparison.le)
    gt_ = in_place(comparison.gt)
    ge_ = in_place(comparison.ge)
    logical_and_ = in_place(comparison.logical_and)
    logical_or_ = in_place(comparison.logical_or)
    logical_not_ = in_place(comparison.logical_not)

    masked_fill = selection.masked_fill
    masked_fill_ = selection.masked_fill_
    maximum = selection.maximum
    minimum = selection.minimum
    clamp = clip = selection.clamp
    clamp_ = clip_ = selection.clamp_
    where = selection.keep_where

    sum = reductions.sum
    mean = reductions.mean
    any = reductions.any
    all = reductions.all

    var = statistics.var
    std = statistics.std
    norm = statistics.norm
    prod = statistics.prod
    cumsum = statistics.cumsum
    cumsum_ = in_place(statistics.cumsum)

    log_softmax = softmax.log_softmax
    logsumexp = softmax.logsumexp
    softmax = softmax.softmax

    max = extremes.max
    min = extremes.min
    amax = extremes.amax
    amin = extremes.amin
    argmax = extremes.argmax
    argmin = extremes.argmin
    sort = extremes.sort
    argsort = extremes.argsort
    topk = extremes.topk

    median = counting.median
    unique = counting.unique
    bincount = counting.bincount
    histc = counting.histc
    count_nonzero = counting.count_nonzero

    cumprod = neighbours.cumprod
    cumprod_ = neighbours.cumprod_
    diff = neighbours.diff
    unfold = neighbours.unfold

    mm = matmul.mm
    bmm = matmul.bmm
    mv = matmul.mv
    dot = matmul.dot
    outer = matmul.outer
    addmm = matmul.addmm
    addmm_ = in_place(matmul.addmm)
    matmul = matmul.matmul

    det = solving.old_det
    slogdet = solving.slogdet
    logdet = solving.logdet
    matrix_power = solving.matrix_power
    inverse = solving.inverse
    svd = decompositions.old_svd
    cross = lengths.old_cross

    view = views.view
    reshape = views.reshape
    flatten = views.flatten
    unflatten = views.unflatten
    squeeze = views.squeeze
    unsqueeze = views.unsqueeze
    permute = views.permute
    transpose = views.transpose
    t = views.t
    expand = broadcast_to = views.expand
    select = views.select
    narrow = views.narrow
    as_strided = views.as_strided

    split = splitting.split
    chunk = splitting.chunk
    unbind = splitting.unbind

    flip = rearranging.flip
    roll = rearranging.roll
    repeat = rearranging.repeat
    repeat_interleave = rearranging.repeat_interleave
    tril = rearranging.tril
    triu = rearranging.triu
    tril_ = in_place(rearranging.tril)
    triu_ = in_place(rearranging.triu)
    diagonal = rearranging.diagonal
    diag = rearranging.diag

    movedim = moveaxis = arranging.movedim
    swapaxes = arranging.swapaxes
    tile = arranging.tile

    nonzero = indexing.nonzero

    masked_select = picking.masked_select
    take_along_dim = picking.take_along_dim
    trace = picking.trace
    fill_diagonal_ = picking.fill_diagonal_

    scatter = gather.scatter
    scatter_ = gather.scatter_
    scatter_add = gather.scatter_add
    scatter_add_ = gather.scatter_add_
    index_select = gather.index_select
    index_add = gather.index_add
    index_add_ = gather.index_add_
    gather = gather.gather

    clone = copying.clone
    clone_like = copying.clone_like
    contiguous = copying.contiguous
    to = copying.to
    pin_memory = copying.pin_memory
    is_pinned = copying.is_pinned
    copy_ = copying.copy_
    fill_ = copying.fill_
    zero_ = copying.zero_

    new_zeros = new_empty = creation.new_zeros
    new_ones = creation.new_ones
    new_full = creation.new_full
    new_tensor = creation.new_tensor
    new_empty_strided = creation.new_empty_strided

    uniform_ = sampling.uniform_
    normal_ = sampling.normal_
    bernoulli = sampling.bernoulli
    bernoulli_ = sampling.bernoulli_
    multinomial = sampling.multinomial

    to_sparse = sparse.to_sparse
    to_dense = sparse.to_dense
    coalesce = sparse.coalesce
    is_coalesced = sparse.is_coalesced
    indices = sparse.indices
    values = sparse.values

    item = conversion.item
    tolist = conversion.tolist
    numpy = conversion.numpy

    view_as = shorthands.view_as
    reshape_as = shorthands.reshape_as
    expand_as = shorthands.expand_as
    squeeze_ = shorthands.squeeze_
    unsqueeze_ = shorthands.unsqueeze_
    transpose_ = shorthands.transpose_
    t_ = shorthands.t_
    dim = ndimension = shorthands.dim
    element_size = shorthands.element_size
    cpu = shorthands.cpu
    cuda = shorthands.cuda
    type_as = shorthands.type_as
    get_device = shorthands.get_device
    ravel = shorthands.ravel

    nelement = numel
    new = legacy.new
    type = legacy.type_of
    bool = shorthands.to_bool
    byte = shorthands.to_uint8
    short = shorthands.to_int16
    int = shorthands.to_int32
    long = shorthands.to_int64
    float = shorthands.to_float32
    double = shorthands.to_float64
    half = shorthands.to_float16
    bfloat16 = shorthands.to_bfloat16

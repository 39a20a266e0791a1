"""A node's `_saved_` attributes, by which tutorials and graph pictures look inside it."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from edugrad.autograd.graph import OpNode
from edugrad.autograd.saved import freed_error
from edugrad.dispatch import is_tensor, wrap

if TYPE_CHECKING:
    from edugrad.ops.op import Op

# Nodes | PyTorch's names for the operator's inputs, in our order, with _ for one not saved | other names.
# A node's name has "Backward" left out. One with no row has `self`, `other` and `result`, as its `needs` say.
_TABLE = """
Add0 Sub0 Rsub1 | | alpha
Addcdiv0 Addcmul0 | _ tensor1 tensor2 | value
Addmm0 | _ mat1 mat2 | alpha beta mat1_sym_sizes mat1_sym_strides mat2_sym_sizes mat2_sym_strides
Amax0 Amin0 Logsumexp0 Prod1 | self | dim keepdim result
AsStrided0 | | size storage_offset stride
AvgPool2D0 | self | ceil_mode count_include_pad divisor_override kernel_size padding stride
BinaryCrossEntropy0 | self target weight | reduction
BinaryCrossEntropyWithLogits0 | self target weight pos_weight | reduction
Bmm0 | self mat2 |
Cat0 Cumsum0 Stack0 Unbind0 Unsqueeze0 | | dim
Cdist0 | x1 x2 | p result
Clamp0 | self min max |
Clamp1 | self | min max
Convolution0 | input weight | bias_sym_sizes_opt dilation groups output_padding padding stride transposed
Cumprod0 | self | dim result
DiagEmbed0 | | dim1 dim2 offset
Diagonal0 | | dim1 dim2 offset self_sym_sizes
Div2 | self other | rounding_mode
Dot0 | self tensor |
Elu0 | self | alpha input_scale scale
Elu1 | | alpha input_scale result scale
Embedding0 | _ indices | padding_idx scale_grad_by_freq sparse weight_sym_argsize_0
EuclideanDist0 | x1 x2 | result
Expand0 Squeeze0 Sum0 UnsafeView0 View0 | | self_sym_sizes
Flip0 Permute0 | | dims
Gather0 | self index | dim sparse_grad
Gelu0 | self | approximate
Hardtanh0 | self | max_val min_val
Index0 | | indices self_sym_sizes
IndexAdd0 | _ _ index | alpha dim source source_dim
IndexPut0 | | accumulate indices
IndexSelect0 | _ index | dim self_sym_sizes
LeakyRelu0 | self | negative_slope
LeakyRelu1 | | negative_slope result
Lerp0 | _ _ weight |
LinalgCholeskyEx0 | | L upper
LinalgCross0 | self other | dim
LinalgDet0 | A | LU pivots result
LinalgEigh0 | | eigenvalues eigenvectors
LinalgInvEx0 | | inverse
LinalgQr0 | | Q R mode
LinalgSlogdet0 | A | LU pivots sign
LinalgSolveEx0 | A | LU left pivots result
LinalgSvd0 | | S S_sym_argsize_minus_1 U Vh full_matrices
LinalgVectorNorm0 | self | dim keepdim ord result
LogSigmoid0 | self | buffer
LogSoftmax0 Softmax0 | | dim result
MaskedFill0 | _ mask |
MaskedFill1 | _ _ mask |
MaskedSelect0 | self mask |
Max0 Min0 | _ indices | dim keepdim self_sym_sizes
MaxPool2DWithIndices0 | self | ceil_mode dilation kernel_size padding result1 stride
Mean0 | | self_sym_numel self_sym_sizes
Mean1 | | dim keepdim self_sym_numel self_sym_sizes
Median1 | _ indices | dim keepdim self_sym_sizes
Mm0 | self mat2 | mat2_sym_sizes mat2_sym_strides self_sym_sizes self_sym_strides
MseLoss0 | self target | reduction
Mv0 | self vec |
NativeBatchNorm0 | input weight | eps result1 result2 running_mean running_var training
NativeLayerNorm0 | input weight bias | normalized_shape result1 result2
NllLoss0 NllLoss2D0 | _ target | ignore_index reduction self total_weight weight
Normal1 | | mean_sym_sizes
Pow0 | self | exponent
Pow1 | self exponent | result
Pow2 | exponent | result self
PreluKernel0 | self weight |
Prod0 | self | result
Remainder0 | |
Repeat0 | | repeats self_sym_sizes
Roll0 | | dims shifts
ScaledDotProductFlashAttentionForCpu0 | query key value attn_mask | dropout_p is_causal logsumexp output scale
Scatter0 ScatterAdd0 | _ _ index | dim
Scatter1 | _ index | dim
Select0 | | dim index self_sym_sizes
Slice0 | | dim end self_sym_sizes start step
SmoothL1Loss0 | self target | beta reduction
Softplus0 | self | beta threshold
Sort0 Topk0 | _ indices | dim self_sym_sizes
Split0 | | dim self_sym_sizes split_size
SplitWithSizes0 | | dim self_sym_sizes split_sizes
Squeeze1 Squeeze2 | | dim self_sym_sizes
Std0 | self | correction dim keepdim result
Sum1 | | dim keepdim self_sym_sizes
ToSparse1 | | self_self_sym_blocksize_opt
Trace0 | | self_sym_sizes
Transpose0 | | dim0 dim1
Tril0 Triu0 | | diagonal
Unfold0 | | dimension self_sym_sizes size step
UpsampleBicubic2D0 | | align_corners output_size scales_h scales_w self_sym_sizes
UpsampleBicubic2DAa0 | | align_corners output_size scales_h scales_w self_sym_sizes
UpsampleBilinear2D0 | | align_corners output_size scales_h scales_w self_sym_sizes
UpsampleBilinear2DAa0 | | align_corners output_size scales_h scales_w self_sym_sizes
UpsampleLanczos2DAa0 | | align_corners output_size scales_h scales_w self_sym_sizes
UpsampleLinear1D0 | | align_corners output_size scales self_sym_sizes
UpsampleNearest1D0 UpsampleNearestExact1D0 | | output_size scales self_sym_sizes
UpsampleNearest2D0 UpsampleNearestExact2D0 | | output_size scales_h scales_w self_sym_sizes
UpsampleNearest3D0 UpsampleNearestExact3D0 | | output_size scales_d scales_h scales_w self_sym_sizes
UpsampleTrilinear3D0 | | align_corners output_size scales_d scales_h scales_w self_sym_sizes
Var0 | self | correction dim keepdim
Where0 | _ _ condition |
"""
_ROWS = {
    node: (inputs.split(), others.split())
    for nodes, inputs, others in (row.split("|") for row in _TABLE.strip().splitlines())
    for node in nodes.split()
}
# What our operators call the same settings.
_OPTIONS = {
    "dim": "dims",
    "dimension": "dim",
    "end": "stop",
    "max": "high",
    "min": "low",
    "negative_slope": "slope",
    "ord": "p",
    "self": "base",
    "split_sizes": "sizes",
}
_RESULTS = ("result", "inverse", "L")
_FACTORS = {"Q": 0, "R": 1, "U": 0, "S": 1, "Vh": 2, "eigenvalues": 0, "eigenvectors": 1, "sign": 0}
_FACTORS |= {"output": 0, "logsumexp": 1}  # attention's
_WINDOW = {"dilation": "dilation", "kernel_size": "size", "padding": "padding", "stride": "stride"}
_REDUCTIONS = ["none", "mean", "sum"]  # PyTorch stores a position in this list
_WITH_ONE_DIM = ("LogSoftmaxBackward0", "SoftmaxBackward0", "SqueezeBackward1", "ProdBackward1")


def saved_attributes(node_name: str, op: type[Op]) -> dict[str, Any]:
    """The properties for an operator's node type. It has no others, so `dir` finds just what it saves."""
    inputs, others = _ROWS.get(node_name.replace("Backward", "")) or _from_needs(op)
    readers = {name: functools.partial(_other, name=name, inputs=inputs) for name in others}
    for index, name in enumerate(inputs):
        readers[name] = functools.partial(_input, index=index, name=name)
    properties = {f"_saved_{name}": property(reader) for name, reader in readers.items() if name != "_"}
    return {**properties, "_pytorch_names": dict(enumerate(inputs))}


def _from_needs(op: type[Op]) -> tuple[list[str], list[str]]:
    needed = {index for indices in op.needs for index in indices}
    inputs = [name if index in needed else "_" for index, name in enumerate(["self", "other"])]
    return inputs, ["result"] if op.needs_output else []


def _input(node: OpNode, name: str, index: int | None = None) -> Any:
    """None if no wanted gradient needed it."""
    if node._freed:
        raise freed_error(node)
    saved = node.kept.get(name) or (None if index is None else node._inputs.get(index))
    value = None if saved is None else saved.unpack()
    if value is None or is_tensor(value):
        return value
    if name in ("self", "other"):  # PyTorch wraps the 2 of `x * 2`
        return wrap(np.asarray(value))
    return value if node.name() == "LerpBackward0" else None  # elsewhere a number stands for "no weight"


def _other(node: Any, name: str, inputs: list[str]) -> Any:
    """None for a setting that our rule does without."""
    options = node.options
    if name in node.kept or (node._freed and name in (*_RESULTS, *_FACTORS)):
        return _input(node, name)
    if name in _RESULTS:
        return node.saved_output
    if name in _FACTORS:
        return node.saved_factors[_FACTORS[name]]
    if name == "indices":
        return tuple(each for each in node.saved_inputs if each is not None)
    if name.endswith(("_sym_sizes", "_sym_numel")):
        role = name.partition("_sym_")[0]
        shape = _shape(node, inputs.index(role) if role in inputs else 0)
        return shape if shape is None or name.endswith("sizes") else math.prod(shape)
    if name == "keepdim" and name not in options:
        return len(node.output_specs[0][0]) == len(node.input_shape(0))
    if name == "reduction":
        return _REDUCTIONS.index(options[name])
    if name in _WINDOW and "window" in options:
        return tuple(getattr(options["window"], _WINDOW[name]))
    if name == "dim" and node.name() in _WITH_ONE_DIM:
        return (*options["dims"], 0)[0]
    return options.get(name, options.get(_OPTIONS.get(name, name), 1 if name == "alpha" else None))


def _shape(node: OpNode, index: int) -> tuple[int, ...] | None:
    if node.wants(index):
        return tuple(node.input_shape(index))
    return tuple(node._inputs[index].value.shape) if index in node._inputs else None

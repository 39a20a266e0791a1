"""Modules, layers and losses. Start reading at `modules/module.py`."""

# ruff: noqa: F401  (this file only gathers names)

from edugrad.nn import functional, init, parallel, utils
from edugrad.nn.modules.activation import (
    GELU,
    Dropout,
    Dropout2d,
    LeakyReLU,
    LogSoftmax,
    ReLU,
    Sigmoid,
    SiLU,
    Softmax,
    Tanh,
)
from edugrad.nn.modules.attention import MultiheadAttention
from edugrad.nn.modules.batchnorm import BatchNorm1d, BatchNorm2d
from edugrad.nn.modules.container import ModuleDict, ModuleList, ParameterList, Sequential
from edugrad.nn.modules.conv import Conv1d, Conv2d, ConvTranspose2d
from edugrad.nn.modules.distance import CosineSimilarity, PairwiseDistance
from edugrad.nn.modules.embedding_bag import EmbeddingBag
from edugrad.nn.modules.fold import Fold, Unfold
from edugrad.nn.modules.lazy import (
    LazyBatchNorm1d,
    LazyBatchNorm2d,
    LazyConv1d,
    LazyConv2d,
    LazyConvTranspose2d,
    LazyLinear,
)
from edugrad.nn.modules.linear import Embedding, Flatten, Identity, Linear, Unflatten
from edugrad.nn.modules.loss import (
    BCELoss,
    BCEWithLogitsLoss,
    CrossEntropyLoss,
    HuberLoss,
    KLDivLoss,
    L1Loss,
    MSELoss,
    NLLLoss,
    SmoothL1Loss,
)
from edugrad.nn.modules.module import Module
from edugrad.nn.modules.normalization import LayerNorm
from edugrad.nn.modules.padding import (
    CircularPad1d,
    CircularPad2d,
    ConstantPad1d,
    ConstantPad2d,
    ReflectionPad1d,
    ReflectionPad2d,
    ReplicationPad1d,
    ReplicationPad2d,
    ZeroPad1d,
    ZeroPad2d,
)
from edugrad.nn.modules.parameter_dict import ParameterDict
from edugrad.nn.modules.pooling import (
    AdaptiveAvgPool1d,
    AdaptiveAvgPool2d,
    AdaptiveMaxPool1d,
    AdaptiveMaxPool2d,
    AvgPool1d,
    AvgPool2d,
    MaxPool1d,
    MaxPool2d,
)
from edugrad.nn.modules.rectifiers import (
    CELU,
    ELU,
    GLU,
    SELU,
    Hardsigmoid,
    Hardswish,
    Hardtanh,
    LogSigmoid,
    Mish,
    PReLU,
    ReLU6,
    Softplus,
    Softsign,
)
from edugrad.nn.modules.rnn import GRU, LSTM, RNN, RNNBase
from edugrad.nn.modules.rnn_cells import GRUCell, LSTMCell, RNNCell, RNNCellBase
from edugrad.nn.modules.sample_norms import GroupNorm, InstanceNorm1d, InstanceNorm2d, RMSNorm
from edugrad.nn.modules.transformer import Transformer, TransformerDecoder, TransformerEncoder
from edugrad.nn.modules.transformer_layers import TransformerDecoderLayer, TransformerEncoderLayer
from edugrad.nn.modules.upsampling import (
    PixelShuffle,
    PixelUnshuffle,
    Upsample,
    UpsamplingBilinear2d,
    UpsamplingNearest2d,
)
from edugrad.nn.parallel import DataParallel
from edugrad.nn.parameter import Parameter
from edugrad.nn.uninitialized import UninitializedBuffer, UninitializedParameter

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
from edugrad.nn.modules.linear import Embedding, Flatten, Identity, Linear, Unflatten
from edugrad.nn.modules.loss import (
    BCELoss,
    BCEWithLogitsLoss,
    CrossEntropyLoss,
    L1Loss,
    MSELoss,
    NLLLoss,
    SmoothL1Loss,
)
from edugrad.nn.modules.module import Module
from edugrad.nn.modules.normalization import LayerNorm
from edugrad.nn.modules.pooling import AdaptiveAvgPool2d, AvgPool2d, MaxPool2d
from edugrad.nn.modules.rnn import GRU, LSTM, RNN, RNNBase
from edugrad.nn.parallel import DataParallel
from edugrad.nn.parameter import Parameter

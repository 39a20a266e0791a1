"""One step of each recurrent layer, as a module. You write the loop over time."""

from __future__ import annotations

from functools import partial
from typing import Any

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.amp.casting import lowered
from edugrad.backend import DeviceLike
from edugrad.nn import functional as F
from edugrad.nn import init
from edugrad.nn.modules.module import Module
from edugrad.nn.modules.rnn_steps import State, Step, gru_step, lstm_step, plain_step
from edugrad.nn.parameter import Parameter
from edugrad.ops.arguments import require_tensor
from edugrad.ops.creation import empty


class RNNCellBase(Module):
    """What `RNNCell`, `LSTMCell` and `GRUCell` share. Each weight has `num_chunks` blocks of rows."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        rows = num_chunks * hidden_size
        self.weight_ih = Parameter(empty(rows, input_size, device=device, dtype=dtype))
        self.weight_hh = Parameter(empty(rows, hidden_size, device=device, dtype=dtype))
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(
                name, Parameter(empty(rows, device=device, dtype=dtype)) if bias else None
            )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw every parameter anew, evenly within `1 / sqrt(hidden_size)` of 0."""
        bound = self.hidden_size**-0.5 if self.hidden_size else 0
        for parameter in self.parameters():
            init.uniform_(parameter, -bound, bound)

    def _advance(self, step: Step, input: Tensor, state: Any, parts: int = 1) -> State:
        self._check_dims("input", input)
        batch = input if input.ndim == 2 else input.unsqueeze(0)
        if batch.shape[1] != self.input_size:
            raise RuntimeError(
                f"input has inconsistent input_size: got {batch.shape[1]} expected {self.input_size}"
            )
        if state is None:
            state = (batch.new_zeros(len(batch), self.hidden_size),) * parts
        else:
            state = tuple(self._checked_state(number, part, input) for number, part in enumerate(state))
        if input.device.type != "cpu":
            state = lowered(state)  # there a cell is one kernel, and autocast lowers all that it is given
        from_input = F.linear(batch, self.weight_ih, self.bias_ih)
        state = step(from_input, F.linear(state[0], self.weight_hh, self.bias_hh), state)
        return state if input.ndim == 2 else tuple(part.squeeze(0) for part in state)

    def _check_dims(self, name: str, value: Tensor) -> None:
        require_tensor(type(self).__name__, name, value)
        if value.ndim not in (1, 2):
            raise ValueError(
                f"{type(self).__name__}: Expected {name} to be 1D or 2D, got {value.ndim}D instead. "
                "A cell takes one step, (batch, features)"
            )

    def _checked_state(self, number: int, part: Tensor, input: Tensor) -> Tensor:
        self._check_dims("hidden", part)
        part, batch = (part, len(input)) if input.ndim == 2 else (part.unsqueeze(0), 1)
        if len(part) != batch:
            raise RuntimeError(
                f"Input batch size {batch} doesn't match hidden{number} batch size {len(part)}"
            )
        if part.shape[1:] != (self.hidden_size,):
            raise RuntimeError(
                f"hidden{number} has inconsistent hidden_size: got shape {list(part.shape)}, "
                f"expected {[batch, self.hidden_size]}"
            )
        return part

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}" + ("" if self.bias is True else f", bias={self.bias}")


class RNNCell(RNNCellBase):
    """One step of an `RNN`: from an input (batch, input_size) and a state, zeros by default, the next."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if self.nonlinearity not in ("tanh", "relu"):
            raise RuntimeError(f"Unknown nonlinearity: {self.nonlinearity}. Select from 'tanh' or 'relu'.")
        return self._advance(partial(plain_step, self.nonlinearity), input, None if hx is None else [hx])[0]

    def extra_repr(self) -> str:
        changed = self.nonlinearity != "tanh"
        return super().extra_repr() + (f", nonlinearity={self.nonlinearity}" if changed else "")


class LSTMCell(RNNCellBase):
    """One step of an `LSTM`: from an input (batch, input_size) and a pair `(h, c)`, the next pair."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, device, dtype)

    def forward(self, input: Tensor, hx: State | None = None) -> State:
        if hx is not None and not (isinstance(hx, tuple | list) and len(hx) == 2):
            raise TypeError(f"An LSTMCell's state is a pair of tensors (h, c), but got {type(hx).__name__}")
        return self._advance(lstm_step, input, hx, parts=2)


class GRUCell(RNNCellBase):
    """One step of a `GRU`: from an input (batch, input_size) and a state, zeros by default, the next."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 3, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._advance(gru_step, input, None if hx is None else [hx])[0]

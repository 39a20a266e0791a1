"""Recurrent layers. They share one loop over layers, directions and time, and differ in a single step."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any

from edugrad import dtypes, halves
from edugrad._tensor import Tensor
from edugrad.amp.casting import lowered
from edugrad.autograd.keeping import keep
from edugrad.backend import DeviceLike
from edugrad.modes import modes
from edugrad.nn import functional as F
from edugrad.nn import init
from edugrad.nn.modules.module import Module
from edugrad.nn.modules.rnn_steps import State, gru_step, lstm_step, plain_step
from edugrad.nn.parameter import Parameter
from edugrad.nn.printing import settings
from edugrad.nn.utils.packing import PackedSequence
from edugrad.ops.arguments import require_tensor
from edugrad.ops.creation import empty
from edugrad.ops.joining import cat, stack


def _parts(hidden: Any) -> State:
    """Users see a state as one tensor, or as a pair for an LSTM."""
    return (hidden,) if isinstance(hidden, Tensor) else tuple(hidden)


def _each(hidden: Any, change: Callable[[Tensor], Tensor]) -> Any:
    return change(hidden) if isinstance(hidden, Tensor) else tuple(map(change, hidden))


class RNNBase(Module):
    """What `RNN`, `LSTM` and `GRU` share: their arguments, and the loop over layers, directions and time."""

    gates: int  # how many blocks of `hidden_size` rows each weight has

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.bias, self.batch_first, self.dropout = bias, batch_first, dropout
        self.bidirectional, self.proj_size = bidirectional, proj_size
        self._check_settings()
        self.dropout = float(dropout)
        rows, outputs = self.gates * hidden_size, proj_size or hidden_size
        for layer in range(num_layers):
            inputs = outputs * len(self._suffixes(layer)) if layer else input_size
            shapes: dict[str, tuple[int, ...]] = {"weight_ih": (rows, inputs), "weight_hh": (rows, outputs)}
            shapes |= {"bias_ih": (rows,), "bias_hh": (rows,)} if bias else {}
            shapes |= {"weight_hr": (proj_size, hidden_size)} if proj_size else {}
            for suffix in self._suffixes(layer):
                for name, shape in shapes.items():
                    self.register_parameter(
                        name + suffix, Parameter(empty(shape, device=device, dtype=dtype))
                    )
        self._weight_names = list(shapes)
        self.reset_parameters()

    def _suffixes(self, layer: int) -> list[str]:
        """How the parameters' names end, for each direction of a layer."""
        return [f"_l{layer}", f"_l{layer}_reverse"] if self.bidirectional else [f"_l{layer}"]

    def _weights(self, suffix: str) -> dict[str, Tensor]:
        return {name: getattr(self, name + suffix) for name in self._weight_names}

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The parameters, in one list for each layer and direction."""
        suffixes = [suffix for layer in range(self.num_layers) for suffix in self._suffixes(layer)]
        return [list(self._weights(suffix).values()) for suffix in suffixes]

    @property
    def _flat_weights_names(self) -> list[str]:
        """Programs go through these to initialise the weights."""
        return list(self._parameters)

    def reset_parameters(self) -> None:
        """Draw every parameter anew, evenly within `1 / sqrt(hidden_size)` of 0."""
        bound = self.hidden_size**-0.5
        for parameter in self.parameters():
            init.uniform_(parameter, -bound, bound)

    def flatten_parameters(self) -> None:
        """PyTorch packs the weights into one block for cuDNN. Without cuDNN there is nothing to do."""

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        """The last layer's output at every step, and every layer's state after the last step.

        A packed input gives a packed output, and each sequence's state after its own last step.
        """
        if isinstance(input, PackedSequence):
            return self._forward_packed(input, hx)
        require_tensor(type(self).__name__, "input", input)
        if input.ndim not in (2, 3):
            raise ValueError(
                f"{type(self).__name__}: Expected input to be 2D or 3D, got {input.ndim}D instead"
            )
        batched, batch_dim = input.ndim == 3, 0 if self.batch_first else 1
        batch = input if batched else input.unsqueeze(batch_dim)
        hidden = self._first_state(hx, batch, batch.shape[batch_dim], batched)
        self.check_forward_args(batch, hidden, None)
        sequence = batch.transpose(0, 1) if self.batch_first else batch
        if len(sequence) == 0:
            raise RuntimeError("Expected sequence length to be larger than 0 in RNN")
        output, last = self._run(sequence, hidden if hx is None else self.permute_hidden(hidden, None), None)
        if not batched:
            output, last = output.squeeze(1), _each(last, lambda part: part.squeeze(1))
        elif self.batch_first:
            output = output.transpose(0, 1)
        return output, self.permute_hidden(last, None)

    def _forward_packed(self, input: PackedSequence, hx: Any) -> tuple[PackedSequence, Any]:
        sizes = input.batch_sizes.tolist()
        hidden = self._first_state(hx, input.data, sizes[0], batched=True)
        self.check_forward_args(input.data, hidden, input.batch_sizes)
        output, last = self._run(input.data, self.permute_hidden(hidden, input.sorted_indices), sizes)
        return input._replace(data=output), self.permute_hidden(last, input.unsorted_indices)

    def permute_hidden(self, hx: Any, permutation: Tensor | None) -> Any:
        """The state with its batch in another order, such as that of packed sequences."""
        return hx if permutation is None else _each(hx, lambda part: part.index_select(1, permutation))

    def _run(self, sequence: Tensor, hidden: Any, sizes: list[int] | None) -> tuple[Tensor, Any]:
        """`sequence` is (length, batch, features), or else packed, with `sizes` rows for each step."""
        if sequence.device.type != "cpu" or (self.mode == "LSTM" and sizes is None and not self.proj_size):
            hidden = lowered(hidden)  # here PyTorch has one kernel, and autocast lowers all that it is given
        starts, ends = zip(*(part.unbind() for part in _parts(hidden))), []
        for layer in range(self.num_layers):
            if layer:
                sequence = F.dropout(sequence, self.dropout, self.training)
            outputs = []
            for suffix in self._suffixes(layer):
                output, end = self._scan(sequence, next(starts), suffix, sizes)
                outputs.append(output)
                ends.append(end)
            sequence = cat(outputs, -1).contiguous() if self.bidirectional else outputs[0]
        last = tuple(map(stack, zip(*ends)))
        return sequence, last if len(last) > 1 else last[0]

    def _scan(
        self, sequence: Tensor, state: State, suffix: str, sizes: list[int] | None
    ) -> tuple[Tensor, State]:
        """One direction of one layer. The input's share needs no state, so one product serves every step."""
        start = state
        weights, order = self._weights(suffix), -1 if suffix.endswith("reverse") else 1
        dtype = sequence.dtype
        if widens := self.mode == "LSTM" and dtype in dtypes.HALVES and weights["weight_ih"].dtype is dtype:
            # PyTorch's kernel does not round the gates, or the gradients that it adds up over the steps.
            sequence, state = sequence.float(), tuple(map(halves.widen, state))
            weights = {name: each.float() for name, each in weights.items()}
        shares = F.linear(sequence, weights["weight_ih"], weights.get("bias_ih"))
        recurrent, bias, outputs = weights["weight_hh"].t(), weights.get("bias_hh"), []

        def advance(from_input: Tensor, state: State) -> State:
            from_state = state[0] @ recurrent if bias is None else bias.addmm(state[0], recurrent)
            state = self._step(from_input, from_state, state)
            if self.proj_size:
                state = F.linear(state[0], weights["weight_hr"]), state[1]
            outputs.append(state[0])
            return state

        for from_input in (shares.unbind() if sizes is None else shares.split(sizes))[::order]:
            if (count := len(from_input)) == len(state[0]):
                state = advance(from_input, state)
            else:  # the shorter sequences come last, and keep their state
                moved = advance(from_input, tuple(part[:count] for part in state))
                state = tuple(cat([new, old[count:]]) for new, old in zip(moved, state))
        output = (stack if sizes is None else cat)(outputs[::order]).contiguous()
        if widens:
            return output.to(dtype), tuple(part.to(dtype) for part in state)
        if len(state) == 2 and sizes is None and not self.proj_size and output.dtype is dtypes.float32:
            # PyTorch has one kernel for such an LSTM, which saves all these, or contiguous copies of them.
            held = {"input": sequence, "hx": start[0], "cx": start[1], "output": output.detach(), **weights}
            keep(state[1], **{name: each for name, each in held.items() if each.is_contiguous()})
        return output, state

    def _step(self, from_input: Tensor, from_state: Tensor, state: State) -> State:
        raise NotImplementedError("RNNBase has no step of its own: use RNN, LSTM or GRU")

    def _state_widths(self) -> tuple[int, ...]:
        return (self.hidden_size,)

    def _state_shapes(self, batch: int) -> list[tuple[int, int, int]]:
        """Each part is (layers * directions, batch, width), whatever `batch_first` says."""
        return [(self.num_layers * len(self._suffixes(0)), batch, width) for width in self._state_widths()]

    def _first_state(self, hx: Any, input: Tensor, batch: int, batched: bool) -> Any:
        """`hx` with a batch dimension, or else zeros."""
        paired = len(self._state_widths()) == 2
        if hx is None:
            zeros = tuple(input.new_zeros(shape) for shape in self._state_shapes(batch))
            return zeros if paired else zeros[0]
        if paired and not (isinstance(hx, tuple | list) and len(hx) == 2):
            raise TypeError(f"An LSTM's state is a pair of tensors (h, c), but got {type(hx).__name__}")
        for part in hx if paired else [hx]:
            require_tensor(type(self).__name__, "hx", part)
            if part.ndim != (dims := 3 if batched else 2):
                raise RuntimeError(
                    f"For {'' if batched else 'un'}batched {dims}-D input, {'hx and cx' if paired else 'hx'} "
                    f"should also be {dims}-D but got shape {list(part.shape)}"
                )
        return hx if batched else _each(hx, lambda part: part.unsqueeze(1))

    def check_forward_args(self, input: Tensor, hidden: Any, batch_sizes: Tensor | None) -> None:
        """Raise unless a batch, or packed data with its `batch_sizes`, and the state fit this layer."""
        self.check_input(input, batch_sizes)
        batch = input.shape[0 if self.batch_first else 1] if batch_sizes is None else int(batch_sizes[0])
        parts = _parts(hidden)
        for number, (part, shape) in enumerate(zip(parts, self._state_shapes(batch))):
            name = f"hidden[{number}]" if len(parts) > 1 else "hidden"
            self.check_hidden_size(part, shape, f"Expected {name} size {{}}, got {{}}")
            if part.dtype is not input.dtype and not modes.autocast:
                raise RuntimeError(
                    f"State and input must have the same dtype, but got {part.dtype} and {input.dtype}"
                )

    def check_hidden_size(
        self,
        hx: Tensor,
        expected_hidden_size: tuple[int, int, int],
        msg: str = "Expected hidden size {}, got {}",
    ) -> None:
        """Raise unless one part of the state has this shape."""
        if hx.shape != expected_hidden_size:
            raise RuntimeError(
                msg.format(expected_hidden_size, list(hx.shape))
                + ". Even with batch_first=True, the state is (layers * directions, batch, features)."
            )

    def check_input(self, input: Tensor, batch_sizes: Tensor | None) -> None:
        """Raise unless a batch, or packed data with its `batch_sizes`, has the right dtype and shape."""
        if input.dtype is not self.weight_ih_l0.dtype and not modes.autocast:
            raise ValueError(
                f"RNN input dtype ({input.dtype}) does not match weight dtype ({self.weight_ih_l0.dtype}). "
                "Convert the input, or pass indices through an Embedding first."
            )
        if input.ndim != (dims := 3 if batch_sizes is None else 2):
            raise RuntimeError(f"input must have {dims} dimensions, got {input.ndim}")
        if input.shape[-1] != self.input_size:
            raise RuntimeError(
                "input.size(-1) must be equal to input_size. "
                f"Expected {self.input_size}, got {input.shape[-1]}"
            )

    def _check_settings(self) -> None:
        for name, kind in {"input_size": int, "hidden_size": int, "bias": bool, "batch_first": bool}.items():
            if not isinstance(value := getattr(self, name), kind):
                raise TypeError(f"{name} should be of type {kind.__name__}, got: {type(value).__name__}")
        for name in ("input_size", "hidden_size", "num_layers"):
            if getattr(self, name) <= 0:
                raise ValueError(f"{name} must be greater than zero, but got {getattr(self, name)}")
        if isinstance(self.dropout, bool) or not isinstance(self.dropout, Real) or not 0 <= self.dropout <= 1:
            raise ValueError(f"dropout should be a number in range [0, 1], but got {self.dropout!r}")
        if self.dropout and self.num_layers == 1:
            warnings.warn(
                "dropout option adds dropout after all but last recurrent layer, "
                "so with one layer it has no effect",
                stacklevel=3,
            )
        if self.proj_size < 0:
            raise ValueError(f"proj_size should be a positive integer or zero, but got {self.proj_size}")
        if self.proj_size >= self.hidden_size:
            raise ValueError(
                f"proj_size has to be smaller than hidden_size ({self.hidden_size}), not {self.proj_size}"
            )
        if self.proj_size and len(self._state_widths()) == 1:
            raise ValueError("proj_size argument is only supported for LSTM, not RNN or GRU")

    def extra_repr(self) -> str:
        defaults = {"proj_size": 0, "num_layers": 1, "bias": True}
        defaults |= {"batch_first": False, "dropout": 0, "bidirectional": False}
        changed = [
            settings(self, name) for name, default in defaults.items() if getattr(self, name) != default
        ]
        return ", ".join([str(self.input_size), str(self.hidden_size), *changed])


class RNN(RNNBase):
    """The plain recurrent layer: each state is the tanh or relu of a linear map of input and last state.

    It takes (length, batch, input_size) unless `batch_first`, and returns `output, h`. The state `h` is
    always (layers * directions, batch, hidden_size).
    """

    gates = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *others: Any,
        **named: Any,
    ) -> None:
        """The other arguments are those of `RNNBase`, from `bias` on."""
        if nonlinearity not in ("tanh", "relu"):
            raise ValueError(f"Unknown nonlinearity {nonlinearity!r}. Select from 'tanh' or 'relu'.")
        super().__init__(input_size, hidden_size, num_layers, *others, **named)
        self.nonlinearity, self.mode = nonlinearity, f"RNN_{nonlinearity.upper()}"

    def _step(self, from_input: Tensor, from_state: Tensor, state: State) -> State:
        return plain_step(self.nonlinearity, from_input, from_state, state)


class LSTM(RNNBase):
    """A recurrent layer whose gates write to, keep and show a memory cell. It returns `output, (h, c)`.

    It takes (length, batch, input_size) unless `batch_first`. Even then, `h` and `c` have the batch in
    dimension 1.
    """

    gates, mode = 4, "LSTM"

    def _state_widths(self) -> tuple[int, ...]:
        return self.proj_size or self.hidden_size, self.hidden_size

    def _step(self, from_input: Tensor, from_state: Tensor, state: State) -> State:
        return lstm_step(from_input, from_state, state)


class GRU(RNNBase):
    """A recurrent layer whose gates choose how much of the last state to keep. It returns `output, h`.

    It takes (length, batch, input_size) unless `batch_first`. Even then, `h` has the batch in dimension 1.
    """

    gates, mode = 3, "GRU"

    def _step(self, from_input: Tensor, from_state: Tensor, state: State) -> State:
        return gru_step(from_input, from_state, state)

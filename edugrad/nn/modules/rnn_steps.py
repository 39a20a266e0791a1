"""The arithmetic of one recurrent step. Each is given the linear maps of the input and of the last state."""

from __future__ import annotations

from collections.abc import Callable

from edugrad._tensor import Tensor

State = tuple[Tensor, ...]  # (h,), or (h, c) for an LSTM
Step = Callable[[Tensor, Tensor, State], State]


def plain_step(nonlinearity: str, from_input: Tensor, from_state: Tensor, state: State) -> State:
    total = from_input + from_state
    return (total.tanh() if nonlinearity == "tanh" else total.relu(),)


def lstm_step(from_input: Tensor, from_state: Tensor, state: State) -> State:
    write, keep, candidate, show = (from_input + from_state).chunk(4, 1)
    cell = keep.sigmoid() * state[1] + write.sigmoid() * candidate.tanh()
    return show.sigmoid() * cell.tanh(), cell


def gru_step(from_input: Tensor, from_state: Tensor, state: State) -> State:
    sizes = [2 * state[0].shape[1], state[0].shape[1]]
    (input_gates, new), (state_gates, old) = from_input.split(sizes, 1), from_state.split(sizes, 1)
    recall, keep = (input_gates + state_gates).sigmoid().chunk(2, 1)
    candidate = (new + recall * old).tanh()
    return (candidate + keep * (state[0] - candidate),)

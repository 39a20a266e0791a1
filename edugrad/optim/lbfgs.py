"""L-BFGS: Newton's method, with the curvature estimated from the last few steps (Nocedal, 1980)."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from edugrad._tensor import Tensor
from edugrad.autograd.grad_mode import enable_grad, no_grad
from edugrad.ops.joining import cat
from edugrad.optim.line_search import Trial, strong_wolfe
from edugrad.optim.optimizer import Optimizer, State, require_non_negative


class LBFGS(Optimizer):
    """Treats all parameters as one vector, and makes up to `max_iter` moves in each `step(closure)`.

    The closure clears the gradients, computes the loss, calls `backward()` and returns the loss. It runs many
    times, and should compute the same function each time. `line_search_fn="strong_wolfe"` chooses each move's
    length, which is otherwise `lr`.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        require_non_negative(lr=lr)
        limits = {"max_iter": max_iter, "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval}
        tolerances = {"tolerance_grad": tolerance_grad, "tolerance_change": tolerance_change}
        method = {"history_size": history_size, "line_search_fn": line_search_fn}
        super().__init__(params, {"lr": lr, **limits, **tolerances, **method})
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS doesn't support per-parameter options (parameter groups)")

    @no_grad()
    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """Move until a limit or a tolerance is reached. It returns the loss from before the first move."""
        (group,) = self.param_groups
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError(f"only 'strong_wolfe' is supported, but got {group['line_search_fn']!r}")
        state = self.state[group["params"][0]]
        if not state:
            state.update(func_evals=0, n_iter=0, old_dirs=[], old_stps=[], ro=[], H_diag=1)
        last_evaluation = state["func_evals"] + group["max_eval"]

        def evaluate() -> tuple[Any, Tensor]:
            state["func_evals"] += 1
            with enable_grad():
                return closure(), self._gather_flat_grad()

        first_loss, grad = evaluate()
        loss = float(first_loss)
        for moves_left in reversed(range(group["max_iter"])):
            if grad.abs().max() <= group["tolerance_grad"]:
                break
            state["n_iter"] += 1
            length = float(group["lr"])
            if state["n_iter"] == 1:  # nothing is known of the curvature yet, so begin with care
                length *= min(1.0, 1 / grad.abs().sum().item())
            else:
                remember(
                    state, state["d"] * state["t"], grad - state["prev_flat_grad"], group["history_size"]
                )
            direction = newton_direction(state, grad)
            state.update(d=direction, t=length, prev_flat_grad=grad, prev_loss=loss)
            start = Trial(0.0, loss, grad.dot(direction).item(), grad)
            if start.slope > -group["tolerance_change"]:
                break
            if group["line_search_fn"]:
                budget = last_evaluation - state["func_evals"]
                length, loss, _, grad = self._search(evaluate, start, direction, length, budget)
                state["t"] = length
            self._move(direction, length)
            if not moves_left:
                break
            if not group["line_search_fn"]:
                new_loss, grad = evaluate()
                loss = float(new_loss)
            tolerance = group["tolerance_change"]
            stalled = (direction * length).abs().max() <= tolerance or abs(loss - start.loss) < tolerance
            if stalled or state["func_evals"] >= last_evaluation:
                break
        return first_loss

    def _gather_flat_grad(self) -> Tensor:
        grads = [x.new_zeros(x.shape) if x.grad is None else x.grad.detach() for x in self._parameters()]
        return cat([grad.reshape(-1) for grad in grads])

    def _move(self, direction: Tensor, length: float) -> None:
        parameters = self._parameters()
        for parameter, part in zip(parameters, direction.split([each.numel() for each in parameters])):
            parameter.add_(part.view(parameter.shape), alpha=length)

    def _search(
        self,
        evaluate: Callable[[], tuple[Any, Tensor]],
        start: Trial,
        direction: Tensor,
        length: float,
        budget: int,
    ) -> Trial:
        home = [parameter.clone() for parameter in self._parameters()]

        def try_at(length: float) -> Trial:
            self._move(direction, length)
            loss, grad = evaluate()
            trial = Trial(length, float(loss), grad.dot(direction).item(), grad)
            for parameter, values in zip(self._parameters(), home):
                parameter.copy_(values)
            return trial

        return strong_wolfe(try_at, start, length, budget, 1e-9 / direction.abs().max().item())


def remember(state: State, move: Tensor, grad_change: Tensor, history_size: int) -> None:
    """Keep a move with what it did to the gradient, if the loss curved upward along it.

    The state has PyTorch's keys, so that either library can resume the other's run.
    """
    curvature = grad_change.dot(move)
    if curvature > 1e-10:
        for key, value in {"old_stps": move, "old_dirs": grad_change, "ro": 1 / curvature}.items():
            state[key] = [*state[key], value][-history_size:]
        state["H_diag"] = curvature / grad_change.dot(grad_change)


def newton_direction(state: State, grad: Tensor) -> Tensor:
    """`-grad` times the estimate of the inverse Hessian, which is never built: the two-loop recursion."""
    history = list(zip(state["old_stps"], state["old_dirs"], state["ro"]))
    direction, shares = -grad, []
    for move, grad_change, weight in reversed(history):
        shares.append(move.dot(direction) * weight)
        direction -= shares[-1] * grad_change
    direction *= state["H_diag"]
    for move, grad_change, weight in history:
        direction += (shares.pop() - grad_change.dot(direction) * weight) * move
    return direction

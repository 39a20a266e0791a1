"""Adam's relatives."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from edugrad._tensor import Tensor
from edugrad.errors import refuse_unsupported
from edugrad.ops.creation import full_like, zeros, zeros_like
from edugrad.optim.optimizer import Group, Optimizer, State, require_betas, require_non_negative


def _begin_step(parameter: Tensor, grad: Tensor, state: State, group: Group, *averages: str) -> Tensor:
    """Make the state if need be, count the step, and add weight decay to the gradient."""
    if not state:
        state.update(step=zeros((), device="cpu"), **{name: zeros_like(parameter) for name in averages})
    state["step"].add_(1)
    return grad + group["weight_decay"] * parameter if group["weight_decay"] else grad


class RMSprop(Optimizer):
    """Divides each gradient by the root of a running mean of its squares, which decays by `alpha`."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        refuse_unsupported("RMSprop", differentiable=differentiable)
        numbers = {"lr": lr, "momentum": momentum, "alpha": alpha, "eps": eps, "weight_decay": weight_decay}
        require_non_negative(**numbers)
        flags = {"capturable": capturable, "foreach": foreach, "maximize": maximize, "differentiable": False}
        super().__init__(params, {**numbers, "centered": centered, **flags})

    def update(self, parameter: Tensor, grad: Tensor, state: State, group: Group) -> None:
        extras = ["momentum_buffer"] if group["momentum"] else []
        extras += ["grad_avg"] if group["centered"] else []
        grad = _begin_step(parameter, grad, state, group, "square_avg", *extras)
        square = state["square_avg"].lerp_(grad * grad, 1 - group["alpha"])
        if group["centered"]:
            square = square - state["grad_avg"].lerp_(grad, 1 - group["alpha"]) ** 2
        direction = grad / (square.sqrt() + group["eps"])
        if group["momentum"]:
            direction = state["momentum_buffer"].mul_(group["momentum"]).add_(direction)
        parameter.sub_(direction, alpha=group["lr"])


class Adadelta(Optimizer):
    """Scales each step by the size of recent steps over the size of recent gradients."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        refuse_unsupported("Adadelta", differentiable=differentiable)
        numbers = {"lr": lr, "rho": rho, "eps": eps, "weight_decay": weight_decay}
        require_non_negative(**numbers)
        if rho > 1:
            raise ValueError(f"Invalid rho value: {rho}. It must be at most 1")
        flags = {"maximize": maximize, "capturable": capturable, "foreach": foreach, "differentiable": False}
        super().__init__(params, {**numbers, **flags})

    def update(self, parameter: Tensor, grad: Tensor, state: State, group: Group) -> None:
        grad = _begin_step(parameter, grad, state, group, "square_avg", "acc_delta")
        square = state["square_avg"].lerp_(grad * grad, 1 - group["rho"])
        delta = grad * ((state["acc_delta"] + group["eps"]) / (square + group["eps"])).sqrt()
        state["acc_delta"].lerp_(delta * delta, 1 - group["rho"])
        parameter.sub_(delta, alpha=group["lr"])


class Adagrad(Optimizer):
    """Divides each gradient by the root of the sum of all its squares so far, so steps only ever shrink."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        refuse_unsupported("Adagrad", differentiable=differentiable)
        numbers = {"lr": lr, "lr_decay": lr_decay, "eps": eps, "weight_decay": weight_decay}
        numbers["initial_accumulator_value"] = initial_accumulator_value
        require_non_negative(**numbers)
        flags = {"foreach": foreach, "maximize": maximize, "differentiable": False, "fused": fused}
        super().__init__(params, {**numbers, **flags})
        for parameter in self._parameters():  # unlike the others, PyTorch's Adagrad has its state at once
            self.state[parameter] = self._first_state(parameter)

    def _first_state(self, parameter: Tensor) -> State:
        return {
            "step": zeros((), device="cpu"),
            "sum": full_like(parameter, self.defaults["initial_accumulator_value"]),
        }

    def update(self, parameter: Tensor, grad: Tensor, state: State, group: Group) -> None:
        if not state:  # its group was added later
            state.update(self._first_state(parameter))
        grad = _begin_step(parameter, grad, state, group)
        lr = group["lr"] / (1 + (state["step"].item() - 1) * group["lr_decay"])
        parameter.addcdiv_(grad, state["sum"].addcmul_(grad, grad).sqrt().add_(group["eps"]), value=-lr)


class Adamax(Optimizer):
    """Adam with a fading maximum of the gradient's size in place of its root mean square."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        refuse_unsupported("Adamax", differentiable=differentiable)
        require_non_negative(lr=lr, eps=eps, weight_decay=weight_decay)
        require_betas(betas)
        numbers = {"lr": lr, "betas": tuple(betas), "eps": eps, "weight_decay": weight_decay}
        flags = {"foreach": foreach, "maximize": maximize, "differentiable": False, "capturable": capturable}
        super().__init__(params, {**numbers, **flags})

    def update(self, parameter: Tensor, grad: Tensor, state: State, group: Group) -> None:
        grad = _begin_step(parameter, grad, state, group, "exp_avg", "exp_inf")
        beta1, beta2 = group["betas"]
        mean = state["exp_avg"].lerp_(grad, 1 - beta1)
        size = state["exp_inf"].copy_((state["exp_inf"] * beta2).maximum(grad.abs() + group["eps"]))
        parameter.addcdiv_(mean, size, value=-group["lr"] / (1 - beta1 ** state["step"].item()))

"""Adam: momentum, with each element's step divided by the typical size of its gradient."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from edugrad._tensor import Tensor
from edugrad.errors import refuse_unsupported
from edugrad.ops.creation import zeros, zeros_like
from edugrad.optim.optimizer import Group, Optimizer, State, require_betas, require_non_negative


class Adam(Optimizer):
    """Steps along a running mean of the gradient, divided for each element by the gradient's typical size.

    Its `weight_decay` is added to the gradient, and so is divided too. `AdamW` keeps the two apart.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        refuse_unsupported(type(self).__name__, differentiable=differentiable)
        require_non_negative(lr=lr, eps=eps, weight_decay=weight_decay)
        require_betas(betas)
        defaults: Group = {"lr": lr, "betas": tuple(betas), "eps": eps, "weight_decay": weight_decay}
        defaults |= {"amsgrad": amsgrad, "maximize": maximize, "foreach": foreach}
        defaults |= {"capturable": capturable, "differentiable": False}
        super().__init__(
            params, {**defaults, "fused": fused, "decoupled_weight_decay": decoupled_weight_decay}
        )

    def update(self, parameter: Tensor, grad: Tensor, state: State, group: Group) -> None:
        if not state:
            state.update(step=zeros(()), exp_avg=zeros_like(parameter), exp_avg_sq=zeros_like(parameter))
        if group["weight_decay"] and group["decoupled_weight_decay"]:
            parameter.mul_(1 - group["lr"] * group["weight_decay"])
        elif group["weight_decay"]:
            grad = grad + group["weight_decay"] * parameter
        (beta1, beta2), step = group["betas"], state["step"].add_(1).item()
        mean = state["exp_avg"].lerp_(grad, 1 - beta1)
        square = state["exp_avg_sq"].mul_(beta2).addcmul_(grad, grad, value=1 - beta2)
        if group["amsgrad"]:
            square = state["max_exp_avg_sq"] = square.maximum(state.get("max_exp_avg_sq", square))
        # Both averages began at zero. Dividing by 1 - beta**step makes up for that.
        size = square.sqrt().div_(math.sqrt(1 - beta2**step)).add_(group["eps"])
        parameter.addcdiv_(mean, size, value=-group["lr"] / (1 - beta1**step))


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights directly, and so is not divided by the gradient's size."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        refuse_unsupported("AdamW", differentiable=differentiable)
        flags: Group = {"maximize": maximize, "foreach": foreach, "capturable": capturable, "fused": fused}
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, decoupled_weight_decay=True, **flags)

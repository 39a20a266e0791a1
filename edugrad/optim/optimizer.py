"""What every optimizer shares: groups of parameters with their settings, and each one's state."""

from __future__ import annotations

import copy
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from edugrad._tensor import Tensor
from edugrad.autograd.entry_points import clear_grads
from edugrad.autograd.grad_mode import enable_grad, no_grad
from edugrad.errors import advice

Group = dict[str, Any]
State = dict[str, Any]


class Optimizer:
    """A subclass writes `update`, the rule for one parameter, or replaces `step` altogether."""

    def __init__(self, params: Iterable[Any], defaults: Group) -> None:
        if isinstance(params, Tensor):
            raise TypeError(
                "params argument given to the optimizer should be an iterable of Tensors or dicts: "
                "put it in a list"
            )
        groups = list(params)
        if not groups:
            raise ValueError(
                "optimizer got an empty parameter list"
                + advice(
                    "Layers in a plain list are not registered; and parameters() can be read only once.", 8
                )
            )
        self.defaults = defaults
        self.state: defaultdict[Tensor, State] = defaultdict(dict)
        self.param_groups: list[Group] = []
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient, in place and unrecorded."""
        with enable_grad():
            loss = None if closure is None else closure()
        with no_grad():
            for group in self.param_groups:
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        grad = -parameter.grad if group.get("maximize") else parameter.grad
                        self.update(parameter, grad, self.state[parameter], group)
                        if not self.state[parameter]:  # plain SGD remembers nothing
                            del self.state[parameter]
        return loss

    def update(self, parameter: Tensor, grad: Tensor, state: State, group: Group) -> None:
        """Change one parameter in place. `state` is its memory between steps, and `group` its settings."""
        raise NotImplementedError(f"{type(self).__name__} must define step() or update()")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Set each parameter's `.grad` to None, or else fill it with zeros."""
        clear_grads(self._parameters(), set_to_none)

    def _parameters(self) -> list[Tensor]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    def add_param_group(self, param_group: Group) -> None:
        """Add a dict of "params" and their settings. It takes the defaults for whatever it does not set."""
        if not isinstance(param_group, dict):
            raise TypeError(f"param_group must be a dict, but got {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError(
                "optimizer parameters need to be organized in ordered collections: use a list, not a set"
            )
        parameters = [given] if isinstance(given, Tensor) else list(given)
        if parameters and all(isinstance(each, tuple) for each in parameters):  # from named_parameters()
            param_group["param_names"], parameters = ([each[i] for each in parameters] for i in (0, 1))
        self._check_new(parameters)
        param_group["params"] = parameters
        for name, value in self.defaults.items():
            param_group.setdefault(name, value)
        self.param_groups.append(param_group)

    def _check_new(self, parameters: list[Any]) -> None:
        for parameter in parameters:
            if not isinstance(parameter, Tensor):
                raise TypeError(
                    "optimizer can only optimize Tensors, "
                    f"but one of the params is {type(parameter).__name__}"
                )
            if not (parameter.is_leaf or parameter.retains_grad):
                raise ValueError(
                    "can't optimize a non-leaf Tensor"
                    + advice("Do any arithmetic or to() first, and call requires_grad_() last.", 9)
                )
        if len(set(parameters)) < len(parameters):
            warnings.warn("optimizer contains a parameter group with duplicate parameters", stacklevel=4)
        if not set(parameters).isdisjoint(self._parameters()):
            raise ValueError("some parameters appear in more than one parameter group")

    def state_dict(self) -> dict[str, Any]:
        """The groups' settings and each parameter's state, such as its momentum, to resume training with.

        Parameters are named by their position, since they themselves belong to the model's state.
        """
        numbers = {parameter: number for number, parameter in enumerate(self._parameters())}
        return {
            "state": {numbers[parameter]: state for parameter, state in self.state.items() if state},
            "param_groups": [
                {**group, "params": [numbers[each] for each in group["params"]]}
                for group in self.param_groups
            ],
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take over saved state and settings, `lr` included. Parameters are matched by position, not name."""
        saved_groups = copy.deepcopy(state_dict["param_groups"])
        if len(saved_groups) != len(self.param_groups):
            raise ValueError("loaded state dict has a different number of parameter groups")
        if any(
            len(saved["params"]) != len(own["params"]) for saved, own in zip(saved_groups, self.param_groups)
        ):
            raise ValueError(
                "loaded state dict contains a parameter group that doesn't match the size of "
                "optimizer's group"
            )
        owners = dict(
            zip([number for group in saved_groups for number in group["params"]], self._parameters())
        )
        state = {
            owners[number]: _state_for(owners[number], saved) for number, saved in state_dict["state"].items()
        }
        for saved, own in zip(saved_groups, self.param_groups):
            own.update(saved, params=own["params"])
        self.__setstate__({"state": defaultdict(dict, state), "param_groups": self.param_groups})

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Loading ends here, as unpickling does, so a subclass can fill in what an older version lacked."""
        vars(self).update(state)

    def __repr__(self) -> str:
        text = f"{type(self).__name__} ("
        for number, group in enumerate(self.param_groups):
            text += f"\nParameter Group {number}\n"
            text += "".join(f"    {name}: {group[name]}\n" for name in sorted(group) if name != "params")
        return text + ")"


def _state_for(parameter: Tensor, saved: State) -> State:
    """A copy, on the parameter's device and in its dtype. The step count stays where it is."""

    def moved(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(moved, value))
        return value.to(parameter, copy=True) if isinstance(value, Tensor) else copy.deepcopy(value)

    return {name: copy.deepcopy(value) if name == "step" else moved(value) for name, value in saved.items()}


def require_betas(betas: tuple[float, float]) -> None:
    for index, beta in enumerate(betas):
        if not 0 <= beta < 1:
            raise ValueError(f"Invalid beta parameter at index {index}: {beta}. It must be in [0, 1)")


def require_non_negative(**settings: float) -> None:
    for name, value in settings.items():
        if not value >= 0:
            described = {"lr": "learning rate", "eps": "epsilon value"}.get(name, f"{name} value")
            raise ValueError(f"Invalid {described}: {value}. It must not be negative")

"""Operators that users write: a forward and a backward, joined to the graph as one node."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from edugrad import inplace
from edugrad._tensor import Tensor
from edugrad.autograd.grad_mode import no_grad
from edugrad.autograd.graph import NO_EDGE, Grads, Node, gradient_edge
from edugrad.autograd.saved import SavedOutput, SavedTensor, freed_error, packing
from edugrad.errors import advice
from edugrad.modes import modes
from edugrad.observers import notify
from edugrad.ops.splitting import zeros_for_unused
from edugrad.shapes import Shape


class FunctionCtx(Node):
    """The `ctx` that `forward` writes to is the very node that the engine later runs."""

    function: ClassVar[type[Function]]

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        recording = modes.grad_enabled and not modes.inference
        self._is_tensor = [isinstance(x, Tensor) for x in arguments]
        self.needs_input_grad = tuple(isinstance(x, Tensor) and x.requires_grad for x in arguments)
        super().__init__(
            tuple(gradient_edge(x) if recording else NO_EDGE for x in arguments if isinstance(x, Tensor))
        )
        self._to_save: tuple[Tensor | None, ...] = ()
        self._saved: list[SavedTensor | SavedOutput] | None = []
        self._dirty: tuple[Tensor, ...] = ()
        self._constant: tuple[Tensor, ...] = ()
        self._materialize = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `backward`. Unlike attributes, they are checked for writes and then freed."""
        for position, each in enumerate(tensors):
            if each is not None and not isinstance(each, Tensor):
                raise TypeError(
                    "save_for_backward can only save variables, "
                    f"but argument {position} is of type {type(each).__name__}."
                    + advice("Keep anything else as an attribute: ctx.scale = scale.", 7)
                )
        self._to_save = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What `save_for_backward` was given, in a tuple even if it is one: `(x,) = ctx.saved_tensors`."""
        if self._saved is None:
            raise freed_error(self)
        return tuple(
            each.unpack(self) if isinstance(each, SavedOutput) else each.unpack() for each in self._saved
        )

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Name the inputs that `forward` changed in place. It must return them."""
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Name the outputs that get no history. `backward` still has an argument for each of them."""
        self._constant = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """With False, `backward` gets None and not zeros for an output that was never used."""
        self._materialize = value

    def apply(self, *grads: Any) -> Grads:
        given = zeros_for_unused(self, grads) if self._materialize else grads
        returned = self.function.backward(
            self, *(g if kept else None for g, kept in zip(given, self._output_is_tensor))
        )
        returned = returned if isinstance(returned, tuple) else (returned,)
        expected = len(self._is_tensor)
        if len(returned) < expected or any(extra is not None for extra in returned[expected:]):
            raise RuntimeError(
                f"function {self.name()} returned an incorrect number of gradients (expected {expected}, "
                f"got {len(returned)})"
                + advice(
                    "Return one for each argument of forward, with None for those that are not tensors.", 7
                )
            )
        for position, (grad, is_tensor) in enumerate(zip(returned, self._is_tensor), start=1):
            if grad is not None and not is_tensor:
                raise RuntimeError(
                    f"function {self.name()} returned a gradient different than None at position {position}, "
                    "but the corresponding forward input was not a Variable"
                )
            if grad is not None and not isinstance(grad, Tensor):
                raise RuntimeError(f"{self.name()}: expected Variable or None (got {type(grad).__name__})")
        outgoing = [grad for grad, is_tensor in zip(returned, self._is_tensor) if is_tensor]
        for index, grad in enumerate(outgoing):
            if grad is not None and self.wants(index):
                self._check_shape(index, grad.shape)
        return outgoing

    def _check_shape(self, index: int, got: Shape) -> None:
        """The engine would refuse it too, but could not say whose rule is at fault."""
        expected = self.input_shape(index)
        if len(got) < len(expected) or any(n not in (1, m) for n, m in zip(expected[::-1], got[::-1])):
            raise RuntimeError(
                f"Function {self.name()} returned an invalid gradient at index {index} - "
                f"got {list(got)} but expected shape compatible with {list(expected)}"
                + advice("The gradient of an input has the shape of that input.", 7)
            )

    def release(self) -> None:
        if self._saved:
            self._saved = None

    @property
    def _freed(self) -> bool:
        return self._saved is None

    def saved_values(self) -> dict[str, Any]:
        return {f"saved_tensors[{i}]": each.value for i, each in enumerate(self._saved or ())}

    def _adopt(self, outputs: tuple[Any, ...], arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """Become the `grad_fn` of the outputs, and save what `forward` asked for."""
        self._output_is_tensor = [isinstance(y, Tensor) for y in outputs]
        self.output_specs = [(y if isinstance(y, Tensor) else Tensor())._spec for y in outputs]
        if not all(_among(x, outputs) for x in self._dirty):
            raise RuntimeError(
                "Some elements marked as dirty during the forward method were not returned as output."
            )
        for view in (x for x in self._dirty if x._base is not None):
            if len(outputs) > 1 or view is not next(x for x in arguments if isinstance(x, Tensor)):
                raise RuntimeError(
                    "If your Function modifies inplace an input that is a view, "
                    "that must be its first tensor and its only output." + advice("Pass a clone().", 7)
                )
        adopted = tuple(self._adopt_one(y, number, arguments) for number, y in enumerate(outputs))
        self._saved = [
            packing.output(x) if x is not None and x.grad_fn is self else packing.pack(SavedTensor(x))
            for x in self._to_save
        ]
        self._to_save = self._dirty = self._constant = ()  # they may be outputs, which must not be held
        return adopted

    def _unrecorded(self, output: Any, arguments: tuple[Any, ...]) -> Any:
        """With no node to give it, an output must still not pass for the input that it came from."""
        if not isinstance(output, Tensor):
            return output
        if output.requires_grad:
            return output.detach()
        if _among(output, arguments) and not _among(output, self._dirty):
            return output._view(output._geometry)
        return output

    def _adopt_one(self, output: Any, output_nr: int, arguments: tuple[Any, ...]) -> Any:
        if not isinstance(output, Tensor) or not output.is_floating_point():
            return output
        if _among(output, self._constant):
            return output.detach() if output.requires_grad else output
        if _among(output, self._dirty):
            inplace.check_history(output)
            inplace.rewrite_history(output, self, output_nr)
            return output
        if _among(output, arguments):  # the input must keep its own history
            output = output._view(output._geometry)
        elif output._base is None and output.requires_grad:
            output = output.detach()
        elif output._base is not None and not any(_shares_base(output, x) for x in arguments):
            output._base = output._view_origin = None  # a view of a temporary
        if output._base is not None:
            output._view_origin, output._history_version = "function", output._counter.version
        output._set_history(self, output_nr)
        return output


def _among(tensor: Tensor, group: tuple[Any, ...]) -> bool:
    return any(tensor is each for each in group)


def _shares_base(view: Tensor, other: Any) -> bool:
    return isinstance(other, Tensor) and (view._base is other or view._base is other._base)


class Function:
    """Subclass this with a static `forward(ctx, ...)` and `backward(ctx, ...)`, and call `apply(...)`."""

    node_type: ClassVar[type[FunctionCtx]]
    setup_context: ClassVar[Callable[..., None] | None] = None  # if defined, `forward` takes no ctx

    def __init_subclass__(cls) -> None:
        cls.node_type = type(f"{cls.__name__}Backward", (FunctionCtx,), {"function": cls})
        if "vjp" in vars(cls) and "backward" not in vars(cls):  # PyTorch's other name for it
            cls.backward = vars(cls)["vjp"]  # type: ignore[method-assign]

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Write this to compute the outputs, unrecorded. Call it through `apply`, or no node is made."""
        raise NotImplementedError("You must implement the forward function for custom autograd.Function.")

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        """Write this to take a gradient for each output, and return one, or None, for each input."""
        raise NotImplementedError("You must implement the backward method of your custom autograd.Function.")

    @classmethod
    def apply(cls, *arguments: Any, **keywords: Any) -> Any:
        """Run `forward` unrecorded, and make one node the `grad_fn` of what it returns."""
        arguments = cls._by_position(arguments, keywords)
        ctx = cls.node_type(arguments)
        notify("function_started", ctx)
        with no_grad():
            result = cls._run_forward(ctx, arguments)
        outputs = result if isinstance(result, tuple) else (result,)
        if any(node is not None for node, _ in ctx.next_functions):
            outputs = ctx._adopt(outputs, arguments)
        else:
            outputs = tuple(ctx._unrecorded(y, arguments) for y in outputs)
        return outputs if isinstance(result, tuple) else outputs[0]

    @classmethod
    def _by_position(cls, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        """`backward` answers by position. `setup_context` is also told the defaults that were used."""
        if cls.setup_context is None and not keywords:
            return arguments
        ctx_slot = (None,) * (cls.setup_context is None)
        bound = inspect.signature(cls.forward).bind(*ctx_slot, *arguments, **keywords)
        if cls.setup_context is not None:
            bound.apply_defaults()
        if bound.kwargs:
            raise TypeError(f"{cls.__name__}.apply() needs {', '.join(bound.kwargs)} by position")
        return bound.args[len(ctx_slot) :]

    @classmethod
    def _run_forward(cls, ctx: FunctionCtx, arguments: tuple[Any, ...]) -> Any:
        if cls.setup_context is None:
            result = cls.forward(ctx, *arguments)
        else:
            result = cls.forward(*arguments)
            cls.setup_context(ctx, arguments, result)
        for written in ctx._dirty:
            written._counter.version += 1  # forward may have written through NumPy, which counts nothing
        return result

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError(
            "Legacy autograd function with non-static forward method is deprecated: "
            f"call {type(self).__name__}.apply(...)"
        )


class _Undifferentiable(Function):
    @staticmethod
    def forward(ctx: Any, grad: Tensor) -> Tensor:
        return grad.clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> None:
        raise RuntimeError(
            "trying to differentiate twice a function that was marked with @once_differentiable"
            + advice("Write its backward with tensor operators, and drop the decorator.", 7)
        )


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """For a `backward` that leaves the graph, as through NumPy: a second derivative fails, not misleads."""

    @functools.wraps(backward)
    def guarded(ctx: Any, *grads: Any) -> Any:
        with no_grad():
            returned = backward(ctx, *grads)
        if not (modes.grad_enabled and any(grad is not None and grad.requires_grad for grad in grads)):
            return returned
        return tuple(
            None if grad is None else _Undifferentiable.apply(grad.detach().requires_grad_())
            for grad in (returned if isinstance(returned, tuple) else (returned,))
        )

    return guarded

"""Checkpointing: keep only a function's inputs, and run it again when the backward pass needs the rest."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any

from edugrad._tensor import Tensor
from edugrad.autograd import Function, backward
from edugrad.autograd.current_pass import BackwardPass, running
from edugrad.autograd.saved import SavedTensor, packing
from edugrad.autograd.saved_hooks import saved_tensors_hooks
from edugrad.backend.devices import chosen
from edugrad.errors import advice, refuse_unsupported
from edugrad.modes import Modes, modes, override
from edugrad.random import get_rng_state, set_rng_state

__all__ = [
    "CheckpointError",
    "CheckpointFunction",
    "checkpoint",
    "checkpoint_sequential",
    "noop_context_fn",
    "set_checkpoint_early_stop",
]

Context = AbstractContextManager[Any]
_early_stop: ContextVar[bool | None] = ContextVar("early_stop", default=None)


class CheckpointError(RuntimeError):
    """A checkpointed function did something else the second time."""


class Conditions:
    """All that a function's result depends on besides its arguments: the random stream, and the modes."""

    def __init__(self, preserve_rng_state: bool) -> None:
        self.rng_state = get_rng_state() if preserve_rng_state else None
        self.default_device = chosen.default or nullcontext()
        names = [name for name in vars(Modes) if not name.startswith("_") and name != "observers"]
        self.modes = {name: getattr(modes, name) for name in names} | {"grad_enabled": True}
        self.modes |= {name: None for name in names if name.endswith("_cache")}  # it would keep tensors alive

    @contextmanager
    def restored(self) -> Iterator[None]:
        """Dropout draws the same masks again, and afterwards the stream goes on as if it had not."""
        present = None if self.rng_state is None else get_rng_state()
        try:
            if self.rng_state is not None:
                set_rng_state(self.rng_state)
            with override(**self.modes), self.default_device:
                yield
        finally:
            if present is not None:
                set_rng_state(present)


class CheckpointFunction(Function):
    """`use_reentrant=True`: one node, whose rule runs the function again and a backward pass through that."""

    @staticmethod
    def forward(ctx: Any, function: Callable[..., Any], preserve_rng_state: bool, *args: Any) -> Any:
        """Like any Function's, this runs under `no_grad`, so nothing inside `function` is saved."""
        ctx.run, ctx.conditions = function, Conditions(preserve_rng_state)
        ctx.others = [None if isinstance(x, Tensor) else x for x in args]
        ctx.save_for_backward(*(x if isinstance(x, Tensor) else None for x in args))
        return function(*args)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        """The inner pass fills in the parameters' `.grad`, and stops at new leaves that stand for inputs."""
        _refuse_a_partial_pass()
        inputs = [
            other if x is None else x.detach().requires_grad_(x.requires_grad)
            for x, other in zip(ctx.saved_tensors, ctx.others)
        ]
        with ctx.conditions.restored():
            result = ctx.run(*inputs)
        outputs = result if isinstance(result, tuple) else (result,)
        pairs = [(y, grad) for y, grad in zip(outputs, grads) if isinstance(y, Tensor) and y.requires_grad]
        if not pairs:
            raise RuntimeError("none of output has requires_grad=True, so this checkpoint() has no use")
        backward([y for y, _ in pairs], [grad for _, grad in pairs])
        return None, None, *(x.grad if isinstance(x, Tensor) else None for x in inputs)


class Ticket:
    """What a node keeps in place of a tensor. The second run saves the same tensors in the same order."""

    def __init__(self, number: int) -> None:
        self.number = number


class _AllRecomputed(Exception):
    """Ends the second run once it has saved its last tensor."""


class Recomputation:
    """`use_reentrant=False`: the graph is built as usual, but its nodes hold tickets and no tensors."""

    def __init__(
        self, run: Callable[..., Any], args: Iterable[Any], early_stop: bool, compares: bool
    ) -> None:
        self.run, self.early_stop, self.compares = run, early_stop, compares
        # Outer hooks apply to the inputs, so a checkpoint inside another does not even keep those.
        self.inputs = [
            packing.pack(SavedTensor(x)) if isinstance(x, Tensor) else SavedTensor(x) for x in args
        ]
        self.first_run_is_over = False
        self.specs: list[Any] = []  # the shape, dtype and device of each tensor that the first run saved
        self.tickets: weakref.WeakValueDictionary[int, Ticket] = weakref.WeakValueDictionary()
        self.made: weakref.WeakKeyDictionary[BackwardPass, dict[int, Tensor]] = weakref.WeakKeyDictionary()

    def pack(self, tensor: Tensor) -> Ticket:
        ticket = self.tickets[len(self.specs)] = Ticket(len(self.specs))
        self.specs.append(tensor._spec)
        return ticket

    def unpack(self, ticket: Ticket) -> Tensor:
        """The first ticket of a backward pass has all the tensors made again. Each is handed out once."""
        this_pass = running.backward or BackwardPass(is_partial=False)
        if this_pass not in self.made:
            self.made[this_pass] = self.recompute()
        if ticket.number not in self.made[this_pass]:
            raise CheckpointError(
                "Unpack is being triggered for a tensor that was already unpacked once."
                + advice(
                    "Inside a checkpoint, a Function's backward may read ctx.saved_tensors only once.", 19
                )
            )
        return self.made[this_pass].pop(ticket.number)

    def recompute(self) -> dict[int, Tensor]:
        saved: list[Tensor] = []
        stops_early = self.early_stop or not self.first_run_is_over

        def collect(tensor: Tensor) -> Tensor:
            saved.append(tensor.detach())
            if stops_early and len(saved) >= len(self.specs):
                raise _AllRecomputed
            return saved[-1]

        inputs = [each.unpack() for each in self.inputs]
        with suppress(_AllRecomputed), saved_tensors_hooks(collect, lambda tensor: tensor):
            self.run(*inputs)
        self.compare(saved[: len(self.specs)] if stops_early else saved)
        return {number: saved[number] for number in self.tickets}

    def compare(self, saved: list[Tensor]) -> None:
        fix = advice("A checkpointed function must do the same each time that it is called.", 19)
        if len(saved) != len(self.specs):
            more = " It is trying to save more tensors during recomputation." * (len(saved) > len(self.specs))
            raise CheckpointError(
                "A different number of tensors was saved during the original forward and recomputation: "
                f"{len(self.specs)}, and then {len(saved)}.{more}{fix}"
            )
        changes = [
            f"\ntensor at position {number}: {_described(first)}, and then {_described(tensor._spec)}"
            for number, (first, tensor) in enumerate(zip(self.specs, saved))
            if self.compares and first != tensor._spec and number in self.tickets
        ]
        if changes:
            raise CheckpointError(
                "Recomputed values for the following tensors have different metadata than during the "
                f"forward pass:{''.join(changes)}{fix}"
            )


def noop_context_fn() -> tuple[Context, Context]:
    """The default `context_fn`: nothing around the first run, and nothing around the second."""
    return nullcontext(), nullcontext()


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    context_fn: Callable[[], tuple[Context, Context]] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    **kwargs: Any,
) -> Any:
    """`function(*args, **kwargs)`, except that what it would save is computed again during backward.

    Pass `use_reentrant=False`. The older way, True, takes no keyword arguments, follows only the tensors
    that are arguments and results themselves, and cannot serve `autograd.grad`. With
    `preserve_rng_state=False`, the second run draws other random numbers.
    """
    preserve_rng_state = kwargs.pop("preserve_rng_state", True)
    if _is_reentrant(use_reentrant, "checkpoint"):
        _refuse_keywords(kwargs)
        if context_fn is not noop_context_fn or debug:
            raise ValueError("Passing `context_fn` or `debug` is only supported when use_reentrant=False.")
        if not any(isinstance(x, Tensor) and x.requires_grad for x in args):
            warnings.warn("None of the inputs have requires_grad=True. Gradients will be None", stacklevel=2)
        return CheckpointFunction.apply(function, preserve_rng_state, *args)

    refuse_unsupported("checkpoint", debug=debug)
    if determinism_check not in ("default", "none"):
        raise ValueError(
            f"determinism_check should be one of ['default', 'none'], but got {determinism_check}"
        )
    around_first, around_second = context_fn()
    if not modes.grad_enabled or modes.inference:
        with around_first:
            return function(*args, **kwargs)
    conditions = Conditions(preserve_rng_state)

    def run_again(*inputs: Any) -> None:
        with conditions.restored(), around_second:
            function(*inputs, **kwargs)

    forced = _early_stop.get()
    record = Recomputation(
        run_again, args, early_stop if forced is None else forced, determinism_check != "none"
    )
    with saved_tensors_hooks(record.pack, record.unpack), around_first:
        result = function(*args, **kwargs)
    record.first_run_is_over = True
    return result


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    **kwargs: Any,
) -> Any:
    """Run a Sequential or a list of layers in `segments` parts, and checkpoint each but the last."""
    options = {"preserve_rng_state": kwargs.pop("preserve_rng_state", True)}
    options["use_reentrant"] = _is_reentrant(use_reentrant, "checkpoint_sequential")
    _refuse_keywords(kwargs)
    layers = list(functions)
    if not 0 < segments <= len(layers):
        raise ValueError(
            f"segments must be from 1 to the number of layers, {len(layers)}, but got {segments}"
        )

    def run(part: slice, value: Any) -> Any:
        for layer in layers[part]:
            value = layer(value)
        return value

    length = len(layers) // segments
    last = length * (segments - 1)  # backward starts here, so its tensors would be made again at once
    for start in range(0, last, length):
        input = checkpoint(run, slice(start, start + length), input, **options)
    return run(slice(last, None), input)


@contextmanager
def set_checkpoint_early_stop(enable: bool) -> Iterator[None]:
    """In this block, overrule each checkpoint's `early_stop`. With False, a second run goes to its end."""
    token = _early_stop.set(enable)
    try:
        yield
    finally:
        _early_stop.reset(token)


def _is_reentrant(given: bool | None, name: str) -> bool:
    if given is None:
        warnings.warn(
            f"{name}: the use_reentrant parameter should be passed explicitly. "
            "It is taken to be True, and False is the better choice.",
            stacklevel=3,
        )
    return given is None or given


def _refuse_keywords(kwargs: dict[str, Any]) -> None:
    if kwargs:
        raise ValueError(f"Unexpected keyword arguments: {','.join(kwargs)}")


def _refuse_a_partial_pass() -> None:
    if running.backward is not None and running.backward.is_partial:
        raise RuntimeError(
            "When use_reentrant=True, checkpoint is incompatible with .grad() or passing an `inputs` "
            "parameter to .backward()." + advice("Pass use_reentrant=False.", 19)
        )


def _described(spec: Any) -> str:
    shape, numpy_dtype, device = spec
    return f"{list(shape)} of {numpy_dtype} on {device}"

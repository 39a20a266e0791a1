"""One copy of the model on each rank, kept equal by averaging the gradients during backward."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from edugrad import distributed as dist
from edugrad._tensor import Tensor
from edugrad.autograd.engine import count_dependencies
from edugrad.autograd.grad_mode import is_grad_enabled, no_grad
from edugrad.autograd.graph import AccumulateGrad, gradient_edge
from edugrad.errors import advice, leaves_out, refuse_unsupported
from edugrad.nn.modules.module import Module
from edugrad.ops.arguments import tensors_in
from edugrad.ops.creation import tensor
from edugrad.ops.joining import cat

Bucket = list[Tensor]


class DistributedDataParallel(Module):
    """After `backward()`, every rank's `.grad` holds the mean of the ranks' gradients."""

    @leaves_out(
        dim=0,
        init_sync=True,
        check_reduction=False,
        delay_all_reduce_named_params=None,
        param_to_hook_all_reduce=None,
        mixed_precision=None,
        device_mesh=None,
        skip_all_reduce_unused_params=False,
        bucket_cap_mb_list=None,
        batched_grad_copy=False,
        forward_sync_buffers=None,
    )
    def __init__(
        self,
        module: Module,
        device_ids: Sequence[Any] | None = None,
        output_device: Any = None,
        *,
        broadcast_buffers: bool | None = None,
        process_group: None = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        gradient_as_bucket_view: bool = False,  # saves memory in PyTorch, and changes no result
        static_graph: bool = False,
    ) -> None:
        super().__init__()
        refuse_unsupported("DistributedDataParallel", process_group=process_group, static_graph=static_graph)
        trained = [parameter for parameter in all_parameters(module) if parameter.requires_grad]
        if not trained:
            raise RuntimeError(
                "DistributedDataParallel is not needed when a module doesn't have any parameter "
                "that requires a gradient."
            )
        broadcast_buffers = broadcast_buffers is None or broadcast_buffers
        self.module, self.device_ids, self.device = module, device_ids, trained[0].device
        self.broadcast_buffers, self.find_unused_parameters = broadcast_buffers, find_unused_parameters
        self.bucket_bytes_cap = int((25 if bucket_cap_mb is None else bucket_cap_mb) * 2**20)
        self.require_backward_grad_sync = self.require_forward_param_sync = True
        self.reducer: Reducer | None = None
        copy_from_rank_0([*all_parameters(module), *(module.buffers() if broadcast_buffers else ())])

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        syncing = is_grad_enabled() and self.require_backward_grad_sync
        if is_grad_enabled():
            self._close_reducer()
        if self.broadcast_buffers and self.require_forward_param_sync:
            copy_from_rank_0(self.module.buffers())
        self.require_forward_param_sync = syncing
        output = self._run_module(args, kwargs)
        if syncing:
            buckets = make_buckets(all_parameters(self.module), self.bucket_bytes_cap)
            self.reducer = Reducer(buckets, average_used if self.find_unused_parameters else average)
            if self.find_unused_parameters:
                self.reducer.waiting &= leaves_behind(output)
        return output

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """A forward pass in this block sets no hooks, so its gradients pile up on each rank alone."""
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before

    def _run_module(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        def moved(value: Any) -> Any:
            return value.to(self.device) if self.device_ids and isinstance(value, Tensor) else value

        return self.module(*map(moved, args), **{name: moved(value) for name, value in kwargs.items()})

    def _close_reducer(self) -> None:
        reducer, self.reducer = self.reducer, None
        if reducer is None:
            return
        for handle in reducer.handles:
            handle.remove()
        if reducer.started and reducer.waiting:
            names = [name for name, each in self.module.named_parameters() if each in reducer.waiting]
            raise RuntimeError(
                "Expected to have finished reduction in the prior iteration before starting a new one.\n"
                f"These parameters did not receive grad on rank {dist.get_rank()}: {', '.join(names)}."
                + advice("Use them in the loss, freeze them, or pass find_unused_parameters=True.", 16)
            )


class Reducer:
    """Follows one backward pass, and calls `reduce(bucket)` for each bucket as soon as it may."""

    def __init__(self, buckets: list[Bucket], reduce: Callable[[Bucket], None]) -> None:
        self.buckets, self.reduce, self.started = list(buckets), reduce, False
        self.waiting = {parameter for bucket in buckets for parameter in bucket}
        # A leaf holds its AccumulateGrad weakly, so keep the nodes, or the hooks could go with them.
        self.nodes: list[Any] = [gradient_edge(parameter)[0] for parameter in self.waiting]
        self.handles = [node.register_hook(self.hook_for(node.variable)) for node in self.nodes]

    def hook_for(self, parameter: Tensor) -> Callable[..., None]:
        def hook(outgoing: object, incoming: object) -> None:
            self.started = True
            self.gradient_ready(parameter)

        return hook

    def gradient_ready(self, parameter: Tensor) -> None:
        """Stop waiting for `parameter`. Reduce each bucket that is complete, but never out of turn."""
        self.waiting.discard(parameter)
        while self.buckets and self.waiting.isdisjoint(self.buckets[0]):
            self.reduce(self.buckets.pop(0))


def all_parameters(module: Module) -> list[Tensor]:
    """Not `module.parameters()`, which a subclass may have narrowed to those that one optimizer trains."""
    return [parameter for _, parameter in module.named_parameters()]


def make_buckets(parameters: list[Tensor], cap: int) -> list[Bucket]:
    """Group the trained parameters, last first. A bucket is closed once it holds `cap` bytes or more."""
    buckets: list[Bucket] = []
    size = cap
    for parameter in reversed(parameters):
        if not parameter.requires_grad:
            continue
        if size >= cap:
            buckets.append([])
            size = 0
        buckets[-1].append(parameter)
        size += parameter.numel() * parameter.element_size()
    return buckets


@no_grad()
def average(bucket: Bucket) -> None:
    """Replace each gradient with its mean over the ranks, in one message."""
    grads = [grad_or_zeros(parameter) for parameter in bucket]
    flat = cat([grad.reshape(-1) for grad in grads])
    dist.all_reduce(flat)
    flat /= dist.get_world_size()
    for grad, piece in zip(grads, flat.split([grad.numel() for grad in grads])):
        grad.copy_(piece.view(grad.shape))


def average_used(bucket: Bucket) -> None:
    """The same, but a parameter that no rank has used keeps a `.grad` of None."""
    used = tensor([parameter.grad is not None for parameter in bucket])
    dist.all_reduce(used, dist.ReduceOp.MAX)
    if used.any():
        average([parameter for parameter, somewhere in zip(bucket, used.tolist()) if somewhere])


def grad_or_zeros(parameter: Tensor) -> Tensor:
    if parameter.grad is None:
        parameter.grad = parameter.new_zeros(parameter.shape)
    return parameter.grad


def copy_from_rank_0(tensors: Iterable[Tensor]) -> None:
    for each in tensors:
        dist.broadcast(each, src=0)


def leaves_behind(output: Any) -> set[Tensor]:
    """The leaves that a backward pass from the tensors in `output` could reach."""
    roots = [gradient_edge(each)[0] for each in tensors_in(output)]
    nodes = count_dependencies(root for root in roots if root is not None)
    return {node.variable for node in nodes if isinstance(node, AccumulateGrad)}

"""One process, several devices, and a share of each batch on each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from edugrad import backend, cuda
from edugrad.backend import DeviceLike
from edugrad.errors import advice
from edugrad.nn.modules.module import Module
from edugrad.nn.parallel.steps import gather, parallel_apply, replicate, scatter
from edugrad.nn.parallel.transfers import Devices


class DataParallel(Module):
    """Runs `module` on every GPU, or on `device_ids`, as in `["sim:0", "sim:1"]`. With none, calls it."""

    def __init__(
        self,
        module: Module,
        device_ids: Devices | None = None,
        output_device: DeviceLike | None = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        self.module, self.dim = module, dim
        self.device_ids = usable_devices(device_ids)
        if self.device_ids:
            self.output_device = self.device_ids[0] if output_device is None else output_device
        if len(self.device_ids) == 1:
            module.to(self.device_ids[0])

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self.device_ids:
            return self.module(*inputs, **kwargs)
        require_on(self.module, backend.resolve(self.device_ids[0]))
        args, keywords = self.scatter(inputs, kwargs, self.device_ids)
        if len(self.device_ids) == 1:
            return self.module(*args[0], **keywords[0])
        replicas = self.replicate(self.module, self.device_ids[: len(args)])
        outputs = self.parallel_apply(replicas, args, keywords)
        return self.gather(outputs, self.output_device)

    def scatter(self, inputs: tuple[Any, ...], kwargs: Any, device_ids: Devices) -> tuple[Any, Any]:
        """Each device's arguments, and each device's keywords. Override a step to do it your own way."""
        shares = scatter((inputs, kwargs or {}), device_ids, self.dim) if inputs or kwargs else [((), {})]
        args, keywords = zip(*shares)
        return args, keywords

    def replicate(self, module: Module, device_ids: Devices) -> list[Module]:
        """A stand-in for the module on each device."""
        return replicate(module, device_ids)

    def parallel_apply(self, replicas: Sequence[Module], inputs: Sequence[Any], kwargs: Any) -> list[Any]:
        """Each replica's output for its own share."""
        return parallel_apply(replicas, inputs, kwargs, self.device_ids[: len(replicas)])

    def gather(self, outputs: Sequence[Any], output_device: DeviceLike) -> Any:
        """The replicas' outputs, joined on one device."""
        return gather(outputs, output_device, self.dim)


def usable_devices(device_ids: Devices | None) -> list[DeviceLike]:
    """As in PyTorch, a list of GPUs is ignored on a machine that has none."""
    ids = list(range(cuda.device_count()) if device_ids is None else device_ids)
    if all(backend.device(each).type == "cuda" for each in ids) and not cuda.is_available():
        return []
    for each in ids:
        backend.resolve(each)  # fails now if there is no such device
    return ids


def require_on(module: Module, home: backend.device) -> None:
    for tensor in (*module.parameters(), *module.buffers()):
        if tensor.device != home:
            raise RuntimeError(
                f"module must have its parameters and buffers on device {home} (device_ids[0]) "
                f"but found one of them on device: {tensor.device}"
                + advice(f"Move it there first: model.to('{home}').", 15)
            )

"""Second names for modules: where PyTorch keeps the same things, and where we once did."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType

from edugrad.autograd import graph, saved_hooks
from edugrad.compat.pytorch_names import HOMES

_PYTORCH = {
    "accelerator": "compat.accelerator",
    "autograd.anomaly_mode": "autograd.anomaly",
    "autograd.profiler": "compat.old_profiler",
    "backends": "compat.backends",
    "backends.cuda": "compat.backends.cuda",
    "backends.cudnn": "compat.backends.cudnn",
    "backends.mps": "compat.backends.mps",
    "distributed.distributed_c10d": "distributed",
    "mps": "compat.absent_device",
    "nn.common_types": "compat.aliases",
    "nn.modules.dropout": "nn.modules.activation",
    "nn.modules.flatten": "nn.modules.linear",
    "nn.modules.sparse": "nn.modules.linear",
    "nn.modules.utils": "compat.aliases",
    "nn.parallel.parallel_apply": "nn.parallel.steps",
    "nn.parallel.replicate": "nn.parallel.steps",
    "nn.parallel.scatter_gather": "nn.parallel.steps",
    "optim.adadelta": "optim.adaptive",
    "optim.adamw": "optim.adam",
    "optim.rmsprop": "optim.adaptive",
    "storage": "methods.storage",
    "torch_version": "compat.version",
    "types": "compat.aliases",
    "utils.data._utils": "utils.data",
    "utils.data._utils.collate": "utils.data.collate",
    "utils.data._utils.worker": "utils.data.worker",
    "version": "compat.version",
    "xpu": "compat.absent_device",
}
# Saved notebooks, pickles and programs name these.
_MOVED = {
    "autograd.passes": "autograd.entry_points",
    "formats": "backend.formats",
    "graph_passes": "compiler.passes",
    "ops.conversion": "methods.conversion",
    "ops.legacy": "methods.legacy",
    "printing": "methods.printing",
    "static_graph": "compiler.static_graph",
    "tracing": "compiler.tracer",
}


def alias(paths: dict[str, str]) -> None:
    """Give each path the very module that it stands for, so that an edit through either name is seen."""
    for path, ours in paths.items():
        module = sys.modules[f"edugrad.{path}"] = importlib.import_module(f"edugrad.{ours}")
        parent, _, name = f"edugrad.{path}".rpartition(".")
        vars(sys.modules[parent]).setdefault(name, module)  # a function may have the name already


def _add_homes() -> None:
    """Offer each name also in the module where PyTorch defines it, which is made if we have none."""
    for (place, home), names in HOMES.items():
        ours = vars(sys.modules[f"edugrad.{place}"])
        if offered := {name: ours[name] for name in names.split() if name in ours}:
            there = module_at(f"edugrad.{home}")
            vars(there).update(offered | vars(there))


def module_at(path: str) -> ModuleType:
    """The module with this name, which is made empty if there is none."""
    if path not in sys.modules:
        parent, _, name = path.rpartition(".")
        sys.modules[path] = module_from_spec(ModuleSpec(path, None, is_package=True))
        vars(module_at(parent)).setdefault(name, sys.modules[path])
    return sys.modules[path]


def register() -> None:
    alias(_PYTORCH | _MOVED)
    # Names that PyTorch defines, or that programs find, in another file than ours.
    nn = sys.modules["edugrad.nn"]
    vars(nn.modules).update({name: kind for name, kind in vars(nn).items() if isinstance(kind, type)})
    vars(graph).update(
        saved_tensors_hooks=saved_hooks.saved_tensors_hooks, save_on_cpu=saved_hooks.save_on_cpu
    )
    _add_homes()
    vars(nn.parameter)["is_lazy"] = nn.uninitialized.is_lazy
    data = sys.modules["edugrad.utils.data"]
    vars(data.dataloader).update(Dataset=data.Dataset, get_worker_info=data.get_worker_info)

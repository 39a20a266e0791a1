"""Import paths that PyTorch has because it spreads the same names over more files."""

import importlib
import sys

_OURS = {
    "autograd.anomaly_mode": "autograd.anomaly",
    "distributed.distributed_c10d": "distributed",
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
    "types": "compat.aliases",
    "utils.data._utils": "utils.data",
    "utils.data._utils.collate": "utils.data.collate",
    "utils.data._utils.worker": "utils.data.worker",
}


def register() -> None:
    for path, ours in _OURS.items():
        module = sys.modules[f"edugrad.{path}"] = importlib.import_module(f"edugrad.{ours}")
        parent, _, name = f"edugrad.{path}".rpartition(".")
        vars(sys.modules[parent]).setdefault(name, module)  # a function may have the name already
    # Names that PyTorch defines, or that programs find, in another file than ours.
    nn = sys.modules["edugrad.nn"]
    vars(nn.modules).update({name: kind for name, kind in vars(nn).items() if isinstance(kind, type)})
    vars(nn.modules.activation)["MultiheadAttention"] = nn.MultiheadAttention
    data = sys.modules["edugrad.utils.data"]
    vars(data.dataloader).update(Dataset=data.Dataset, get_worker_info=data.get_worker_info)

"""Under `edugrad run`, this folder comes first on every Python's path, so `import torch` arrives here.

It makes `torch` and each `torch.x.y` a second name for edugrad's module, or with `--on` for that of the
learner's package. Nothing is imported twice.
"""

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from edugrad.compat.distribution import stand_in_for_pytorch

ON = os.environ.get("EDUGRAD_RUN_ON")
PACKAGE = "mytorch" if ON else "edugrad"


class Alias:
    """An import hook, for the modules that the package has not loaded yet."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.startswith("torch.") and importlib.util.find_spec(_ours(name)):
            loader: Any = self
            return ModuleSpec(name, loader)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes an empty module, which `exec_module` replaces."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_ours(module.__name__))


def _ours(name: str) -> str:
    return PACKAGE + name.removeprefix("torch")


if ON:
    from edugrad.course.project.importing import import_from

    import_from(Path(ON))
else:
    stand_in_for_pytorch()
sys.meta_path.insert(0, Alias())
for _name, _module in list(sys.modules.items()):
    if _name.partition(".")[0] == PACKAGE:
        sys.modules["torch" + _name.removeprefix(PACKAGE)] = _module

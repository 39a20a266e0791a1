"""Under `edugrad run`, `import torchvision` arrives here, and becomes a second name for `edugrad.vision`."""

import os
import sys

if os.environ.get("EDUGRAD_RUN_ON"):
    raise ModuleNotFoundError(
        "there is no torchvision with --on: edugrad's makes edugrad's tensors, not yours"
    )

import edugrad.vision  # noqa: F401  (this imports all of its modules)

for _name, _module in list(sys.modules.items()):
    if f"{_name}.".startswith("edugrad.vision."):
        sys.modules["torchvision" + _name.removeprefix("edugrad.vision")] = _module

"""docs/architecture.md places every folder, and its example works."""

import re
from pathlib import Path

import pytest
import torch

import edugrad
from edugrad.ops import special

PACKAGE = Path(edugrad.__file__).parent
PAGE = (PACKAGE.parent / "docs/architecture.md").read_text(encoding="utf-8")


def test_every_room_and_top_level_module_is_placed():
    rooms = {path.parent for top in ("", "viz", "course") for path in (PACKAGE / top).glob("*/__init__.py")}
    names = [f"{room.name}/" for room in rooms] + [path.stem for path in PACKAGE.glob("*.py")]
    assert [name for name in names if f"`{name}`" not in PAGE and not name.startswith("__")] == []


def test_the_worked_operator_agrees_with_pytorch():
    names = {**vars(special), "__name__": "example"}
    exec("from __future__ import annotations\n" + re.search(r"```python\n(.*?)```", PAGE, re.S)[1], names)
    ours, theirs = (lib.tensor([0.125, 0.5, 0.75], requires_grad=True) for lib in (edugrad, torch))
    assert not hasattr(edugrad, "logit"), "the page needs an operator that is still missing"
    results = [names["logit"](ours), theirs.logit()]
    for result in results:
        result.sum().backward()
    assert results[0].grad_fn.name() == results[1].grad_fn.name()
    assert results[0].tolist() + ours.grad.tolist() == pytest.approx(
        results[1].tolist() + theirs.grad.tolist()
    )

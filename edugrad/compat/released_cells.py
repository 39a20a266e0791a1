"""Names that released live cells use, and that their modules no longer have. An edited copy still runs."""

import threading
from types import SimpleNamespace

import numpy as np

from edugrad._runtime import install
from edugrad.autograd import entry_points


def _decline(*arguments: object) -> None:
    """Released cells first offer their work to `express`, a second path that no longer exists."""


_EXPRESS = SimpleNamespace(try_call=_decline, try_in_place=_decline, is_open=_decline)
_NAMES: dict[str, dict[str, object]] = {
    "edugrad.autograd.entry_points": {"express": _EXPRESS},
    "edugrad.dispatch": {"express": _EXPRESS},
    "edugrad.inplace": {"express": _EXPRESS, "np": np},
    "edugrad.nn.parallel.steps": {"threading": threading},
    "edugrad.nn.state": {"refuse_custom_state": lambda module: None},
    "edugrad._tensor": {"passes": entry_points},
}


def lend_names() -> None:
    install.on_loan.update(_NAMES)

"""How a module prints: its settings, then its children, indented."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edugrad.nn.modules.module import Module


def format_module(module: Module) -> str:
    return format_entries(module, ((name, repr(child)) for name, child in module._modules.items()))


def format_entries(module: Module, entries: Iterable[tuple[str, str]]) -> str:
    return format_block(module, module.extra_repr().splitlines(), entries)


def format_block(module: Module, settings: list[str], entries: Iterable[tuple[str, str]]) -> str:
    children = [f"({label}): " + text.replace("\n", "\n  ") for label, text in entries]
    if not children and len(settings) <= 1:
        return f"{module._get_name()}({''.join(settings)})"
    return f"{module._get_name()}(\n  " + "\n  ".join(settings + children) + "\n)"


def settings(module: Module, *names: str) -> str:
    return ", ".join(f"{name}={getattr(module, name)}" for name in names)

"""The package's public names, and the book's API reference, which is made of their docstrings.

python tools/api_reference.py    list the public names that have no docstring
"""

from __future__ import annotations

import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

# For each page, the modules whose names it lists. A name with a colon is one class or function.
PAGES = {
    "edugrad": "edugrad",
    "Tensor": "edugrad:Tensor edugrad.storage edugrad.ops.extremes:ValuesAndIndices",
    "autograd": """
        edugrad.autograd edugrad.autograd.functional edugrad.autograd.function
        edugrad.autograd.graph:Node edugrad.autograd.graph:OpNode edugrad.hooks:RemovableHandle
        edugrad.autograd.saved_hooks:saved_tensors_hooks edugrad.autograd.saved_hooks:save_on_cpu
    """,
    "amp": "edugrad.amp",
    "linalg": "edugrad.linalg",
    "nn": "edugrad.nn edugrad.nn.state:IncompatibleKeys edugrad.nn.modules.lazy:LazyModuleMixin",
    "nn.functional": "edugrad.nn.functional",
    "nn.init": "edugrad.nn.init",
    "nn.utils": "edugrad.nn.utils edugrad.nn.utils.rnn",
    "nn.parallel": "edugrad.nn.parallel",
    "optim": "edugrad.optim edugrad.optim.lr_scheduler",
    "distributions": "edugrad.distributions edugrad.distributions.constraints",
    "utils.data": "edugrad.utils.data edugrad.utils.data.worker:WorkerInfo",
    "utils.checkpoint": "edugrad.utils.checkpoint",
    "distributed": "edugrad.distributed",
    "multiprocessing": """
        edugrad.multiprocessing:spawn edugrad.multiprocessing:start_processes
        edugrad.multiprocessing:ProcessContext edugrad.multiprocessing:ProcessRaisedException
        edugrad.multiprocessing:ProcessExitedException edugrad.multiprocessing:set_sharing_strategy
    """,
    "cuda": """
        edugrad.cuda edugrad.accelerator edugrad.backends.cuda edugrad.backends.cudnn edugrad.backends.mps
    """,
    "costs": "edugrad.costs edugrad.backend.usage:Usage",
    "kernels": "edugrad.kernels edugrad.kernels.jit",
    "testing": "edugrad.testing",
    "threads": "edugrad.threads",
    "profiler": "edugrad.profiler edugrad.profiler:Averages edugrad.profiler:Average edugrad.observers",
    "compiler": """
        edugrad.compiler edugrad.compiler.jitted:Jitted edugrad.compiler.trace:Trace
        edugrad.compiler.passes edugrad.compiler.static_graph:Graph edugrad.compiler.static_graph:Step
        edugrad.compiler.static_graph:Value
    """,
    "serialization": "edugrad.serialization",
    "vision": """
        edugrad.vision.datasets edugrad.vision.transforms edugrad.vision.transforms.functional
        edugrad.vision.transforms.v2 edugrad.vision.models edugrad.vision.utils edugrad.vision.io
    """,
    "viz": "edugrad.viz",
    "diagnose": "edugrad.diagnose",
    "course": "edugrad.course edugrad.course.exercise",
    "course.project": "edugrad.course.project edugrad.course.project.given.stream",
}
INTRODUCTION = """\
# API reference

These pages list every public function, class and method, with the text that `?` shows for it in a notebook.
Most are PyTorch's names, in PyTorch's places. [Compatibility](../docs/compatibility.md) says how much of
PyTorch is here, and [Differences](../docs/differences.md) where edugrad behaves otherwise.

- Most functions of `edugrad` are also methods: `edugrad.sum(x)` is `x.sum()`. The text of such a method
  calls its tensor `input`.
- A name that ends in `_` works in place.
- A function takes `out=` if PyTorch's does, though its signature here does not show it.
- A negative `dim` counts from the end.
- `**options` stands for `dtype`, `device`, `requires_grad`, `pin_memory` and `layout`.
"""


def is_ours(value: Any) -> bool:
    """Whether this is a function or a class that the package defines."""
    is_definition = inspect.isroutine(value) or inspect.isclass(value) or hasattr(value, "__wrapped__")
    return is_definition and (getattr(value, "__module__", None) or "").partition(".")[0] == "edugrad"


def offered(module: ModuleType) -> list[str]:
    """A package gathers names. What a single file imports, it only uses."""
    listed = getattr(module, "__all__", None)
    return [
        name
        for name in listed or vars(module)
        if name[0] != "_" and is_ours(value := getattr(module, name))
        if listed or getattr(module, "__path__", None) or value.__module__ == module.__name__
    ]


def sections() -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each page's name, a module on that page, and the functions and classes to list for it."""
    singled_out = {place for places in PAGES.values() for place in places.split() if ":" in place}
    for page, places in PAGES.items():
        by_module: dict[str, list[str]] = {}
        for path, _, name in (place.partition(":") for place in places.split()):
            rest = (n for n in offered(importlib.import_module(path)) if f"{path}:{n}" not in singled_out)
            by_module.setdefault(path, []).extend([name] if name else rest)
        for path, names in by_module.items():
            module = importlib.import_module(path)
            yield page, path, {name: getattr(module, name) for name in sorted(names, key=str.lower)}


def members(cls: type) -> dict[str, Any]:
    """A class's public methods and properties, with those that it gets from a base with a private name."""
    owners = [cls, *(base for base in cls.__mro__[1:] if base.__name__[0] == "_" and is_ours(base))]
    held = {name: value for owner in reversed(owners) for name, value in vars(owner).items()}
    kinds = property | staticmethod | classmethod
    return {
        name: getattr(cls, name)
        for name in sorted(held, key=str.lower)
        if name[0] != "_" and (isinstance(held[name], kinds) or inspect.isfunction(held[name]))
    }


def public_names() -> dict[str, Any]:
    """Every public function, class, method and property, by its full name."""
    found = {}
    for _, path, definitions in sections():
        for name, value in definitions.items():
            found[f"{path}.{name}"] = value
            if inspect.isclass(value):
                found |= {f"{path}.{name}.{member}": held for member, held in members(value).items()}
    return found


def docstring(value: Any) -> str:
    """A method may inherit its docstring. A class may not, and a dataclass's automatic one does not count."""
    if not inspect.isclass(value):
        return inspect.getdoc(value) or ""
    own = vars(value).get("__doc__") or ""
    return "" if own.startswith(f"{value.__name__}(") else inspect.cleandoc(own)


def signature(value: Any, without_first: bool = False) -> str:
    """The parameters and their defaults, without annotations."""
    if inspect.isclass(value) and inspect.isfunction(value.__init__):
        value, without_first = value.__init__, True  # or `no_grad` would show the `*args` of its `__new__`
    try:
        parameters = list(inspect.signature(value).parameters.values())
    except ValueError:  # an exception's class has none
        return ""
    plain = [each.replace(annotation=each.empty) for each in parameters[int(without_first) :]]
    text = str(inspect.Signature(plain)).replace("<factory>", "...")
    return re.sub(r"<(?:function )?([\w.]+)[^>]*>", r"\1", text)  # a function or an enum's member, by name


def entry(kind: str, heading: str, *paragraphs: str) -> str:
    fence = "`````" if kind == "class" else "````"
    return "\n\n".join([f"{fence}{{py:{kind}}} {heading}", *paragraphs, fence])


def class_entry(name: str, cls: type) -> str:
    paragraphs = [docstring(cls)]
    for base in [base for base in cls.__mro__[1:] if is_ours(base) and base.__name__[0] != "_"][:1]:
        paragraphs.append(f"It also has the methods of `{base.__name__}`.")
    for member, value in members(cls).items():
        if isinstance(value, property):
            paragraphs.append(entry("property", member, docstring(value)))
        elif value.__doc__:  # an override with nothing to add is described under its base
            takes_self = inspect.isfunction(inspect.getattr_static(cls, member))
            paragraphs.append(entry("method", member + signature(value, takes_self), docstring(value)))
    return entry("class", name + signature(cls), *paragraphs)


def pages() -> dict[str, str]:
    """The text of each page, in MyST's Markdown."""
    parts = {page: [f"# {page}"] for page in PAGES}
    for page, path, definitions in sections():
        if len(parts[page]) > 1:
            parts[page].append(f"## {path}")
        parts[page].append(entry("currentmodule", path))
        for name, value in definitions.items():
            if inspect.isclass(value):
                parts[page].append(class_entry(name, value))
            else:
                parts[page].append(entry("function", name + signature(value), docstring(value)))
    parts["index"] = [INTRODUCTION, "\n".join(["```{toctree}", ":maxdepth: 1", "", *PAGES, "```"])]
    return {page: "\n\n".join(texts) + "\n" for page, texts in parts.items()}


def write(folder: Path) -> None:
    folder.mkdir()
    for page, text in pages().items():
        (folder / f"{page}.md").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    missing = [name for name, value in public_names().items() if not docstring(value)]
    sys.exit("\n".join(missing) or None)

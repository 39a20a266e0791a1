"""Which of edugrad's own definitions a piece of code names, and whether a reader has met them."""

from __future__ import annotations

import ast
import collections
import functools
import importlib
import inspect
import symtable
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

import edugrad
from edugrad.course import definitions, snippets

NAMESPACES = (
    *("", ".autograd", ".cuda", ".distributed", ".optim", ".optim.lr_scheduler", ".utils.data"),
    *(".nn", ".nn.functional", ".nn.init", ".nn.parallel", ".nn.utils", ".nn.utils.rnn"),
)


class Known:
    """What a reader knows: Python, NumPy, PyTorch's public names, and the code that `meet` was given.

    A global is followed to its object, and an attribute of `self` or of an annotated argument to its class.
    The owner of any other attribute cannot be read from the text, so it is known if one of its name is.
    """

    def __init__(self) -> None:
        self.globals = {_key(name, value) for name, value in _shared_with_pytorch()}
        self.members: set[tuple[str | None, str]] = set()

    def meet(self, module: str, source: str) -> None:
        scope = vars(importlib.import_module(module))
        tops = {name.partition(".")[0] for name in definitions.names_in(source)}
        self.globals |= {_key(name, scope.get(name)) for name in tops}
        self.members |= set(_members_in(ast.parse(source)))

    def lacks(self, module: str | None, source: str) -> set[str]:
        """The names that `source` needs and the reader has not met. It runs in `module`, or as a script."""
        tree = ast.parse(source)
        scope = dict(vars(importlib.import_module(module))) if module else snippets.namespace("edugrad")
        imports = list(_imports_in(tree))
        scope |= {bound: value for _, bound, value in imports}
        imported = {bound for _, bound, _ in imports}
        own = {name.partition(".")[0] for name in definitions.names_in(source)}
        free = _globals_in(symtable.symtable(_without_types(source), "answer", "exec"))
        visible = {name: scope[name] for name in (free | imported) - own if name in scope}

        used = [(name, value) for name, _, value in imports]
        used += [(name, visible[name]) for name in visible.keys() - imported]
        members = self.members | set(_members_in(tree, stores=module is None))
        lacking = set()
        for owner, name, cls in _attributes_in(tree, scope if module else {}):
            if isinstance(found := _look_up(owner, visible), ModuleType):
                used += [(name, getattr(found, name))] if _is_ours(found) else []
            elif not _is_member(cls, name, members):
                lacking.add(name)
        return lacking | {name for name, value in used if not self._knows(name, value)}

    def _knows(self, name: str, value: Any) -> bool:
        if isinstance(value, ModuleType):
            return True  # only the definitions that are taken from it count
        return _key(name, value) in self.globals or (callable(value) and not _is_ours(value))


def _key(name: str, value: Any) -> tuple[str, int]:
    """`edugrad.stack` wraps the `stack` of `ops`, and they are one definition."""
    return name, id(inspect.unwrap(value) if inspect.isfunction(value) else value)


def _is_ours(value: Any) -> bool:
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""
    return home.partition(".")[0] == "edugrad"


def _is_member(cls: Any, name: str, members: set[tuple[str | None, str]]) -> bool:
    if not (isinstance(cls, type) and _is_ours(cls)):
        return name not in _our_attributes() or any(name == each for _, each in members)
    if any(hasattr(base, name) for base in cls.__mro__ if not _is_ours(base)):
        return True
    bases = [base.__name__ for base in cls.__mro__]
    is_met = any((owner, name) in members for owner in [None, *bases])
    return is_met or any(name in _pytorch_members().get(base, ()) for base in bases)


def _look_up(node: ast.expr, scope: dict[str, Any]) -> Any:
    if isinstance(node, ast.Attribute) and isinstance(owner := _look_up(node.value, scope), ModuleType):
        return getattr(owner, node.attr, None)
    return scope.get(node.id) if isinstance(node, ast.Name) else None


def _without_types(source: str) -> str:
    """An answer needs no annotations, and the classes of the package have their bases already."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.AnnAssign):
            node.annotation = ast.Constant(None)
        elif isinstance(node, ast.ClassDef):
            node.bases = [base for base in node.bases if not isinstance(base, ast.Name | ast.Subscript)]
    return ast.unparse(tree)


def _globals_in(table: symtable.SymbolTable) -> set[str]:
    names = {each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced()}
    return names.union(*map(_globals_in, table.get_children()))


def _imports_in(tree: ast.Module) -> Iterator[tuple[str, str, Any]]:
    """The name of each thing imported, the variable that gets it, and its value. `torch` means edugrad."""

    def load(name: str, members: tuple[str, ...]) -> ModuleType:
        top, dot, rest = name.partition(".")
        return __import__(f"edugrad{dot}{rest}" if top == "torch" else name, fromlist=members)

    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if isinstance(node, ast.ImportFrom):
                value = getattr(load(node.module or "", (alias.name,)), alias.name)
            else:
                value = load(alias.name, ("__name__",) if alias.asname else ())
            yield alias.name, alias.asname or alias.name.partition(".")[0], value


def _attributes_in(
    node: ast.AST, scope: dict[str, Any], classes: dict[str, Any] | None = None
) -> Iterator[tuple[ast.expr, str, Any]]:
    """The owner and name of each attribute that is used, and the owner's class where the text says it."""
    classes = dict(classes or {})
    match node:
        case ast.ClassDef(name=name):
            classes["self"] = scope.get(name)
        case ast.FunctionDef(args=ast.arguments(args=arguments)):
            classes |= {each.arg: _look_up(each.annotation, scope) for each in arguments if each.annotation}
        case ast.Attribute(value=owner, attr=name):
            yield owner, name, classes.get(ast.unparse(owner))
        case ast.Call(ast.Name("getattr" | "hasattr" | "setattr"), [owner, ast.Constant(str(name)), *_]):
            yield owner, name, None
    for child in ast.iter_child_nodes(node):
        yield from _attributes_in(child, scope, classes)


def _members_in(tree: ast.Module, stores: bool = True) -> Iterator[tuple[str | None, str]]:
    """Each class and member that the code defines: in a class body or, with `stores`, by assigning to it."""
    for name in definitions.names_in(ast.unparse(tree)):
        cls, _, member = name.partition(".")
        if member:
            yield cls, member
    for top in tree.body if stores else ():
        for node in ast.walk(top):
            match node:
                case ast.Attribute(ast.Name("self"), name, ast.Store()) if isinstance(top, ast.ClassDef):
                    yield top.name, name
                case ast.Attribute(_, name, ast.Store()):
                    yield None, name
                case ast.Call(ast.Attribute(attr="register_buffer"), [ast.Constant(str(name)), *_]):
                    yield None, name


def _shared_with_pytorch() -> Iterator[tuple[str, Any]]:
    for namespace in NAMESPACES:
        ours, theirs = (importlib.import_module(library + namespace) for library in ("edugrad", "torch"))
        for name, value in vars(ours).items():
            if not name.startswith("_") and name in vars(theirs):
                yield name, value


@functools.cache
def _pytorch_members() -> dict[str, set[str]]:
    """The public members of PyTorch's classes. Some exist only on an instance."""
    data, weight = torch.utils.data, torch.ones(1, requires_grad=True)
    instances = [
        *(torch.nn.Module(), torch.nn.Linear(1, 1), torch.nn.Conv2d(1, 1, 1), torch.nn.BatchNorm1d(1)),
        *(torch.optim.SGD([weight]), torch.optim.Adam([weight]), data.DataLoader([0])),
        *(data.BatchSampler([0], 1, False), data.ConcatDataset([[0]]), data.DistributedSampler([0], 1, 0)),
    ]
    classes = [torch.Tensor, torch.Size, torch.dtype, torch.device, torch.Generator]
    classes += [torch.autograd.Function, torch.autograd.graph.Node]
    found = {type(each).__name__: dir(each) for each in instances} | {
        cls.__name__: dir(cls) for cls in classes
    }
    return {cls: {name for name in names if not name.startswith("_")} for cls, names in found.items()}


@functools.cache
def _our_attributes() -> set[str]:
    """The attributes that the package defines, less those that Python, NumPy or PyTorch has too."""
    package = Path(edugrad.__file__).parent
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in package.rglob("*.py"))
    ours = {name for tree in trees for _, name in _members_in(tree) if not name.endswith("__")}
    common = (str, list, dict, set, collections.deque, slice, np.ndarray, np.dtype)
    return ours.difference(*map(dir, common), *_pytorch_members().values())

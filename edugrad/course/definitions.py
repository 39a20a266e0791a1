"""Find definitions in Python text by name: `transpose`, `Mul`, or one member such as `Mul.backward`."""

from __future__ import annotations

import ast
import importlib.util
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from edugrad._runtime.scopes import top_level

_parsing = threading.RLock()


def parse(source: str | bytes) -> ast.Module:
    """One thread at a time: Python 3.11.7, for one, can raise SystemError when two parse at once."""
    with _parsing:
        return ast.parse(source)


def names_in(source: str) -> list[str]:
    """What `source` defines, in order. A class stands for its members; its docstring is `__doc__`."""
    return list(dict.fromkeys(name for name, _ in _members(parse(source))))


def package_text(module: str, names: Iterable[str]) -> str:
    """The text of these definitions as it stands in the module's file, with the comments above them."""
    spec = importlib.util.find_spec(module)
    if spec is None or spec.origin is None:
        raise LookupError(f"there is no module {module}")
    return pick(Path(spec.origin).read_text(encoding="utf-8"), names, module)


def pick(text: str, names: Iterable[str], module: str) -> str:
    """The same, from a text. `module` is what an error calls it."""
    lines, body = text.split("\n"), parse(text).body

    wanted: dict[str, list[str]] = {}
    for name in names:
        top, _, member = name.partition(".")
        wanted.setdefault(top, []).append(member)

    pieces = []
    for top, members in wanted.items():
        found = _select(body, [top], module)
        if isinstance(cls := found[0], ast.ClassDef) and "" not in members:
            header = lines[_first_line(cls, lines) : _first_line(cls.body[0], lines)]
            chosen = _select(cls.body, members, f"{module}.{top}")
            pieces.append("\n".join(header).rstrip() + "\n" + _join(chosen, cls.body, lines))
        else:
            pieces.append(_join(found, body, lines))
    return "\n\n\n".join(pieces)


def with_bodies(source: str, body: Callable[[str], str]) -> str:
    """`source` with everything below each function's docstring replaced by the line `body(name)`."""
    lines = source.split("\n")
    for name, function in reversed(list(functions_in(parse(source)))):
        statements = function.body[1:] if ast.get_docstring(function) else function.body
        if statements and statements[0].lineno > function.lineno:
            start = _first_line(statements[0], lines)
            lines[start : function.end_lineno] = [" " * statements[0].col_offset + body(name)]
    return "\n".join(lines)


def functions_in(tree: ast.Module) -> Iterator[tuple[str, ast.FunctionDef]]:
    return ((name, node) for name, node in _members(tree) if isinstance(node, ast.FunctionDef))


def same_code(one: str, other: str) -> bool:
    """Whether two texts differ only in comments, docstrings and spacing."""
    try:
        return without_docstrings(one) == without_docstrings(other)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def without_docstrings(source: str | bytes) -> str:
    """The syntax tree as text, so without comments and spacing either."""
    tree = parse(source)
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef)
            and ast.get_docstring(node) is not None
        ):
            del node.body[0]
    return ast.dump(tree)


def _members(tree: ast.Module) -> Iterator[tuple[str, ast.stmt]]:
    for node in top_level(tree.body):
        if isinstance(node, ast.ClassDef) and any(map(_names, node.body)):
            yield from ((f"{node.name}.{name}", member) for member in node.body for name in _names(member))
        else:
            yield from ((name, node) for name in _names(node) if name != "__doc__")


def _names(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=targets):
            parts = [part for target in targets for part in getattr(target, "elts", [target])]
            return [part.id for part in parts if isinstance(part, ast.Name)]
        case ast.Expr(value=ast.Constant(value=str())):
            return ["__doc__"]
    return []


def _select(body: list[ast.stmt], names: list[str], owner: str) -> list[ast.stmt]:
    if missing := set(names) - {name for node in body for name in _names(node)}:
        raise LookupError(f"{owner} does not define {', '.join(sorted(missing))}")
    return [node for node in body if set(names) & set(_names(node))]


def _first_line(node: ast.stmt, lines: list[str]) -> int:
    start = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) - 1
    while start and lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return start


def _join(chosen: list[ast.stmt], body: list[ast.stmt], lines: list[str]) -> str:
    """Neighbours keep what stands between them in the file; others are parted by a blank line."""
    kept: list[str] = []
    for before, node in zip([None, *body], body):
        if node not in chosen:
            continue
        if before is not None and before in chosen:
            kept += lines[before.end_lineno : node.end_lineno]
        else:
            kept += ["", *lines[_first_line(node, lines) : node.end_lineno]]
    return "\n".join(kept[1:])

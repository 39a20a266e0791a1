"""The cell magics: %%live, %%answer, %%compare and %%pytorch."""

from __future__ import annotations

import ast
import re
import sys

from IPython import get_ipython
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

from edugrad._install import install
from edugrad.course import answers, cells, definitions, display
from edugrad.course.compare import compare, pytorch
from edugrad.course.snippets import describe


def register(shell: InteractiveShell) -> None:
    shell.register_magic_function(live, "line_cell")
    shell.register_magic_function(answer, "cell")
    shell.register_magic_function(_compare, "cell", "compare")
    shell.register_magic_function(_pytorch, "cell", "pytorch")
    if _allow_comments not in shell.input_transformers_cleanup:
        shell.input_transformers_cleanup.append(_allow_comments)


def live(line: str, cell: str | None = None) -> None:
    """`%%live MODULE` makes the cell's definitions those of the running package.

    `%live MODULE NAME...` replaces its own cell with a live cell that holds the package's text.
    """
    module, *names = line.split() or [""]
    if module.partition(".")[0] != "edugrad":
        raise UsageError("Name a module of the package, as in `%%live edugrad.layout`.")
    if cell is None:
        _fetch(module, names)
        return

    shown = _names_by_eye(cell)
    try:
        original = _is_original(module, cell)
        install(module, cell, edited=not original)
    except Exception as error:
        where = f" (line {error.lineno + 1})" if isinstance(error, SyntaxError) and error.lineno else ""
        raise UsageError(
            f"{describe(error)}{where}. Nothing was changed.\n"
            f"To get the package's text back, run this in a cell: %live {module} {' '.join(shown)}"
        ) from None

    tops = [node.name for node in ast.parse(cell).body if isinstance(node, (ast.FunctionDef, ast.ClassDef))]
    get_ipython().push({name: getattr(sys.modules[module], name) for name in tops})
    if original:
        text = f"Live: {module} now runs this cell's code. Edit it, and edugrad changes."
    else:
        text = f"Live: {module} now runs your edited code. `course.reset()` puts the package's own back."
    display.show(display.Panel(text, display.aside(text)))


def answer(line: str, cell: str) -> None:
    """`%%answer NAME` grades the cell as your answer to that exercise, and saves it."""
    try:
        display.show(answers.submit(line.strip(), cell))
    except LookupError as error:
        raise UsageError(str(error)) from None


def _compare(line: str, cell: str) -> None:
    """`%%compare` runs the cell twice: with `torch` meaning real PyTorch, and then meaning edugrad."""
    display.show(compare(cell))


def _pytorch(line: str, cell: str) -> None:
    """`%%pytorch` runs the cell on real PyTorch alone."""
    display.show(pytorch(cell))


def _fetch(module: str, names: list[str]) -> None:
    if not names:
        raise UsageError(f"Name the definitions to fetch: %live {module} NAME...")
    try:
        text = definitions.package_text(module, names)
    except (LookupError, ImportError) as error:
        raise UsageError(str(error)) from None
    get_ipython().set_next_input(f"%%live {module}\n{text}", replace=True)


def _is_original(module: str, cell: str) -> bool:
    try:
        return definitions.same_code(cell, definitions.package_text(module, definitions.names_in(cell)))
    except LookupError:
        return False


def _names_by_eye(cell: str) -> list[str]:
    """The functions and methods in a cell that may not parse."""
    names, cls = [], ""
    for indent, keyword, name in re.findall(r"^(|    )(def|class) +(\w+)", cell, re.MULTILINE):
        if not indent:
            cls = name if keyword == "class" else ""
            names.append(name)
        elif cls:
            names = [*(other for other in names if other != cls), f"{cls}.{name}"]
    return names


def _allow_comments(lines: list[str]) -> list[str]:
    """IPython wants a cell magic alone on the first line. Learners write their name above it."""
    cell = cells.parse("".join(lines))
    if cell.magic not in ("answer", "live", "compare", "pytorch"):
        return lines
    return [f"%%{cell.magic} {' '.join(cell.arguments)}\n", *(cell.body or "\n").splitlines(keepends=True)]

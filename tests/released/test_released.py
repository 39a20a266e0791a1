"""What a release offered keeps working: its names, its live cells, edited or not, and its solutions.

Each JSON file here is one release, written by tools/release_snapshot.py. None is ever changed or removed.
"""

import ast
import builtins
import dis
import functools
import importlib
import inspect
import json
import os
import re
import sys
from pathlib import Path

import authoring
import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from nbclient import NotebookClient
from release_snapshot import parameters

from edugrad import course
from edugrad.course import exercises
from tests.helpers.forks import grade
from tests.released import workout

RELEASES = {path.stem: json.loads(path.read_bytes()) for path in sorted(Path(__file__).parent.glob("*.json"))}


def each(part):
    """A test for every key and value in that part of every release."""
    items = {
        f"{commit}-{key}": (key, value)
        for commit, release in RELEASES.items()
        for key, value in release[part].items()
    }
    return pytest.mark.parametrize(("key", "value"), items.values(), ids=items)


def is_live(cell):
    return cell.startswith("%%live")


def edited(cell):
    """A learner's edit that changes no result."""
    return f"{cell}\n\npass"


LIVE_CELLS = {
    f"{commit}-{chapter[:2]}-{number}-{cell.split()[1]}": cell
    for commit, release in RELEASES.items()
    for chapter, cells in release["chapters"].items()
    for number, cell in enumerate(cells)
    if is_live(cell)
}
each_live_cell = pytest.mark.parametrize("cell", LIVE_CELLS.values(), ids=LIVE_CELLS)


@pytest.fixture(scope="module")
def shell():
    shell = InteractiveShell.instance()
    course.load_ipython_extension(shell)
    yield shell
    InteractiveShell.clear_instance()


@pytest.fixture(scope="module")
def expected():
    return pytest.approx(workout.results(), rel=1e-4, abs=1e-6)


def accepts(now, released):
    """Whether every call that fitted the released parameters means the same with today's."""
    released = re.split(r", (?![^(]*\))", released) if released else []
    now = [
        name if (name := word.partition("=")[0]) in released else word for word in now
    ]  # it gained a default
    by_position = next((n for n, word in enumerate(released) if word.startswith("*")), len(released))
    kept = now[:by_position] == released[:by_position] and set(released) - {"*"} <= set(now)
    return kept and all("=" in word or word.startswith("*") for word in set(now) - set(released))


def test_a_changed_signature_is_noticed():
    released = "a, b=(1, 2), *, c=1"
    assert accepts(["a", "b=(1, 2)", "new=0", "*", "c=1"], released)
    assert accepts(["a=0", "b=(1, 2)", "*", "c=1"], released)
    assert accepts(["a", "b=(1, 2)", "c=1"], released)
    assert not accepts(["a", "*", "b=(1, 2)", "c=1"], released)
    assert not accepts(["a", "b", "*", "c=1"], released)
    assert not accepts(["a", "new=0", "b=(1, 2)", "*", "c=1"], released)
    assert not accepts(["a", "b=(1, 2)", "*", "c=2"], released)
    assert not accepts(["a", "b=(1, 2)", "*", "c=1", "new"], released)


@each("names")
def test_names_and_their_parameters(key, value):
    module = importlib.import_module(key)
    assert functools.reduce(getattr, key.split(".")[1:], sys.modules["edugrad"]) is module
    for name, released in value.items():
        found = functools.reduce(getattr, name.split("."), module)
        if released is not None:
            # Of a wrapper such as `square_`, the release recorded its own parameters, not those it passes on.
            follow_wrapped = not released.endswith("*args, **kwargs")
            assert accepts(parameters(found, follow_wrapped), released), name


@pytest.mark.parametrize("name", sorted({name for r in RELEASES.values() for name in r["taught_modules"]}))
def test_a_taught_module_is_the_one_that_runs(name):
    """Through a module that only re-exported the names, a learner's edit would change nothing."""
    module = importlib.import_module(name)
    assert any(getattr(value, "__module__", None) == module.__name__ for value in vars(module).values())


@each_live_cell
def test_a_live_cell_runs_or_says_that_it_is_stale(cell, shell, expected, capsys):
    shell.run_cell(cell).raise_error()
    assert re.search("now runs this cell's code|is stale", capsys.readouterr().out)
    defined = [node.name for node in ast.parse(cell.partition("\n")[2]).body if hasattr(node, "name")]
    assert [name for name in defined if name not in shell.user_ns] == []
    assert workout.results() == expected


@each_live_cell
def test_an_edited_live_cell_installs_and_works(cell, shell, expected, capsys):
    shell.run_cell(edited(cell)).raise_error()
    assert "now runs your edited code" in capsys.readouterr().out
    assert missing_names(cell) == []
    assert workout.results() == expected


def missing_names(cell):
    """The globals, and the attributes of modules, that any branch of the cell would fail to find."""
    module, text = cell.split()[1], "from __future__ import annotations\n" + cell.partition("\n")[2]
    known = vars(builtins) | vars(importlib.import_module(module))
    missing, codes = [], [compile(text, module, "exec")]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        used = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
        missing += [name for name in used if name not in known]
    local = {name for code in codes for name in code.co_varnames}
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Attribute(value=ast.Name(id=name), attr=attribute) if name not in local:
                if inspect.ismodule(known.get(name)) and not hasattr(known[name], attribute):
                    missing.append(f"{name}.{attribute}")
    return missing


@pytest.mark.parametrize("commit", RELEASES)
def test_every_live_cell_edited_at_once(commit, shell, expected):
    for name, cell in LIVE_CELLS.items():
        if name.startswith(commit):
            shell.run_cell(edited(cell)).raise_error()
    assert workout.results() == expected


@each("solutions")
def test_a_solution_still_passes(key, value):
    verdict = grade(exercises.find(key), value)
    assert verdict.passed, str(verdict)


@pytest.mark.slow
@each("chapters")
def test_a_chapter_runs_with_every_live_cell_edited(key, value):
    cells = [nbformat.v4.new_code_cell(edited(cell) if is_live(cell) else cell) for cell in value]
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, timeout=600).execute(cwd=authoring.ROOT / "notebooks", env=os.environ)
    for cell in filter(lambda cell: is_live(cell.source), notebook.cells):
        assert "now runs your edited code" in cell.outputs[0].data["text/plain"]

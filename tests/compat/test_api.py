"""The names that edugrad offers, their arguments and import paths, and what is said of the rest."""

import ast
import functools
import importlib
import inspect
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import pytorch_names
import torch

import edugrad
from edugrad.compat.pytorch_names import NAMES

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

ROOT = Path(__file__).parents[2]
PREFIXES = {"edugrad": [""], "operators": ["", "Tensor."]}
LISTED = [
    prefix + name
    for file in ("api.toml", "api_wider.toml")
    for place, names in tomllib.loads(Path(__file__).with_name(file).read_text()).items()
    for name in names.split()
    for prefix in PREFIXES.get(place, [f"{place}."])
]
# These are torchvision's, so torch has nothing to compare them with.
VISION = [path for path in LISTED if path.startswith("vision.")]
OFFERED = [path for path in dict.fromkeys(LISTED) if path not in VISION]


def find(library, path):
    return functools.reduce(getattr, filter(None, path.split(".")), library)


def named_parameters(function):
    parameters = list(inspect.signature(function).parameters.values())
    return {
        each.name: each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


def written_in_python(path):
    theirs = find(torch, path)
    return inspect.isfunction(theirs.__init__ if inspect.isclass(theirs) else theirs)


def test_every_name_is_offered():
    assert len(OFFERED) > 600
    for path in OFFERED:
        assert callable(find(edugrad, path)) == callable(find(torch, path)), path
    importlib.import_module("edugrad.vision")
    assert len(VISION) > 20
    assert [path for path in VISION if not callable(find(edugrad, path))] == []


@pytest.mark.parametrize("path", [path for path in OFFERED if written_in_python(path)])
def test_arguments_and_defaults_are_pytorchs(path):
    ours, theirs = (named_parameters(find(library, path)) for library in (edugrad, torch))
    # `out` is taken by a wrapper, and `orig_func` by `__new__`.
    wanted = {
        name for name in theirs if name not in ("self", "out", "orig_func") and not name.startswith("_")
    }
    assert wanted - ours.keys() == set()
    for name in wanted:
        default = theirs[name].default
        if isinstance(default, int | float | str | tuple):
            assert ours[name].default == default, name
    by_position = [
        [name for name, each in side.items() if each.kind is each.POSITIONAL_OR_KEYWORD and name in wanted]
        for side in (ours, theirs)
    ]
    assert all(a == b for a, b in zip(*by_position))


def test_a_name_can_be_imported_from_where_pytorch_defines_it():
    for path in OFFERED:
        theirs = find(torch, path)
        home = getattr(theirs, "__module__", None) or ""
        if callable(theirs) and re.match(r"torch\.(nn|optim|utils|autograd|distributed)\.", home):
            module = importlib.import_module(home.replace("torch", "edugrad", 1))
            assert getattr(module, path.rpartition(".")[2]) is find(edugrad, path), path


def test_the_list_of_pytorchs_names_is_current():
    command = [sys.executable, "-W", "ignore", "-c", "import pytorch_names as n; print(n.text(), end='')"]
    fresh = subprocess.run(command, cwd=ROOT / "tools", capture_output=True, text=True, check=True).stdout
    assert pytorch_names.TARGET.read_text() == fresh, "run tools/pytorch_names.py"


INSTANCES = {
    "Tensor": lambda: edugrad.ones(2),
    "Generator": edugrad.Generator,
    "dtype": lambda: edugrad.float32,
    "nn.Module": edugrad.nn.ReLU,
    "optim.Optimizer": lambda: edugrad.optim.SGD([edugrad.ones(1, requires_grad=True)]),
}


@pytest.mark.parametrize("place", NAMES)
def test_a_missing_name_says_that_it_is_left_out(place):
    owner = INSTANCES[place]() if place in INSTANCES else find(edugrad, place)
    missing = set(NAMES[place].split()).difference(dir(owner))
    assert missing
    for name in missing:
        with pytest.raises(AttributeError, match=f"'{name}'.*edugrad leaves it out"):
            getattr(owner, name)
    with pytest.raises(AttributeError, match="'a_slip'$"):
        _ = owner.a_slip


def test_a_left_out_name_is_still_free_for_the_user():
    x, layer = edugrad.ones(2), edugrad.nn.Identity()
    x.name, layer.ipu = "mine", edugrad.nn.ReLU()
    assert (x.name, type(layer.ipu)) == ("mine", edugrad.nn.ReLU)
    assert "name" in dir(x)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: edugrad.mm(x, x, out_dtype=edugrad.float64),
        lambda x: edugrad.zeros(2, names=("a",)),
        lambda x: edugrad.autograd.gradcheck(edugrad.sin, x, check_forward_ad=True),
        lambda x: x.to_sparse(dense_dim=1),
    ],
)
def test_an_unsupported_argument_is_refused(call):
    with pytest.raises(NotImplementedError, match="leaves"):
        call(edugrad.ones(2))


def test_the_default_of_an_unsupported_argument_is_accepted():
    x = edugrad.ones(2, dtype=edugrad.float64, requires_grad=True)
    assert edugrad.autograd.gradcheck(edugrad.sin, x, nondet_tol=0, check_backward_ad=True)
    assert edugrad.add(x, x, out=None).tolist() == [2, 2]


def test_the_docs_list_every_refused_argument():
    refused = {
        keyword.arg
        for file in (ROOT / "edugrad").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("refuse_unsupported", "leaves_out")
        for keyword in node.keywords
    }
    listed = set(
        re.findall(r"`(\w+)", (ROOT / "docs/differences.md").read_text().partition("## Left out")[2])
    )
    assert len(refused) > 30
    assert refused - listed - {None} == set()

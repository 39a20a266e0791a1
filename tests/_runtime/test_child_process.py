"""A class or function that comes back from a worker or a rank is the parent's own."""

import multiprocessing

import pytest

from edugrad._runtime import scopes

CELL = """
import collections, dataclasses, enum
from torch.utils.data import DataLoader

SCALE = 1
Index = collections.namedtuple("Index", "row")

class Colour(enum.Enum):
    RED = 1

@dataclasses.dataclass
class Batch:
    value: int
    def total(self):
        return self.value * SCALE

class Broken(Exception):
    def total(self):
        return SCALE

class Echo:
    def __getitem__(self, index):
        return index

def scaled(value):
    return value * SCALE

def adder(offset):
    return lambda: SCALE + offset

held = adder(1)

def work(index=None):
    if index == "fail":
        raise Broken("no")
    class Local(Batch):
        def total(self):
            return super().total() + SCALE
    return [Batch, scaled, held, Colour.RED], [Batch(3).total, adder(2), Local(4).total], index
"""


def from_worker(cell, argument, method):
    options = {"num_workers": 1, "multiprocessing_context": method, "collate_fn": cell["work"]}
    return next(iter(cell["DataLoader"](cell["Echo"](), None, sampler=[argument], **options)))


def from_rank(cell, argument, method):
    return cell["torch"].distributed.launch(cell["work"], 1, argument)[0]


@pytest.mark.parametrize(
    ("ask", "method"), [(from_worker, "fork"), (from_worker, "spawn"), (from_rank, None)]
)
def test_what_comes_back_sees_the_parents_globals_as_they_change(ask, method):
    if method not in (None, *multiprocessing.get_all_start_methods()):
        pytest.skip("this system cannot fork")
    cell = scopes.namespace("edugrad")
    exec(CELL, cell)
    members = [dict(vars(cell[name])) for name in ("Batch", "Broken", "Index")]
    own, callables, index = ask(cell, cell["Index"](0), method)
    with pytest.raises(cell["Broken"]) as caught:
        ask(cell, "fail", method)
    cell["SCALE"] = 100
    expected = [cell["Batch"], cell["scaled"], cell["held"], cell["Colour"].RED, cell["Index"]]
    assert list(map(id, [*own, type(index)])) == list(map(id, expected))
    assert [each() for each in (*callables, caught.value.total)] == [300, 102, 500, 100]
    for name, before in zip(("Batch", "Broken", "Index"), members):
        assert before.items() <= vars(cell[name]).items()

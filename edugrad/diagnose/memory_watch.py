"""Runs a step, and notes each storage that its operators meet, and what that storage is for."""

from __future__ import annotations

import gc
import re
import traceback
import weakref
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import compress
from typing import Any, NamedTuple

from edugrad.diagnose import places
from edugrad.diagnose.storages import ACTIVATIONS, GRADIENTS, REST, STATE, WEIGHTS, Ledger, Storage
from edugrad.viz.readers.full_api import FullApi, Operation
from edugrad.viz.readers.library import loaded_readers, tensors_in
from edugrad.viz.readers.protocol import Node, Tensor

OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|not enough memory", re.IGNORECASE)


class Tick(NamedTuple):
    """One operator, at one time of the ledger."""

    operator: str = ""
    in_backward: bool = False
    is_recorded: bool = False  # in a backward pass, that means a checkpoint is running its block again
    read: tuple[Storage, ...] = ()
    written: tuple[Storage, ...] = ()


class Graph(NamedTuple):
    """The history of a live tensor, less any part that an earlier one shares."""

    result: list[Storage]
    nodes: int
    saved: list[Storage]
    weights: list[Storage]


class Failure(NamedTuple):
    message: str
    place: places.Place


class Run(NamedTuple):
    """It holds numbers and text, and nothing of the program's."""

    storages: list[Storage]
    ticks: list[Tick]
    graphs_before: list[Graph]
    graphs_after: list[Graph]
    failure: Failure | None


def watch(step: Callable[[], object]) -> Run:
    gc.collect()  # or garbage would pass for memory that the program holds
    ledger, ticks, failure = Ledger(), [Tick()], None
    watchers = [Watcher(reader, ledger, ticks) for reader in loaded_readers()]
    try:
        before = _take_stock(watchers)
        try:
            with ExitStack() as watching:
                for each in watchers:
                    watching.enter_context(each.reader.watching_passes(each.operator_ran, each.note_grads))
                step()
        except (MemoryError, RuntimeError) as error:
            if not (isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error))):
                raise
            *_, (innermost, _) = traceback.walk_tb(error.__traceback__)
            failure = Failure(str(error).partition("\n")[0] or "MemoryError", places.here(innermost))
            del innermost
            after = _take_last_stock(watchers, ledger, ticks)  # while the traceback holds the step's tensors
        else:
            after = _take_last_stock(watchers, ledger, ticks)
    finally:
        ledger.close()
    return Run([each for each in ledger.storages if each.nbytes], ticks, before, after, failure)


def _take_last_stock(watchers: list[Watcher], ledger: Ledger, ticks: list[Tick]) -> list[Graph]:
    ledger.time += 1
    ticks.append(Tick())
    graphs = _take_stock(watchers)
    ledger.close()
    return graphs


def _take_stock(watchers: list[Watcher]) -> list[Graph]:
    """Python's collector knows every live tensor, module and optimizer, so nobody has to name them."""
    packages = [watcher.reader.package for watcher in watchers]
    classes = [(each.Tensor, each.nn.Module, each.optim.Optimizer) for each in packages]
    found, graphs = _instances([cls for three in classes for cls in three]), []
    for watcher, three in zip(watchers, classes):
        tensors, modules, optimizers = ([each for each in found if isinstance(each, cls)] for cls in three)
        with watcher.reader.unwatched():
            graphs += watcher.note_tensors(tensors)
            watcher.note_owners(modules, optimizers)
    return graphs


def _instances(classes: list[type]) -> list[Any]:
    """It goes by `type`, since `isinstance` would wake every lazy proxy in the program."""
    for cls in classes:  # the list grows, until it has every subclass
        classes += type.__subclasses__(cls)
    everything = gc.get_objects()
    return list(compress(everything, map(set(classes).__contains__, map(type, everything))))


class Watcher:
    """Fills in the ledger for one library."""

    def __init__(self, reader: FullApi, ledger: Ledger, ticks: list[Tick]) -> None:
        self.reader, self.ledger, self.ticks = reader, ledger, ticks
        self.weights: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        self.nodes_read: set[int] = set()  # by their numbers

    def storages(self, tensors: Iterable[Tensor], kind: str = REST) -> list[Storage]:
        found = [self.ledger.enter(each) for tensor in tensors for each in self.reader.allocations(tensor)]
        for storage in found if kind != REST else ():
            storage.mark(kind)
        return found

    def operator_ran(self, operation: Operation, in_backward: bool) -> None:
        self.ledger.time += 1
        inputs = [each for each in operation.inputs if isinstance(each, self.reader.package.Tensor)]
        read, results = self.storages(inputs), self.storages(operation.outputs)
        is_recorded = operation.grad_enabled and any(each.requires_grad for each in inputs)
        written = () if operation.is_view else tuple(results)
        self.ticks.append(Tick(operation.name, in_backward, is_recorded, tuple(read), written))
        for storage in (*read, *results):
            storage.is_used = True
            if storage.made == self.ledger.time:
                storage.place = places.here()
        for storage in written:
            if storage.made == self.ledger.time and not operation.outputs[0].is_sparse:
                storage.operator, storage.shape = operation.name, _shape(operation.outputs[0])
        if is_recorded and not operation.is_view:
            for tensor in inputs:
                self.read_graph(tensor, self.nodes_read)

    def read_graph(self, tensor: Tensor, nodes_read: set[int]) -> Graph:
        """Mark what the nodes behind a tensor have saved, going back as far as those already read."""
        reader, saved, weights, count = self.reader, [], [], len(nodes_read)
        # A view's node saves nothing, and asking for it can change it.
        pending: list[Node] = [reader.made_by(tensor if tensor._base is None else tensor._base)[0]]
        while pending:
            if (node := pending.pop()) is None:
                continue
            if (leaf := reader.leaf(node)) is not None:
                weights += self.storages([leaf])
            elif reader.number(node) not in nodes_read:
                nodes_read.add(reader.number(node))
                saved += self.storages(reader.saved_tensors(node))
                pending += [each for each, _ in node.next_functions]
        for storage in saved:
            if storage.made:  # an older one, such as a data set, would be there without the graph
                storage.mark(ACTIVATIONS)
        return Graph(self.storages([tensor]), len(nodes_read) - count, saved, weights)

    def note_tensors(self, tensors: list[Tensor]) -> list[Graph]:
        graphs: list[Graph] = []
        nodes_read: set[int] = set()
        for tensor in tensors:
            if self.storages([tensor]) and tensor.requires_grad:
                graphs.append(self.read_graph(tensor, nodes_read))
                if tensor._base is None and tensor.is_leaf and not self.ledger.time:
                    self.weights[id(tensor)] = tensor
        return [graph for graph in graphs if graph.nodes]

    def note_owners(self, modules: list[Any], optimizers: list[Any]) -> None:
        """If the step uses one weight, those of the same model and optimizer count too, with their state."""
        for module in modules:
            if "_modules" in vars(module):  # or its __init__ has failed
                self.note_family(list(module.parameters()), list(module.buffers()))
        for optimizer in optimizers:
            groups = vars(optimizer).get("param_groups", ())
            weights = self.note_family([each for group in groups for each in group["params"]], [])
            for storage in self.storages(tensors_in(vars(optimizer).get("state")), STATE):
                storage.owners.update(weights[:1])
        self.note_grads()

    def note_family(self, parameters: list[Tensor], buffers: list[Tensor]) -> list[Storage]:
        self.weights.update({id(each): each for each in parameters})
        weights = self.storages(parameters)
        for storage in [*weights, *self.storages(buffers)] if weights else ():
            storage.owners.add(weights[0])
        for storage in weights[:1]:
            storage.owners.update(weights)
        return weights

    def note_grads(self) -> None:
        with self.reader.unwatched():
            for tensor in list(self.weights.values()):
                weights = self.storages([tensor], WEIGHTS)
                if weights and (grad := self.reader.grad(tensor)) is not None:
                    for storage in self.storages([grad], GRADIENTS):
                        storage.owners.update(weights)


def _shape(tensor: Tensor) -> tuple[int, ...]:
    return () if getattr(tensor, "is_nested", False) else tuple(tensor.shape)

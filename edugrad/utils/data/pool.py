"""Starting, watching and stopping worker processes. Each is joined to this process by one pipe."""

from __future__ import annotations

import contextlib
import functools
import multiprocessing
import os
import pickle
import signal
import subprocess
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Self

from edugrad._runtime import pipe_files
from edugrad._runtime.child_process import Link
from edugrad.errors import advice
from edugrad.utils.data import start_methods
from edugrad.utils.data.worker import FINISH_SECONDS, WorkerInfo, serve

_WATCH_SECONDS = 0.2
_START_SECONDS = 30
_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


class SharedIndices(Iterator[Any]):
    """The current epoch's lists of indices, for every iterator that uses one pool."""

    def restart(self, indices: Iterator[Any]) -> Self:
        self.current = indices
        return self

    def __next__(self) -> Any:
        return next(self.current)


class Pool:
    """The processes end when this is stopped or dropped, and also if this process dies."""

    def __init__(self, loader: Any, base_seed: int) -> None:
        self.timeout = loader.timeout
        self.processes: list[Any] = []
        self.pipes: list[Any] = []
        self.indices = SharedIndices()
        self.turns: deque[int] = deque()
        self.started: set[int] = set()
        self.stop = weakref.finalize(self, _stop, self.processes, self.pipes)
        _pools.add(self)
        count, forks = loader.num_workers, start_methods.forks(loader.multiprocessing_context)
        info = WorkerInfo(0, count, base_seed, loader.dataset)
        job = functools.partial(tuple, (info, loader._fetcher_for, loader.worker_init_fn))
        self.links = Link.for_forks(count) if forks else [Link(is_parent=True) for _ in range(count)]
        with self._stopping_on_error():
            for worker in range(count):
                ours, theirs = multiprocessing.Pipe()
                self.pipes.append(ours)
                with theirs:
                    if forks:
                        work = functools.partial(serve, worker, theirs, self.links[worker], job)
                        self.processes.append(start_methods.Forked(work))
                    else:
                        self.processes.append(start_methods.spawned(worker, theirs.fileno()))
            if not forks:  # only now, so that the new Pythons start side by side
                for worker in range(count):
                    self._send_job(worker, job)

    @property
    def running(self) -> bool:
        return self.stop.alive

    def _send_job(self, worker: int, job: Callable[[], Any]) -> None:
        file = pipe_files.Writer(functools.partial(self._send_bytes, worker))
        try:
            self.links[worker].pack(job, file)
        except (pickle.PicklingError, TypeError) as error:
            error.add_note(
                advice("Spawned workers get a pickled data set: open files in __getitem__.", 13).strip()
            )
            raise
        file.close()

    def begin_epoch(self) -> deque[int]:
        """Discard what an unfinished epoch left. Returns the queue of the workers that owe a batch."""
        while self.turns:
            self.receive(self.turns.popleft())
        for worker in range(len(self.pipes)):
            self._send_bytes(worker, b"")
        return self.turns

    def send(self, worker: int, indices: Any) -> None:
        self._send_bytes(worker, self.links[worker].dumps(indices, compact=True))

    def _send_bytes(self, worker: int, content: bytes) -> None:
        with self._stopping_on_error():
            try:
                self.pipes[worker].send_bytes(content)
            except OSError:
                raise self._death(worker) from None

    def receive(self, worker: int) -> tuple[str, Any]:
        """Wait for one worker, and meanwhile watch them all: a dead one never answers."""
        if not self.running:
            raise RuntimeError(
                "This iterator's DataLoader workers have been stopped: call iter(loader) again"
            )
        if worker not in self.started:  # starting a Python does not count against the timeout
            self.started.add(worker)
            self._receive(worker, self.timeout and self.timeout + _START_SECONDS)
        return self._receive(worker, self.timeout)

    def _receive(self, worker: int, timeout: float) -> tuple[str, Any]:
        deadline = time.monotonic() + (timeout or float("inf"))
        with self._stopping_on_error():
            while True:
                for other, process in enumerate(self.processes):
                    if process.poll() is not None:
                        raise self._death(other)
                try:
                    if self.pipes[worker].poll(max(0, min(_WATCH_SECONDS, deadline - time.monotonic()))):
                        content = self.pipes[worker].recv_bytes()
                        break
                except (EOFError, OSError):
                    raise self._death(worker) from None
                if time.monotonic() >= deadline:
                    raise RuntimeError(
                        f"DataLoader timed out after {self.timeout} seconds, waiting for worker {worker}"
                    )
            return self.links[worker].loads(content)

    def _death(self, worker: int) -> RuntimeError:
        process = self.processes[worker]
        code = process.wait()
        how = f"is killed by signal: {signal.strsignal(-code)}" if code < 0 else f"had exit code {code}"
        return RuntimeError(
            f"DataLoader worker (pid(s) {process.pid}) exited unexpectedly: worker {worker} {how}."
            + advice("Running out of memory is the usual cause; num_workers=0 shows any other.", 13)
        )

    @contextlib.contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        """After an interrupt or a failure, a pipe may hold half a message."""
        try:
            yield
        except BaseException:
            for process in self.processes:
                process.kill()
            self.stop()
            raise


def _stop(processes: list[Any], pipes: list[Any]) -> None:
    """A worker may finish its batch: killed while it held a shared lock, it would leave that locked."""
    for pipe in pipes:
        pipe.close()
    deadline = time.monotonic() + FINISH_SECONDS
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            for process in processes:
                process.wait(max(0, deadline - time.monotonic()))
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _disown_pools() -> None:
    """A forked child must not stop its parent's workers, nor keep their pipes open after the parent dies."""
    for pool in _pools:
        pool.stop.detach()
        pool.processes.clear()
        for pipe in pool.pipes:
            pipe.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_pools)

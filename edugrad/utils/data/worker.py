"""What runs inside a worker process."""

from __future__ import annotations

import contextlib
import io
import os
import queue
import random
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from edugrad.random import manual_seed

if TYPE_CHECKING:
    from edugrad._runtime.child_process import Link

FINISH_SECONDS = 2  # for the batch in hand, once the main process wants no more


@dataclass(frozen=True)
class WorkerInfo:
    """What `get_worker_info` gives: a worker's `id`, `num_workers`, `seed` and own copy of the `dataset`."""

    id: int
    num_workers: int
    seed: int
    dataset: Any  # this worker's own copy


_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """In a DataLoader's worker, its `id`, `num_workers`, `seed` and `dataset`. In the main process, None."""
    return _info


@dataclass(frozen=True)
class Failure:
    """An exception in a form that can cross to the main process."""

    kind: type[BaseException]
    text: str

    def rebuild(self) -> BaseException:
        try:
            return self.kind(_Verbatim(self.text))
        except Exception:  # its constructor wants other arguments
            return RuntimeError(self.text)


class _Verbatim(str):
    def __repr__(self) -> str:
        return str(self)  # or a KeyError would show the traceback on one line


def failure(error: BaseException, worker_id: int) -> Failure:
    """An exception and its traceback, packed so that the main process can raise it again."""
    heading = f"Caught {type(error).__name__} in DataLoader worker process {worker_id}."
    return Failure(type(error), f"{heading}\nOriginal {''.join(traceback.format_exception(error))}")


def start_worker(info: WorkerInfo, init_fn: Callable[[int], object] | None) -> None:
    """Give each worker random numbers of its own. Otherwise all would draw the same ones."""
    global _info
    _info = info
    manual_seed(info.seed)
    random.seed(info.seed)
    seed_numpy(info)
    if init_fn is not None:
        init_fn(info.id)


def seed_numpy(info: WorkerInfo) -> None:
    """NumPy's global stream takes 32-bit words, which are mixed as PyTorch mixes them."""
    base_seed = info.seed - info.id
    words = [info.id, base_seed % 2**32, base_seed // 2**32, 0]
    np.random.seed(np.random.SeedSequence(words).generate_state(4))  # noqa: NPY002


def answer(fetcher: Any, indices: Any, worker_id: int) -> tuple[str, Any]:
    """A worker's whole job: the same `fetch` that runs without workers."""
    try:
        return "batch", fetcher.fetch(indices)
    except StopIteration:
        if hasattr(fetcher, "stream"):
            return "end of stream", None
        return "error", failure(RuntimeError(f"the data set raised StopIteration for {indices}"), worker_id)
    except Exception as error:
        return "error", failure(error, worker_id)


def main(worker_id: int, handle: int) -> None:
    """Where a spawned worker begins. It has nothing of the main process's, so its job comes down the pipe."""
    from multiprocessing import connection as pipes

    from edugrad._runtime import child_process, pipe_files

    pipe = getattr(pipes, "PipeConnection", pipes.Connection)(handle)  # the first is Windows's
    link = child_process.Link(is_parent=False)

    def job() -> Any:
        with io.BufferedReader(pipe_files.Reader(pipe.recv_bytes)) as file:
            return link.unpack(file)()

    serve(worker_id, pipe, link, job)


def serve(worker_id: int, pipe: Any, link: Link, job: Callable[[], Any]) -> None:
    """Answer each list of indices, until the main process closes the pipe."""
    link.is_parent = False  # a forked worker has a clone of the parent's end
    fetcher, broken = None, None
    try:
        info, fetcher_for, init_fn = job()
    except Exception as error:
        broken = failure(error, worker_id)
    mail = _Mail(pipe)
    try:
        if broken is None:
            info = WorkerInfo(worker_id, info.num_workers, info.seed + worker_id, info.dataset)
            _seed_real_torch(info.seed)
            start_worker(info, init_fn)
    except Exception as error:
        broken = failure(error, worker_id)
    mail.outbox.put(link.dumps(("started", None)))
    while (message := mail.inbox.get()) is not None and not mail.closed:
        if not message:  # a new epoch
            fetcher = None
            continue
        try:
            indices = link.loads(message)
            if broken is None and fetcher is None:
                fetcher = fetcher_for(info.dataset)
            reply = ("error", broken) if broken else answer(fetcher, indices, worker_id)
            content = link.dumps(reply, compact=True)
        except Exception as error:  # such as a batch that cannot be pickled
            content = link.dumps(("error", failure(error, worker_id)))
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        mail.outbox.put(content)


def _seed_real_torch(seed: int) -> None:
    """A data set may use PyTorch's own transforms, and forked workers would all draw alike."""
    from edugrad.utils.data.start_methods import real_torch

    if torch := real_torch():
        torch.default_generator.manual_seed(seed)


class _Mail:
    """Two threads serve the pipe, so that fetching never waits for the main process to read."""

    def __init__(self, pipe: Any) -> None:
        self.inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.closed = False
        for source, sink in ((pipe.recv_bytes, self.inbox.put), (self.outbox.get, pipe.send_bytes)):
            threading.Thread(target=self._relay, args=(source, sink), daemon=True).start()

    def _relay(self, source: Callable[[], bytes], sink: Callable[[bytes], None]) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                sink(source())
        self.closed = True  # the main process has closed the pipe, or died
        self.inbox.put(None)
        time.sleep(FINISH_SECONDS)
        os._exit(0)

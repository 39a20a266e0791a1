"""Run a learner's code in a subprocess, so that a loop or a crash costs no kernel. This is no sandbox."""

from __future__ import annotations

import collections
import contextlib
import faulthandler
import gc
import itertools
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil

from edugrad._runtime.debugger import undebugged
from edugrad.course.grading import forks, log

TASK = "task.pickle"
START_SECONDS = 60  # for imports and the reference; the task's own limit starts with the first case
MAX_MEMORY = 2 * 2**30

Places = Sequence[tuple[str, int | None, str | None]]  # files, line numbers and texts, outermost first
Process = subprocess.Popen[bytes] | forks.Fork

_idle_servers: dict[str, list[subprocess.Popen[bytes]]] | None = None  # by module, within `many_runs`


def run(
    module: str, task: object, seconds: float, stop: threading.Event | None = None
) -> tuple[log.Progress | None, str]:
    """Give `task` to `python -m module`. The result is its log, and why it ended if it did not finish.

    The log is None if the code destroyed it. Another thread may set `stop`, which ends the process at once.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, TASK).write_bytes(pickle.dumps((task, seconds)))
        news = Path(folder, log.FILE)
        news.touch()
        with _started(module, folder) as process:
            try:
                try:
                    reason = _watch(process, news, seconds, stop or threading.Event())
                finally:
                    _end(process)
                return log.read(news), reason
            except (OSError, ValueError, TypeError, AttributeError):
                return None, "removed or overwrote the files of its check."


@contextlib.contextmanager
def many_runs() -> Iterator[None]:
    """Within this block, the imports are done once for many runs, where the system allows."""
    global _idle_servers
    servers = _idle_servers = collections.defaultdict(list) if forks.ARE_SAFE else None
    try:
        yield
    finally:
        _idle_servers = None
        for server in itertools.chain(*(servers or {}).values()):
            server.communicate()  # it ends with its input


def take_task() -> Any:
    """The first thing that the subprocess does."""
    gc.freeze()  # what is imported stays to the end, and collecting it there would keep the learner waiting
    task, seconds = pickle.loads(Path(TASK).read_bytes())
    # If the kernel dies, nobody is left to stop an endless loop.
    faulthandler.dump_traceback_later(START_SECONDS + seconds, exit=True)
    sys.breakpointhook = lambda *args, **kwargs: None  # nobody is here to type; `course.debug` stops at it
    return task


def note_running_lines(learners_line: Callable[[Places], str]) -> None:
    """In the subprocess, keep logging where the learner's code is, in case it has to be stopped."""

    def note() -> None:
        while True:
            time.sleep(0.2)
            for frame in sys._current_frames().values():
                stack = traceback.extract_stack(frame)
                if line := learners_line([(at.filename, at.lineno, at.line) for at in stack]):
                    log.write(line=line)

    threading.Thread(target=note, daemon=True).start()


@contextlib.contextmanager
def _started(module: str, folder: str) -> Iterator[Process]:
    if _idle_servers is None:
        yield _python([module], folder, subprocess.DEVNULL)
        return
    idle = _idle_servers[module]
    try:
        server = idle.pop()
    except IndexError:
        server = _python([forks.__name__, module], folder, subprocess.PIPE)
    yield forks.Fork(server, folder)
    if server.poll() is None:
        idle.append(server)
    else:
        server.communicate()


def _python(arguments: list[str], folder: str, streams: int) -> subprocess.Popen[bytes]:
    path = [str(Path(__file__).parents[3]), *filter(None, [os.environ.get("PYTHONPATH")])]
    with undebugged():
        return subprocess.Popen(
            [sys.executable, "-m", *arguments],
            bufsize=0,
            cwd=folder,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(path), "PYTHONHASHSEED": "0"},
            stdin=streams,
            stdout=streams,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so that whatever it leaves running can be found
        )


def _end(process: Process) -> None:
    for member in _family(process):
        with contextlib.suppress(psutil.Error):
            member.kill()
    if os.name == "posix":
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _watch(process: Process, news: Path, seconds: float, stop: threading.Event) -> str:
    """Wait until the process ends or has to be ended. The result says what its code did, if that is why."""
    deadline, started = time.monotonic() + START_SECONDS, False
    while time.monotonic() < deadline and not stop.is_set():
        with contextlib.suppress(subprocess.TimeoutExpired):
            return f"crashed Python, or made it quit (exit status {process.wait(0.05)})."
        if not started and log.read(news).case is not None:
            deadline, started = time.monotonic() + seconds, True
        with contextlib.suppress(psutil.Error):
            if sum(member.memory_info().rss for member in _family(process)) > MAX_MEMORY:
                return f"used more than {MAX_MEMORY / 2**30:g} GiB of memory."
    return f"ran past the time limit of {seconds:g} s. Is there a loop that never ends?"


def _family(process: Process) -> list[psutil.Process]:
    """The process and those that it started, while it lives."""
    with contextlib.suppress(psutil.Error):
        if process.poll() is None:
            parent = psutil.Process(process.pid)
            return [parent, *parent.children(recursive=True)]
    return []

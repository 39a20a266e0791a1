"""`spawn`: one function in several processes, of which the first to fail ends the others."""

from __future__ import annotations

import contextlib
import functools
import io
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterable
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import Any

from edugrad._runtime.debugger import undebugged
from edugrad.distributed import world
from edugrad.multiprocessing import sharing

_TERMINATE_SECONDS = 5  # for a process to obey SIGTERM, before it is killed


class ProcessException(Exception):
    """A process of `spawn` failed. `error_index` is its number, and `error_pid` its process id."""

    def __init__(self, msg: str, error_index: int, error_pid: int) -> None:
        super().__init__(msg)
        self.msg, self.error_index, self.error_pid = msg, error_index, error_pid

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(value for name, value in vars(self).items() if name != "__notes__")


class ProcessRaisedException(ProcessException):
    """The function raised an exception in one process. The message holds its traceback."""


class ProcessExitedException(ProcessException):
    """A process exited with an `exit_code` other than 0, or was ended by the signal `signal_name`."""

    def __init__(
        self, msg: str, error_index: int, error_pid: int, exit_code: int, signal_name: str | None = None
    ) -> None:
        super().__init__(msg, error_index, error_pid)
        self.exit_code, self.signal_name = exit_code, signal_name


class ProcessContext:
    """The running `processes` of a `spawn` with `join=False`."""

    def __init__(self) -> None:
        self.processes: list[Any] = []
        self._running: dict[int, int] = {}  # from a process's sentinel to its number
        import tempfile  # slow to import

        self._tracebacks = tempfile.TemporaryDirectory(prefix="edugrad-spawn-")

    def pids(self) -> list[int]:
        """The process ids, in order."""
        return [process.pid for process in self.processes]

    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        """Wait for one more process to end, and say whether all have.

        If it failed, the others get `grace_period` seconds and are then ended, and its failure is raised.
        """
        from multiprocessing.connection import wait  # slow to import

        ended: Any = wait(list(self._running), timeout) if self._running else []
        numbers = [self._running.pop(sentinel) for sentinel in ended]
        for number in numbers:
            self.processes[number].join()
        if failed := [number for number in numbers if self.processes[number].exitcode]:
            error = self._failure(min(failed, key=self._raised_at))
            self._wait_for_all(grace_period or 0)
            self._end_all()
            raise error
        if not self._running:
            self._tracebacks.cleanup()
        return not self._running

    def _traceback_file(self, number: int) -> Path:
        return Path(self._tracebacks.name, str(number))

    def _raised_at(self, number: int) -> int:
        """One failure causes others, so the earliest is reported. An exit is never caused by one."""
        file = self._traceback_file(number)
        return file.stat().st_mtime_ns if file.exists() else 0

    def _failure(self, number: int) -> ProcessException:
        pid, code = self.processes[number].pid, self.processes[number].exitcode
        if (file := self._traceback_file(number)).exists():
            heading = f"\n\n-- Process {number} terminated with the following error:\n"
            return ProcessRaisedException(heading + file.read_text("utf-8"), number, pid)
        name = next((each.name for each in signal.Signals if each == -code), None)
        how = f"signal {name or -code}" if code < 0 else f"exit code {code}"
        return ProcessExitedException(f"process {number} terminated with {how}", number, pid, code, name)

    def _wait_for_all(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for process in self.processes:
            process.join(max(0, deadline - time.monotonic()))

    def _end_all(self) -> None:
        for process in self.processes:
            process.terminate()
        self._wait_for_all(_TERMINATE_SECONDS)
        for process in self.processes:
            process.kill()
            process.join()
        self._running.clear()
        self._tracebacks.cleanup()


SpawnContext = ProcessContext


def spawn(
    fn: Callable[..., object],
    args: Iterable[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Call `fn(number, *args)` in each of `nprocs` new Pythons. If one fails, end the others and raise.

    Each imports your script again, so call this under `if __name__ == "__main__":`.
    With `join=False`, it returns a `ProcessContext` at once.
    """
    if start_method != "spawn":
        message = f"spawn always starts new Pythons: call start_processes for start_method={start_method!r}"
        warnings.warn(message, FutureWarning, stacklevel=2)
    return start_processes(fn, args, nprocs, join, daemon)


def start_processes(
    fn: Callable[..., object],
    args: Iterable[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """`spawn`, with a choice of start method."""
    sharing.warn_of_copies()
    starter: Any = multiprocessing.get_context(start_method)
    call, context = _Call(fn, tuple(args)), ProcessContext()
    try:
        for number in range(nprocs):
            arguments = (call, number, context._traceback_file(number))
            process = starter.Process(target=_run, args=arguments, daemon=daemon)
            with undebugged():
                process.start()
            context.processes.append(process)
            context._running[process.sentinel] = number
        while join and not context.join():
            pass
    except BaseException:  # an interrupt too: in a notebook, this process lives on
        context._end_all()
        raise
    return None if join else context


class _Call:
    """It is pickled as a process starts, which is the only time at which a queue or a lock can be."""

    def __init__(self, fn: Callable[..., object], args: tuple[Any, ...]) -> None:
        self.fn, self.args = fn, args

    def __call__(self, number: int) -> None:
        self.fn(number, *self.args)

    def __reduce__(self) -> tuple[Any, ...]:
        from edugrad._runtime.child_process import Link, Program  # slow to import

        content, by_value = b"", True
        if hasattr(sys.modules["__main__"], "__file__"):  # the child imports a script, and finds names there
            with contextlib.suppress(pickle.PicklingError, AttributeError):  # but no lambda or local class
                content, by_value = bytes(ForkingPickler.dumps((self.fn, self.args))), False
        if by_value:
            reducers = ForkingPickler(io.BytesIO()).dispatch_table  # for pipes and shared values
            content = Link(is_parent=True, reducers=reducers).dumps((self.fn, self.args))
        return functools.partial, (_load_and_call, Program.current(), content, by_value)


def _load_and_call(program: Any, content: bytes, by_value: bool, number: int) -> None:
    from edugrad._runtime.child_process import Link

    program.adopt()
    fn, args = Link(is_parent=False).loads(content) if by_value else pickle.loads(content)
    fn(number, *args)


def _run(call: Callable[[int], None], number: int, traceback_file: Path) -> None:
    threading.Thread(target=_end_with_parent, args=(traceback_file.parent,), daemon=True).start()
    try:
        call(number)
    except KeyboardInterrupt:  # the parent has had it too, and reports it
        world.leave_without_waiting()
    except SystemExit as stop:
        if stop.code:
            world.leave_without_waiting()
        raise
    except Exception:
        traceback_file.write_text(traceback.format_exc(), "utf-8", "backslashreplace")
        world.leave_without_waiting()
        sys.exit(1)


def _end_with_parent(folder: Path) -> None:
    """Even a parent that is killed leaves nothing behind."""
    parent: Any = multiprocessing.parent_process()
    parent.join()
    import shutil  # slow to import

    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)

"""Fork or spawn: which one starts a loader's workers, and how. Everything after that is the same."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.context import BaseContext
from pathlib import Path
from typing import Any

from edugrad import cuda, threads
from edugrad._runtime.debugger import undebugged

_PACKAGE_ROOT = str(Path(__file__).parents[3])
_BOOT = (
    "import sys; sys.path.insert(0, sys.argv[1]); from edugrad.utils.data.worker import main; "
    "main(int(sys.argv[2]), int(sys.argv[3]))"
)
# The workers are the parallelism. Threads inside each would only fight over the same cores.
_ONE_THREAD = dict.fromkeys(threads.VARIABLES, "1")


def as_context(given: Any, num_workers: int) -> BaseContext:
    """A loader's `multiprocessing_context`, which may be given by its name."""
    if num_workers == 0 and given != "spawn":  # edugrad has always let that one pass
        raise ValueError(
            "multiprocessing_context can only be used with multi-process loading: set num_workers > 0"
        )
    if isinstance(given, BaseContext):
        return given
    if not isinstance(given, str):
        raise TypeError(
            "multiprocessing_context option should be a valid context object or the name of a start method, "
            f"but got {given!r}"
        )
    if given not in (methods := multiprocessing.get_all_start_methods()):
        raise ValueError(
            f"multiprocessing_context option should specify a valid start method in {methods}, "
            f"but got {given!r}"
        )
    return multiprocessing.get_context(given)


def forks(context: BaseContext | None) -> bool:
    """Whether workers start by fork. A fork server's children inherit nothing, so spawn serves for that."""
    if multiprocessing.current_process().daemon:  # Python does not let such a process fork
        return False
    if context is not None:
        return context.get_start_method() == "fork"
    # Asking with allow_none leaves the program free to call set_start_method later.
    method = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
    return method == "fork" and not cuda_in_use()


def cuda_in_use() -> bool:
    """A forked child cannot use the GPU once its parent has reached the driver."""
    torch = real_torch()
    return ("cupy" in sys.modules and cuda.is_available()) or bool(torch and torch.cuda.is_initialized())


def real_torch() -> Any:
    """PyTorch, if the program has imported it. Under `edugrad run`, that name is not PyTorch."""
    torch = sys.modules.get("torch")
    return torch if hasattr(torch, "_C") and getattr(torch, "__name__", "") == "torch" else None


class Forked:
    """A clone of this process that calls `serve`, behind the methods of a `subprocess.Popen`."""

    def __init__(self, serve: Callable[[], None]) -> None:
        import threadpoolctl  # noqa: F401  (once here, and not in every child)

        # Unlike os.fork, this flushes the standard streams, and keeps shared queues and locks working.
        process = multiprocessing.get_context("fork").Process(target=_as_clone, args=(serve,), daemon=True)
        with undebugged():
            process.start()
        self.process, self.pid, self.kill = process, process.pid, process.kill

    def poll(self) -> int | None:
        return self.process.exitcode

    def wait(self, timeout: float | None = None) -> int:
        self.process.join(timeout)
        if self.process.exitcode is None:
            raise subprocess.TimeoutExpired("DataLoader worker", timeout or 0)
        return self.process.exitcode


def _as_clone(serve: Callable[[], None]) -> None:
    from threadpoolctl import threadpool_limits

    gc.freeze()  # collecting the parent's objects would copy their pages, and flush its files a second time
    os.setsid()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the program's own handler might save a checkpoint
    os.environ.update(_ONE_THREAD)
    threadpool_limits(1)
    if torch := real_torch():  # its threads did not survive the fork, and a kernel would wait for them
        torch.set_num_threads(1)
    serve()


def spawned(worker: int, handle: int) -> subprocess.Popen[bytes]:
    """A new Python that serves the pipe with this handle. It does not import the program's script."""
    # In a group of its own, a worker misses Ctrl-C. This process gets it, and stops the workers.
    if sys.platform == "win32":
        os.set_handle_inheritable(handle, True)
        inherit = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]})
        options = {"startupinfo": inherit, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    else:
        options: dict[str, Any] = {"pass_fds": [handle], "start_new_session": True}
    command = [sys.executable, "-P", "-c", _BOOT, _PACKAGE_ROOT, str(worker), str(handle)]
    with undebugged():
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, env=os.environ | _ONE_THREAD, **options)

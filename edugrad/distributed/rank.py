"""What runs inside a rank that the launcher started."""

from __future__ import annotations

import contextlib
import io
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

from edugrad._runtime.atomic_files import write_atomically
from edugrad._runtime.child_process import Link
from edugrad.distributed import world
from edugrad.distributed.launcher import Outcome


class ScriptFailed(Exception):
    """A script has shown its own traceback or message. The arguments are the rank and the exit status."""


def main(folder_name: str, launcher_pid: str, *streams: str) -> None:
    folder, rank = Path(folder_name), int(os.environ["PMI_RANK"])
    threading.Thread(target=_end_with_launcher, args=(int(launcher_pid), folder), daemon=True).start()
    targets = [int(each) for each in streams] or [os.open(folder / f"{rank}.out", os.O_WRONLY)] * 2
    for number, stream in enumerate((sys.stdout, sys.stderr)):
        os.dup2(targets[number], stream.fileno())
        assert isinstance(stream, io.TextIOWrapper)
        stream.reconfigure(line_buffering=True, write_through=False)  # whole lines, so that ranks' do not mix
    link = Link(is_parent=False)
    try:
        world.join()
        world.forget_shared_memory()
        with open(folder / "call", "rb") as file:
            call = link.unpack(file)
        outcome = Outcome(False, call())
        content = link.dumps(outcome)
    except BaseException as error:
        outcome = Outcome(True, error if isinstance(error, ScriptFailed) else _portable(error, rank, link))
        content = link.dumps(outcome)
    sys.stdout.flush()
    sys.stderr.flush()
    write_atomically(folder / f"{rank}.outcome", content)
    if outcome.failed:
        threading.Event().wait()  # for the launcher: leaving would give the others errors of their own


def _portable(error: BaseException, rank: int, link: Link) -> BaseException:
    """The exception with its traceback as a note, in a form that the launcher can load and raise."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
    try:
        copy = link.loads(link.dumps(error))
    except Exception:  # such as one whose constructor wants other arguments
        copy = None
    if not isinstance(copy, Exception):  # a rank's exit() must not end the notebook
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.__notes__ = [f"Raised on rank {rank}. {text}"]
    return copy


def _end_with_launcher(pid: int, folder: Path) -> None:
    """Even a launcher that is killed leaves nothing behind. Its mpiexec then gets a new parent."""
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess):
        mpiexec = psutil.Process(os.getppid())
        while mpiexec.ppid() == pid:
            time.sleep(0.5)
        shutil.rmtree(folder, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)

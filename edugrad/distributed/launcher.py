"""Starting ranks on this machine, watching them, and leaving none behind.

`mpiexec.gforker` starts them, since it opens no network port. It misses a rank that dies early, and may
report success for one that was killed, so each leaves its process id and outcome in a folder that we watch.
"""

from __future__ import annotations

import codecs
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from edugrad import threads
from edugrad._runtime.child_process import Link
from edugrad.distributed.local import is_mpi_available
from edugrad.distributed.world import NO_MPI, off_the_network

GRACE_SECONDS = 1  # for the other ranks to finish what they are printing, once one has failed
BOOT = """import os, sys
open(os.path.join(sys.argv[2], os.environ["PMI_RANK"] + ".pid"), "w").write(str(os.getpid()))
sys.path.insert(0, sys.argv[1])
from edugrad.distributed.rank import main
main(*sys.argv[2:])"""


class Outcome(NamedTuple):
    failed: bool
    value: Any  # what the call returned, or the exception to raise for it


def find_mpiexec() -> str | None:
    folders = [sysconfig.get_path("scripts"), os.environ.get("PATH", "")]
    return shutil.which("mpiexec.gforker", path=os.pathsep.join(folders))


def run_job(call: Callable[[], Any], nproc: int, capture: bool) -> list[Any]:
    """Without `capture`, the ranks write straight to this process's own output."""
    if not isinstance(nproc, int) or nproc < 1:
        raise ValueError(f"nproc must be a whole number of ranks, at least 1, but got {nproc!r}")
    if not is_mpi_available():
        raise RuntimeError(NO_MPI)
    with tempfile.TemporaryDirectory(prefix="edugrad-ranks-") as name:
        folder = Path(name)
        link = Link(is_parent=True)
        with open(folder / "call", "wb") as file:
            link.pack(call, file)
        printouts = [_Printout(folder / f"{rank}.out") for rank in range(nproc if capture else 0)]
        mpiexec = _start(folder, nproc, capture)
        try:
            outcomes = _watch(mpiexec, folder, nproc, printouts[:1], link)
            if not any(outcome.failed for outcome in outcomes):
                mpiexec.wait()
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # they have all gone already
                os.killpg(mpiexec.pid, signal.SIGKILL)
            mpiexec.wait()
            for printout in printouts:
                printout.show()
    for outcome in outcomes:
        if outcome.failed:
            raise outcome.value
    return [outcome.value for outcome in outcomes]


def _start(folder: Path, nproc: int, capture: bool) -> subprocess.Popen[bytes]:
    share = dict.fromkeys(threads.VARIABLES, str(max(1, threads.get_num_threads() // nproc)))
    streams = [] if capture else [os.dup(1), os.dup(2)]
    arguments = [Path(__file__).parents[2], folder, os.getpid(), *streams]
    try:
        with open(folder / "mpiexec.log", "w") as log:
            return subprocess.Popen(
                [
                    str(each)
                    for each in (find_mpiexec(), "-n", nproc, sys.executable, "-Pc", BOOT, *arguments)
                ],
                env=os.environ | off_the_network() | share,
                stdin=subprocess.DEVNULL if capture else None,
                stdout=log,
                stderr=log,
                pass_fds=streams,
                start_new_session=True,  # Ctrl-C comes to this process alone, and one signal ends them all
            )
    finally:
        for stream in streams:
            os.close(stream)


def _watch(
    mpiexec: subprocess.Popen[bytes], folder: Path, nproc: int, live: list[_Printout], link: Link
) -> list[Outcome]:
    """The outcomes in rank order: of every rank, unless one has failed."""
    outcomes: dict[int, Outcome] = {}
    deadline = float("inf")
    while len(outcomes) < nproc and time.monotonic() < deadline:
        time.sleep(0.02)
        for printout in live:
            printout.show()
        for rank in sorted(set(range(nproc)) - set(outcomes)):
            gone = mpiexec.poll() is not None or _has_ended(folder / f"{rank}.pid")
            if (file := folder / f"{rank}.outcome").exists():
                outcomes[rank] = link.loads(file.read_bytes())
                if outcomes[rank].failed:
                    deadline = min(deadline, time.monotonic() + GRACE_SECONDS)
            elif gone:
                text = f"Rank {rank} ended without a result: it was killed, crashed, or ran out of memory."
                log = (folder / "mpiexec.log").read_text(errors="replace")
                return [Outcome(True, RuntimeError(f"{text}\n{log}".strip()))]
    return [outcomes[rank] for rank in sorted(outcomes)]


def _has_ended(pid_file: Path) -> bool:
    import psutil

    pid = pid_file.read_text() if pid_file.exists() else ""
    return bool(pid) and not psutil.pid_exists(int(pid))


class _Printout:
    """The file to which one rank prints."""

    def __init__(self, path: Path) -> None:
        path.touch()
        self.path, self.shown = path, 0
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def show(self) -> None:
        with open(self.path, "rb") as file:
            file.seek(self.shown)
            if new := file.read():
                self.shown += len(new)
                sys.stdout.write(self.decoder.decode(new))

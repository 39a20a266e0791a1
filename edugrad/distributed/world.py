"""This process's place in an MPI job.

MPI trusts the ranks to make matching calls, and hangs or mixes up their data if they do not. So before each
call the ranks tell one another what they are about to do, and a rank that ends says so too.
"""

from __future__ import annotations

import atexit
import functools
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from edugrad.errors import advice


def how_to_get_mpi(pip: str = "pip install") -> str:
    """The launcher is MPICH's, which has no build for Windows."""
    if sys.platform == "win32":
        return "install and run the course inside WSL, since ranks do not start on Windows itself"
    return f"run `{pip} mpi4py mpich`"


def off_the_network() -> dict[str, str]:
    """Variables for ranks on one machine. Without them, MPI would listen on the machine's own address.

    MPICH uses UCX on Linux, which can do with shared memory. On macOS it uses OFI, whose providers all
    open a socket. Each must be given the loopback interface by its exact name, or may ignore the setting.
    """
    loopback = "lo" if sys.platform == "linux" else "lo0"
    return {"UCX_TLS": "self,sm"} | {f"FI_{name}_IFACE": loopback for name in ("SOCKETS", "TCP", "UDP")}


NO_MPI = f"Ranks talk through MPI, which is not installed. To get it, {how_to_get_mpi()}." + (
    "" if sys.platform == "win32" else " In a notebook, write `%pip`."
)
LAUNCHER_VARIABLES = ("PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK")
_joined: World | None = None
ENDED = "the end of its program"


class Meeting(NamedTuple):
    """One call, and when this rank arrived at it, was joined by the others, and left."""

    call: str
    peer: int | None
    arrived: float
    joined: float
    left: float


class World:
    def __init__(self, mpi: Any) -> None:
        self.mpi, self.comm = mpi, mpi.COMM_WORLD
        self.rank, self.size = self.comm.rank, self.comm.size
        self.others = [rank for rank in range(self.size) if rank != self.rank]
        self.timeout = float("inf")
        self.watcher: Callable[[Meeting], None] | None = None  # for pictures
        self._notices = self.comm.Dup()  # a channel apart from the tensors'
        self._unanswered: dict[int, str] = {}
        self.pid = os.getpid()
        self.pids: list[int] = []  # of every rank, where no launcher watches them
        self.has_left = False

    @contextmanager
    def meeting(self, call: str, peer: int | None = None, answer: str | None = None) -> Iterator[Any]:
        """Wait until every rank has reached the same call, or until `peer` has reached `answer`."""
        self._require_own_process()
        arrived = time.time()
        peers = self.others if peer is None else [peer]
        for rank in peers:
            self._notices.send(call, rank)
        for rank in peers:
            self.wait(functools.partial(self.next_call, rank), f"rank {rank} at {call}")
            if self._unanswered[rank] != (answer or call):
                calls = sorted([(self.rank, call), (rank, self._unanswered[rank])])
                both = ", but ".join(f"rank {number} reached {reached}" for number, reached in calls)
                raise RuntimeError(
                    f"Detected mismatch between collectives on ranks:\n{both}."
                    + advice("Ranks must make matching calls, in the same order.", 16)
                )
            del self._unanswered[rank]
        joined = time.time()
        yield self.comm
        if self.watcher is not None:
            self.watcher(Meeting(call, peer, arrived, joined, time.time()))

    def next_call(self, rank: int) -> str | None:
        """The call at which another rank is waiting for this one, if there is one."""
        self._require_own_process()
        if rank not in self._unanswered and self._notices.iprobe(rank):
            self._unanswered[rank] = self._notices.recv(source=rank)
        return self._unanswered.get(rank)

    def wait(self, ready: Callable[[], object], what: str) -> None:
        """MPI's own waiting spins, which takes a core from the very rank that is late."""
        start = time.monotonic()
        while not ready():
            waited = time.monotonic() - start
            if waited > self.timeout:
                raise RuntimeError(
                    f"Timed out after {self.timeout:g} seconds: rank {self.rank} was waiting for {what}."
                    + advice("Look for ranks that wait for each other, or raise the group's timeout.", 16)
                )
            if waited > 1 and (dead := self._dead_ranks()) and not ready():
                raise RuntimeError(
                    f"Connection closed by peer: rank {dead[0]} has failed or was killed, "
                    f"while rank {self.rank} was waiting for {what}."
                )
            time.sleep(min(waited / 20, 0.01))

    def _dead_ranks(self) -> list[int]:
        return [rank for rank, pid in enumerate(self.pids) if not _is_running(pid)]

    def _require_own_process(self) -> None:
        if os.getpid() != self.pid:
            raise RuntimeError(
                "A process that was forked from a rank, such as a DataLoader's worker, is no rank itself."
                + advice("Call collectives in the training loop, and not in a data set.", 16)
            )

    def leave(self) -> None:
        """Runs as Python exits. Whoever still waits for this rank gets an error."""
        if self.has_left or os.getpid() != self.pid or self.mpi.Is_finalized() or not self.others:
            return
        self.has_left = True
        if hasattr(sys, "last_value") and not self.pids:  # an exception was not caught
            self.abort(1)
        for rank in self.others:
            self._notices.send(ENDED, rank)
        for rank in self.others:
            while self.next_call(rank) != ENDED and not self._dead_ranks():
                self._unanswered.pop(rank, None)
                time.sleep(0.005)

    def abort(self, status: int) -> None:
        """End every rank of the job."""
        sys.stdout.flush()
        sys.stderr.flush()
        time.sleep(0.2)  # mpiexec drops whatever output it has not yet passed on
        forget_shared_memory()
        self.comm.Abort(status)


def _is_running(pid: int) -> bool:
    import psutil

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def forget_shared_memory() -> None:
    """MPICH leaves a file in memory if its job is stopped. Ranks that have joined no longer need its name."""
    maps = Path("/proc/self/maps")
    for name in re.findall(r"/dev/shm/mpich_shm_\w+", maps.read_text("latin-1") if maps.exists() else ""):
        Path(name).unlink(missing_ok=True)


def started_by_mpiexec() -> bool:
    return any(name in os.environ for name in LAUNCHER_VARIABLES)


def has_joined() -> bool:
    return _joined is not None


def leave_without_waiting() -> None:
    """For a rank that has failed. If it said goodbye, the others' errors might be reported before its own."""
    if _joined is not None:
        _joined.has_left = True


def join(by_rendezvous: bool = False) -> World:
    """Start MPI, once. A process that no mpiexec started, and that has met no others, is a job of one."""
    global _joined
    if _joined is not None:
        return _joined
    launched = started_by_mpiexec()
    if not launched:
        os.environ.update(off_the_network())
    try:
        import mpi4py

        if by_rendezvous:  # finalizing waits for every rank, and no launcher would end that if one has died
            mpi4py.rc.finalize = False
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # the second means mpi4py with no MPI library
        raise RuntimeError(NO_MPI) from error
    world = _joined = World(MPI)
    atexit.register(world.leave)
    if by_rendezvous:
        from multiprocessing.util import Finalize

        Finalize(None, world.leave, exitpriority=-100)  # a forked Process ends without running atexit
        world.pids = world.comm.allgather(world.pid)
        forget_shared_memory()
    elif launched:  # torchrun's variables
        machine = world.comm.Split_type(MPI.COMM_TYPE_SHARED)
        os.environ.update(RANK=str(world.rank), WORLD_SIZE=str(world.size))
        os.environ.update(LOCAL_RANK=str(machine.rank), LOCAL_WORLD_SIZE=str(machine.size))
    for name in (*LAUNCHER_VARIABLES, "PMI_FD"):
        os.environ.pop(name, None)  # a child of this process is no rank
    return world

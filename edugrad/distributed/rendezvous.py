"""Making MPI ranks of processes that no mpiexec started, such as those of `multiprocessing.spawn`.

MPI finds the other ranks through a socket that mpiexec gives to each process that it starts. So the processes
meet, rank 0 has mpiexec start a stand-in for each, and each stand-in hands its socket over. They meet at a
socket file that is named after their address, and no network port is opened.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

from edugrad._runtime.debugger import undebugged
from edugrad.distributed.launcher import find_mpiexec
from edugrad.distributed.local import is_mpi_available
from edugrad.distributed.world import NO_MPI, off_the_network
from edugrad.errors import advice

_GREETING = struct.Struct("qq")  # a process's rank, and the world size that it was told
_STAND_IN = """import json, os, socket, sys
rank = socket.socket(fileno=int(sys.argv[1 + int(os.environ["PMI_RANK"])]))
variables = {name: value for name, value in os.environ.items() if name.startswith("PMI_")}
socket.send_fds(rank, [json.dumps(variables).encode()], [int(os.environ["PMI_FD"])])
rank.recv(1)"""


def address_of(init_method: str | None) -> str:
    """What tells this job from others on the machine: its port, or its file."""
    url = urlsplit(init_method or "env://")
    if url.scheme == "file":
        return os.path.abspath(url.netloc + url.path)
    if url.scheme == "tcp" and url.hostname and url.port is not None:
        host, port = url.hostname, str(url.port)
    elif url.scheme == "env":
        host, port = required("MASTER_ADDR"), required("MASTER_PORT")
    else:
        raise ValueError(
            f"init_method must be env://, tcp://HOST:PORT or file://PATH, but got {init_method!r}"
        )
    if host not in ("localhost", "::1", "0.0.0.0", socket.gethostname()) and not host.startswith("127."):
        raise ValueError(
            f"Without mpiexec, processes can meet only on this machine, but the address is {host!r}."
            + advice("Use localhost, or start the ranks on several machines with mpiexec.", 16)
        )
    return port


def required(variable: str) -> str:
    if not os.environ.get(variable):
        raise ValueError(
            f"Error initializing the process group: environment variable {variable} expected, but not set."
            + advice("Set it, or start the ranks with `edugrad run --nproc N`, launch() or mpiexec.", 16)
        )
    return os.environ[variable]


def meet(address: str, rank: int, size: int, timeout: float) -> None:
    """Wait for the other processes, and set the variables with which MPI starts as `rank` of `size`."""
    if not is_mpi_available():
        raise RuntimeError(NO_MPI)
    if not 0 <= rank < size:
        raise ValueError(f"Invalid rank {rank}: a job of {size} has ranks 0 to {size - 1}")
    path, deadline = _socket_file(address), time.monotonic() + timeout
    try:
        line = _host(path, address, size, deadline) if rank == 0 else _visit(path, rank, size, deadline)
        line.settimeout(_left(deadline))
        variables, handles, _, _ = socket.recv_fds(line, 4096, 1)
    except TimeoutError:
        raise RuntimeError(
            f"Timed out after {timeout:g} seconds: rank {rank} was waiting for all {size} processes "
            "to call init_process_group." + advice("Start as many processes as world_size says.", 16)
        ) from None
    if not handles:
        raise RuntimeError(f"Rank {rank} could not join, since rank 0 failed to set up the process group.")
    line.detach()  # it stays open, and the stand-in ends when this process does
    os.environ.update(json.loads(variables) | off_the_network(), PMI_FD=str(handles[0]))


def _socket_file(address: str) -> str:
    folder = Path(tempfile.gettempdir(), f"edugrad-groups-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise RuntimeError(f"Ranks meet in {folder}, but another user owns it. Set TMPDIR to another folder.")
    return str(folder / hashlib.sha256(os.fsencode(address)).hexdigest()[:12])


def _host(path: str, address: str, size: int, deadline: float) -> socket.socket:
    """Rank 0's part. Returns its own line to a stand-in."""
    if other := _connect(path):
        other.close()
        raise RuntimeError(f"The address is already in use: another rank 0 is waiting at {address}.")
    Path(path).unlink(missing_ok=True)  # a job that was killed may have left it
    with socket.socket(socket.AF_UNIX) as server, contextlib.ExitStack() as cleanup:
        server.bind(path)
        cleanup.callback(os.unlink, path)
        server.listen(size)
        own, far_end = socket.socketpair()
        lines = {0: cleanup.enter_context(far_end)}
        while len(lines) < size:
            server.settimeout(_left(deadline))
            line = cleanup.enter_context(server.accept()[0])
            if greeting := line.recv(_GREETING.size, socket.MSG_WAITALL):
                rank, its_size = _GREETING.unpack(greeting)
                if its_size != size:
                    raise ValueError(f"Rank 0 has world_size={size}, but rank {rank} has {its_size}")
                if lines.setdefault(rank, line) is not line:
                    raise ValueError(f"Two processes called init_process_group with rank={rank}")
        _start_stand_ins([lines[rank].fileno() for rank in range(size)])
    return own


def _start_stand_ins(handles: list[int]) -> None:
    command = [find_mpiexec(), "-n", len(handles), sys.executable, "-ISc", _STAND_IN, *handles]
    nowhere = subprocess.DEVNULL
    with undebugged():
        mpiexec = subprocess.Popen(
            [str(each) for each in command],
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            pass_fds=handles,
            start_new_session=True,
        )
    threading.Thread(target=mpiexec.wait, daemon=True).start()


def _visit(path: str, rank: int, size: int, deadline: float) -> socket.socket:
    while not (line := _connect(path)):
        time.sleep(min(0.02, _left(deadline)))
    line.sendall(_GREETING.pack(rank, size))
    return line


def _connect(path: str) -> socket.socket | None:
    line = socket.socket(socket.AF_UNIX)
    if line.connect_ex(path) == 0:
        return line
    line.close()
    return None


def _left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds

"""Start checks as forks of a process that has done the imports, which are most of what a check costs.

That process never runs an answer itself, so each fork is as fresh as a new Python.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import select
import subprocess
import sys

ARE_SAFE = (
    sys.platform == "linux"
)  # Windows has no fork, and on macOS the system's libraries do not survive one


class Fork:
    """A check that a server has started. It has the part of Popen's interface that a watcher needs."""

    def __init__(self, server: subprocess.Popen[bytes], folder: str) -> None:
        assert server.stdin and server.stdout
        self.server, self.replies, self.status = server, server.stdout, list[int]()
        server.stdin.write(f"{json.dumps(folder)}\n".encode())
        self.pid = int(self.replies.readline())

    def wait(self, timeout: float | None = None) -> int:
        if not self.status:
            if not select.select([self.replies], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired("a check", timeout or 0)
            reply = self.replies.readline()  # nothing comes if it killed the server
            self.status.append(int(reply) if reply else self.server.wait())
        return self.status[0]

    def poll(self) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)
        return None


def serve(module: str) -> None:
    """Run `module.main` in a fork, in each folder that stdin names. Print its id, and then its status."""
    main = importlib.import_module(module).main
    gc.freeze()  # a collection in a fork would touch, and so copy, every page
    for line in sys.stdin:
        if not (pid := os.fork()):
            _move_out(json.loads(line))
            return main()
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


def _move_out(folder: str) -> None:
    """Become what `python -m module` would be, had it been started in the folder."""
    os.setsid()
    print(os.getpid(), flush=True)  # only now can the watcher end it by its session
    os.chdir(folder)
    sys.path[0] = folder
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, sys.stdin.fileno())
    os.dup2(nowhere, sys.stdout.fileno())


if __name__ == "__main__":
    serve(sys.argv[1])

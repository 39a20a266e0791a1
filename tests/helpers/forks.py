"""New processes without the wait for Python and NumPy to start, for the tests that need hundreds.

Each is forked from a server that has imported edugrad and its grader, and done nothing else. The grader's
own tests and solutions/ start the grader the real way, and the tests of `edugrad run` do so for scripts.
"""

import collections
import multiprocessing
import os
import pickle
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from edugrad.course.grading import child, forks, grader

SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload([__name__, "edugrad.course.grading.code_checks"])
GRADERS = collections.defaultdict(list) if forks.ARE_SAFE else None


def grade(exercise, answer):
    """`grader.grade`, as within one `child.many_runs()` that lasts for all the tests."""
    with mock.patch.object(child, "_idle_servers", GRADERS):
        return grader.grade(exercise, answer)


def call(function, *args, timeout=300):
    """The result of a call in a process of its own, which an answer may leave in any state."""
    with tempfile.TemporaryDirectory() as folder:
        fork = Fork(folder, _keep_result, function, args, stderr=Path(folder, "stderr"))
        try:
            assert fork.wait(timeout) == 0, Path(folder, "stderr").read_text()
        finally:
            fork.process.kill()
        return pickle.loads(Path(folder, "result").read_bytes())


def _keep_result(function, args):
    Path("result").write_bytes(pickle.dumps(function(*args)))


def run_script(path, timeout):
    """As `python path` in the script's folder."""
    out, err = path.with_suffix(".stdout"), path.with_suffix(".stderr")
    fork = Fork(path.parent, _as_main, path.name, stdout=out, stderr=err)
    try:
        status = fork.wait(timeout)
    finally:
        fork.process.kill()
    return subprocess.CompletedProcess(path, status, out.read_text(), err.read_text())


class Fork:
    """A call in a process and a session of its own."""

    def __init__(self, folder, function, *args, stdout=os.devnull, stderr=os.devnull):
        self.process = SERVER.Process(target=_enter, args=(folder, stdout, stderr, function, args))
        with mock.patch.dict(os.environ, PYTHONHASHSEED="0"):  # for the server, which the first fork starts
            self.process.start()

    def wait(self, timeout=None):
        self.process.join(timeout)
        if self.process.exitcode is None:
            raise subprocess.TimeoutExpired(self.process.name, timeout)
        return self.process.exitcode


def _enter(folder, stdout, stderr, function, args):
    multiprocessing.set_start_method(None, force=True)  # as in a new Python
    os.setsid()
    os.chdir(folder)
    sys.path.insert(0, os.getcwd())
    for descriptor, path in ((1, stdout), (2, stderr)):
        with open(path, "w") as file:
            os.dup2(file.fileno(), descriptor)
    function(*args)


def _as_main(script):
    sys.argv = [script]
    runpy.run_path(script, run_name="__main__")

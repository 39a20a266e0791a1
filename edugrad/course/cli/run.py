"""`edugrad run`: a PyTorch script, unchanged, with `torch` meaning edugrad or the learner's package."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from edugrad.compat.distribution import stand_in_for_pytorch
from edugrad.course.learner.answers import use_mine
from edugrad.course.project import diagnosis, importing
from edugrad.distributed import launcher, world
from edugrad.distributed.rank import ScriptFailed

SHIM = str(Path(__file__).with_name("shim"))
RUN_ON = "EDUGRAD_RUN_ON"  # tells the shim, in this Python and in any that the script starts


def run(argv: list[str], nproc: int | None, mine: bool, on: Path | None = None) -> int:
    """Run the script `argv[0]` here, on new ranks, or as a rank of the job that mpiexec started."""
    in_job = world.started_by_mpiexec()
    if not os.path.isfile(argv[0]):
        return _refuse(f"there is no script at {argv[0]!r}", 2)
    if nproc is not None and nproc < 1:
        return _refuse(f"--nproc must be at least 1, but got {nproc}", 2)
    if nproc is not None and in_job:
        return _refuse("mpiexec has started the ranks already, so leave out --nproc", 2)
    if on is not None and (mine or nproc is not None or in_job):
        return _refuse("--on runs on your package alone, so it goes with neither --mine nor ranks", 2)
    if on is not None and (fault := importing.fault_of(on)):
        return _refuse(fault, 2)
    os.environ[RUN_ON] = "" if on is None else str(on.resolve())
    if on is not None:
        importing.find_in(on)  # for a script that says `import mytorch` before `import torch`
    if mine:
        with contextlib.redirect_stdout(sys.stderr):  # the standard output is the script's
            use_mine()
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [SHIM, os.environ.get("PYTHONPATH")]))
    # Python put our own folder first on the path, where the script expects to find its folder.
    sys.path[: 0 if sys.flags.safe_path else 1] = [SHIM, str(Path(argv[0]).resolve().parent)]
    try:
        if nproc is not None:
            launcher.run_job(functools.partial(_as_rank, argv), nproc, capture=False)
            return 0
        job = world.join() if in_job else None
    except ScriptFailed as failure:
        rank, status = failure.args
        return _refuse(f"rank {rank} ended with exit status {status}, so the job was stopped", status)
    except RuntimeError as error:
        return _refuse(str(error), 1)
    status = _execute(argv)
    if status and job:
        job.abort(status)
    return status


def _as_rank(argv: list[str]) -> None:
    if status := _execute(argv):
        raise ScriptFailed(world.join().rank, status)


def _execute(argv: list[str]) -> int:
    """Do what `python SCRIPT ARGS` does, and return the exit status."""
    if not os.environ.get(RUN_ON):
        stand_in_for_pytorch()  # a script may ask for its version, or for an add-on, before it imports torch
    path = os.path.abspath(argv[0])
    script = ModuleType("__main__")
    vars(script).update(__file__=path, __loader__=SourceFileLoader("__main__", path))
    sys.argv, sys.modules["__main__"] = list(argv), script
    try:
        exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(script))
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        frames = error.__traceback__.tb_next if error.__traceback__ else None  # without this function
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        if os.environ.get(RUN_ON) and (cause := diagnosis.of_error(error)):
            _refuse(cause, 1)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _refuse(reason: str, status: int) -> int:
    print(f"edugrad run: {reason}", file=sys.stderr)
    return status

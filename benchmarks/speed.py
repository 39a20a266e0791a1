"""Time five workloads beside PyTorch's CPU build, and beside MyGrad and DeZero where they are installed.

    python benchmarks/speed.py [WORKLOAD ...] [--rounds N] [--jit]

Each library runs in a process of its own, in turns, so that their threads do not fight.
Exits 1 if edugrad misses a target, or computes other numbers than PyTorch.
With --jit, edugrad's model goes through `edugrad.compiler.jit`, and the others stay eager.
"""

import argparse
import importlib
import importlib.util
import math
import statistics
import sys
import time

from measuring import in_new_process, median_seconds
from other_libraries import OTHERS, THEIR_WORKLOADS
from workloads import WORKLOADS, eager

TARGETS = {"tiny_ops": 2.3, "mlp": 1.35, "cnn": 1.3, "transformer": 1.35, "loader": 0.3}
JIT_TARGETS = {"tiny_ops": 0.4, "mlp": 1.1, "cnn": 1.1, "transformer": 0.95}
MOST_SECONDS_TO_COMPILE = 20


def measure(library: str, workload: str, jit: bool) -> tuple[float, list[float], float]:
    """Seconds a step, numbers that show which work was done, and seconds for the first step."""
    if library in OTHERS:
        return median_seconds(OTHERS[library](workload)), [], 0
    lib = importlib.import_module(library)
    lib.manual_seed(0)
    step, fingerprint = WORKLOADS[workload](lib, lib.compiler.jit if jit and library == "edugrad" else eager)
    start = time.perf_counter()
    step()
    first, numbers = time.perf_counter() - start, fingerprint()
    return median_seconds(step), numbers, first


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=5, help="the median round counts")
    parser.add_argument("--jit", action="store_true", help="compile edugrad's models")
    args = parser.parse_args()
    targets = JIT_TARGETS if args.jit else TARGETS
    if args.rounds < 1 or not set(args.workloads) <= set(targets):
        parser.error(f"--rounds must be positive, and the workloads are {', '.join(targets)}")
    installed = [library for library in OTHERS if importlib.util.find_spec(library)]

    print("Times as multiples of PyTorch's: the median round, and the lowest to the highest")
    missed = False
    for workload in args.workloads or targets:
        libraries = ["edugrad", "torch", *installed * (workload in THEIR_WORKLOADS)]
        rounds = [
            {lib: in_new_process(measure, lib, workload, args.jit) for lib in libraries}
            for _ in range(args.rounds)
        ]
        ratios = {
            lib: [each[lib][0] / each["torch"][0] for each in rounds] for lib in libraries if lib != "torch"
        }
        numbers = zip(rounds[0]["edugrad"][1], rounds[0]["torch"][1], strict=True)
        agree = all(math.isclose(ours, theirs, rel_tol=2e-3, abs_tol=1e-6) for ours, theirs in numbers)
        missed |= statistics.median(ratios["edugrad"]) > targets[workload] or not agree
        columns = [
            f"{lib} {statistics.median(r):.2f} ({min(r):.2f} to {max(r):.2f})" for lib, r in ratios.items()
        ]
        if args.jit:
            compiling = statistics.median(each["edugrad"][2] for each in rounds)
            missed |= compiling > MOST_SECONDS_TO_COMPILE
            columns.append(f"compiled in {compiling:.1f} s")
        print(
            f"{workload:12} target {targets[workload]:<5}",
            *columns,
            "" if agree else "RESULTS DIFFER",
            sep="   ",
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

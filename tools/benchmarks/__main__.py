"""Measures tuckbox beside bubblewrap, runc and no sandbox; see tuckbox-performance(7).

Each tools/benchmarks/bench_*.py holds benchmarks: its functions whose names start with bench_.
"""

import argparse
import importlib
import re
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from .harness import Bench

TOP = Path(__file__).resolve().parents[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/bench", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only those whose names match")
    parser.add_argument("--build", type=Path, help="where the programs are; default: make them")
    parser.add_argument(
        "--images",
        type=Path,
        default=TOP / "build/images",
        help="NAME.sqsh files; missing ones are built",
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rounds")
    parser.add_argument("--released", type=Path, help="the programs of a release, to compare with")
    return parser.parse_args()


def count_misses(benchmark: Callable[[Bench], None], options: argparse.Namespace) -> int:
    with Bench(options.build or TOP / "build", options.images, options.scale) as bench:
        bench.released = options.released
        benchmark(bench)
    return bench.missed


def main() -> int:
    options = parse_arguments()
    if not options.build:
        targets = ["all", "test-programs", "build/stopwatch"]
        subprocess.run(["make", "-s", "-C", TOP, *targets], check=True)
    missed, failed = 0, []
    for file in sorted((TOP / "tools/benchmarks").glob("bench_*.py")):
        module = importlib.import_module(f"benchmarks.{file.stem}")
        for name, benchmark in vars(module).items():
            if not name.startswith("bench_") or not re.search(options.pattern, name):
                continue
            began = time.monotonic()
            try:
                missed += count_misses(benchmark, options)
            except Exception:
                print(traceback.format_exc(), end="")
                failed.append(name)
            outcome = "FAILED after" if name in failed else "took"
            print(f"{name} {outcome} {time.monotonic() - began:.0f} s\n", flush=True)
    print(f"{missed} targets missed; {len(failed)} benchmarks failed", *failed)
    return 1 if missed or failed else 0


sys.exit(main())

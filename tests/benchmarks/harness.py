"""Times whole processes, and states each figure beside a yardstick from the same run."""

import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tests.support.commands import BIN

PAPERS = ("sort-gen", "core-relevance", "taosr1", "melo", "coral")
# A child's peak memory starts at its parent's, so this small process starts the command. It prints seconds and MB.
TIMER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - started, peak / (1e6 if sys.platform == "darwin" else 1e3))
"""


@dataclass(frozen=True)
class Figure:
    work: str
    measured: str
    target: str = ""
    met: bool | None = None


class Skipped(Exception):
    """Why a benchmark cannot run here."""


def timed(*words, **options):
    """The seconds that a command takes, and the peak megabytes of its largest process."""
    done = subprocess.run([sys.executable, "-S", "-c", TIMER, *map(str, words)], capture_output=True, **options)
    if done.returncode:
        raise RuntimeError(f"{words} failed:\n{done.stderr.decode()[-2000:]}")
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def median_seconds(times, *words, **options):
    return in_turns(times, words, **options)[0]


def ratio(work, seconds, yardstick, limit):
    name, unit = yardstick
    return Figure(work, f"{seconds / unit:.1f} × {name} ({seconds:.2f} s)", f"≤ {limit} ×", seconds / unit <= limit)


def in_turns(times, *commands, **options):
    """Each command's median seconds, after a turn that warms the caches. In turns, a slow spell slows them all."""
    turns = [[timed(*words, **options)[0] for words in commands] for _ in range(times + 1)]
    return [statistics.median(seconds) for seconds in zip(*turns[1:], strict=True)]


def beside_duckdb(*words):
    """A command's seconds and its yardstick, as `ratio` takes them."""
    seconds, unit = in_turns(21, words, (sys.executable, "-c", "import duckdb"))
    return seconds, ("`import duckdb`", unit)


class Bench:
    """What the benchmarks of one run share."""

    def __init__(self, scratch):
        self.scratch = scratch
        self._count = 0
        self._filled = {}

    @cached_property
    def torch(self):
        return "`import torch`", median_seconds(5, sys.executable, "-c", "import torch")

    @cached_property
    def duckdb(self):
        return "`import duckdb`", median_seconds(15, sys.executable, "-c", "import duckdb")

    @property
    def shared(self):
        folder = Path(os.environ.get("WORKBENCH_SHARED", Path(__file__).parents[3] / "shared"))
        if not folder.is_dir():
            raise Skipped("WORKBENCH_SHARED must name a folder with movielens/ and artifacts/")
        return folder

    def new_warehouse(self):
        self._count += 1
        return self.scratch / f"warehouse-{self._count}" / "warehouse.duckdb"

    def filled(self, runs, steps):
        from tests.benchmarks.warehouse import fill

        if (runs, steps) not in self._filled:
            self._filled[runs, steps] = fill(self.new_warehouse(), runs, steps)
        return self._filled[runs, steps]

    def engine_run(self, *arguments):
        """Seconds, megabytes and the new warehouse."""
        warehouse = self.new_warehouse()
        return *timed(BIN / "engine", "run", *arguments, "--warehouse", warehouse), warehouse

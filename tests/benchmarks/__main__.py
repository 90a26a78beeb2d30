"""`make bench`: prints a Markdown table of every figure beside its target. `make bench ONLY="log query"` runs some."""

import compileall
import os
import sys
import tempfile
from pathlib import Path

from engine.errors import unknown
from tests.benchmarks import events, ingest, judgements, methods, papers, standings, tui, warehouse
from tests.benchmarks.harness import Bench, Skipped

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        papers.historical,
        warehouse.log,
        warehouse.query,
        standings.standings,
        warehouse.live,
        warehouse.ingest,
        ingest.ingest_memory,
        tui.tui,
        papers.seeds,
        papers.growth,
        papers.scale,
        events.events,
        judgements.judgements,
        methods.methods,
        tui.demo,
        papers.accelerator,
    )
}


def main(names):
    for name in set(names) - BENCHMARKS.keys():
        sys.exit(str(unknown("benchmark", name, BENCHMARKS)))
    for package in ("engine", "workbench"):  # as an install does, and did for the yardsticks and the peers
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["WORKBENCH_CACHE_DIR"] = f"{scratch}/cache"
        bench = Bench(Path(scratch))
        print(f"Yardsticks: {', '.join(f'{name} {seconds:.3f} s' for name, seconds in (bench.torch, bench.duckdb))}.\n")
        print("| Work | Measured | Target | Met |\n|---|---|---|---|")
        for name in names or BENCHMARKS:
            try:
                for figure in BENCHMARKS[name](bench):
                    met = {True: "yes", False: "**no**", None: ""}[figure.met]
                    print(f"| {figure.work} | {figure.measured} | {figure.target} | {met} |", flush=True)
            except Skipped as reason:
                print(f"| {name} | skipped: {reason} | | |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

"""The standings of many methods over many users."""

import time

import numpy as np
import pyarrow as pa

from engine.warehouse.moments import keep_moments
from tests.benchmarks.harness import Figure, beside_duckdb, ratio
from tests.support.commands import BIN
from tests.support.stored import storing

METRICS = ("ndcg_at_10", "recall_at_10", "mrr_at_10", "hit_at_10", "precision_at_10", "head_share_at_10")


def fill(warehouse, methods, seeds, users):
    """Each run scores its method and popularity. Returns the seconds that a fold takes to keep their moments."""
    rng = np.random.default_rng(0)
    user_ids = pa.scalar(list(map(str, range(users))))

    def scores(hit_rate):
        return rng.random(users, dtype="f4") * (rng.random(users) < hit_rate)

    popular = {metric: scores(0.1) for metric in METRICS}
    with storing(warehouse) as store:
        for number in range(methods):
            name = f"method{number}"
            store.experiment(
                name, paper=name, metric=METRICS[0], benchmark_id="b", benchmark="top-n", shared_benchmark=True
            )
            for seed in range(seeds):
                store.run(name, seed, user_ids=user_ids)
            for metric in METRICS:
                store.figures(name, "popularity", [popular[metric]] * seeds, metric=metric, role="baseline")
                store.figures(name, "method", [scores(0.15 + number / 100) for _ in range(seeds)], metric=metric)
            store.flush()
        started = time.perf_counter()
        keep_moments(store.connection)
        return time.perf_counter() - started


def standings(bench):
    warehouse = bench.new_warehouse()
    keeping = fill(warehouse, methods=20, seeds=5, users=50_000)
    times = beside_duckdb(BIN / "workbench", "query", "select * from standings", "--warehouse", warehouse)
    yield ratio("`workbench query` of `standings`: 20 methods, 5 seeds, 50,000 users", *times, 6)
    times = beside_duckdb(BIN / "workbench", "standings", "--warehouse", warehouse)
    yield ratio("… `workbench standings`", *times, 6)
    yield Figure("… keeping the moments of those 100 runs, once, when they are folded", f"{keeping:.1f} s")

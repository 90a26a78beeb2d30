"""Logging, querying, disk and ingest, beside Trackio and MLflow."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from engine import track
from engine.warehouse.fold import fold
from engine.warehouse.ids import identify_experiment, new_run_id
from engine.warehouse.journal import Journal, header, journal_path
from engine.warehouse.recorder import Recorder
from tests.benchmarks.harness import Figure, Skipped, beside_duckdb, in_turns, ratio, timed
from tests.support.commands import BIN

PEERS = Path(sys.prefix) / "peers" / "bin"
METRICS = ("hit_at_10", "ndcg_at_10", "recall_at_10", "mrr_at_10")
USERS = 150  # about as many as ml-small has in its test period


def fill(warehouse, runs, steps):
    """Five seeds an experiment, each with one curve, and two arms of four metrics with per-user scores."""
    rng = np.random.default_rng(0)
    for number in range(runs):
        experiment = identify_experiment(
            paper=f"paper-{number // 100}", origin="local", dataset="generated", protocol="strict", budget="default",
            config={"point": number // 5}, primary_metric=METRICS[0],
        )  # fmt: skip
        journal = Journal.create(journal_path(warehouse, new_run_id()), header(experiment, number % 5))
        recorder = Recorder(journal)
        recorder.start("cpu", {})
        with recorder.stage("train", steps):
            for step, noise in enumerate(rng.random(steps).tolist(), 1):
                recorder.log("train", step, loss=1 / step + noise)
        recorder.users(list(map(str, range(USERS))))
        for role in ("baseline", "method"):
            for metric, scores in zip(METRICS, rng.random((len(METRICS), USERS)).round(6), strict=True):
                recorder.result(
                    role, metric, scores.mean(), role=role, higher_is_better=True, user_scores=scores.tolist()
                )
        recorder.end("finished")
        journal.close()
    fold(warehouse)
    return warehouse


def peer_environment(folder):
    if not (PEERS / "trackio").exists():
        raise Skipped("the peers are not installed; `make bench` does that")
    switches = ("DO_NOT_TRACK", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY")
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "GRADIO_ANALYTICS_ENABLED": "False", **dict.fromkeys(switches, "1")}
    return {**os.environ, **quiet, "TRACKIO_DIR": str(folder)}


def peer(bench, name, runs, steps):
    """Logs through a peer. Gives its folder, version and seconds a call."""
    folder = bench.new_warehouse().parent
    folder.mkdir()
    script = [PEERS / "python", "-P", Path(__file__).with_name("peers.py"), name, str(runs), str(steps)]
    done = subprocess.run(script, cwd=folder, env=peer_environment(folder), capture_output=True, text=True, check=True)
    return folder, *json.loads(done.stdout.splitlines()[-1])


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def log(bench):
    calls = 20_000
    with track("bench", warehouse=bench.new_warehouse()) as run:
        started = time.perf_counter()
        for step in range(calls):
            run.log("train", step, loss=1 / (step + 1))
        ours = (time.perf_counter() - started) / calls
    yield Figure("One `log` call", f"{ours * 1e6:.1f} µs")
    for name, count, least in (("Trackio", calls, 1), ("MLflow", 300, 100)):
        _, version, theirs = peer(bench, name, 1, count)
        measured = f"{theirs / ours:,.1f} × faster ({theirs * 1e6:,.0f} µs)"
        yield Figure(f"… beside {name} {version}", measured, f"≥ {least} ×", theirs / ours >= least)


def query(bench):
    def command(view, warehouse):
        return BIN / "workbench", "query", f"select * from {view}", "--warehouse", warehouse

    warehouse = bench.filled(1000, 1000)
    aggregates = command("aggregates", warehouse)
    yield ratio("`workbench query` of `aggregates`, 1,000 runs", *beside_duckdb(*aggregates), 2.5)
    for view, limit in (("aggregates", 6), ("lifts", 4)):
        yield ratio(f"… of `{view}`, 10,000 runs", *beside_duckdb(*command(view, bench.filled(10_000, 100))), limit)
    size = megabytes(warehouse.parent)
    yield Figure("Disk for 1,000 runs of 1,000 steps", f"{size:.1f} MB", "≤ 50 MB", size <= 50)

    folder, version, _ = peer(bench, "Trackio", 1000, 1000)
    sql = "select run_name, avg(json_extract(cast(metrics as text), '$.loss')) from metrics group by run_name"
    words = (PEERS / "trackio", "query", "project", "--project", "bench", "--sql", sql)
    ours, theirs = in_turns(5, aggregates, words, env=peer_environment(folder))
    measured = f"{theirs / ours:.1f} × faster ({theirs:.2f} s, {megabytes(folder):.0f} MB)"
    yield Figure(f"`aggregates` beside Trackio {version}'s CLI", measured, "≥ 3 ×", theirs / ours >= 3)


def live(bench):
    def cost(warehouse):
        words = (BIN / "workbench", "query", "select count(*) from runs", "--warehouse", warehouse)
        timings = [timed(*words) for _ in range(8)]
        return np.median(timings[1:], axis=0).tolist()

    warehouse = fill(bench.new_warehouse(), 5, 100)
    idle_seconds, idle_megabytes = cost(warehouse)
    with track("bench", warehouse=warehouse) as run:
        for step in range(2_000_000):
            run.log("train", step, loss=1 / (step + 1))
        seconds, peak = cost(warehouse)
    yield ratio("`select count(*) from runs`, 2 million points in a live journal", seconds, ("idle", idle_seconds), 2)
    measured = f"{peak / idle_megabytes:.1f} × idle ({peak:.0f} MB)"
    yield Figure("… its memory", measured, "≤ 2 ×", peak <= 2 * idle_megabytes)


def ingest(bench):
    def seconds(folder):
        return min(timed(BIN / "engine", "ingest", folder, "--warehouse", bench.new_warehouse())[0] for _ in range(3))

    artifacts = bench.shared / "artifacts"
    once = seconds(artifacts)
    yield ratio(f"Ingesting {len(list(artifacts.rglob('*.json')))} artifacts", once, bench.duckdb, 15)
    for copy in range(10):
        for number, file in enumerate(artifacts.rglob("*.json")):
            target = bench.scratch / "many" / f"{copy}-{number}" / file.name
            target.parent.mkdir(parents=True)
            shutil.copyfile(file, target)
    yield ratio("… ten times the files", seconds(bench.scratch / "many"), ("that", once), 10)

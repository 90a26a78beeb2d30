"""Fills the generated tables of the manual in place: python docs/tables.py [WAREHOUSE]…

A table stands between one of these lines and `<!-- end -->`:

    <!-- settings KEY [CLASS] -->                   the paper's own settings, or those that it shares through a class
    <!-- results KEY DATASET [SETTING=VALUE]… -->   each arm of the latest experiment that was run with just these
    <!-- claims KEY DATASET [SETTING=VALUE]… -->    the paper's claims beside that experiment
    <!-- verdicts KEY RIVAL,… 'DATASET [SETTING=VALUE]…'… -->   the method against some arms, an experiment a row
    <!-- standings BENCHMARK DATASET [SETTING=VALUE]… -->     with `trials=N`, only if every method had so many
    <!-- query SELECT … -->

DATASET is its name, or that of its folder. Results may take `metric=NAME` in place of the primary one.
Results that no given warehouse holds stay as they are.
"""

import json
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from engine.adapter.catalogue import find_paper
from engine.summary.figures import in_unit, interval_text, lift_text, number, span
from engine.summary.tables import value_text
from engine.warehouse.connect import reading, rows

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"(<!-- (settings|results|claims|verdicts|standings|query)\s(.*?) ?-->\n).*?(<!-- end -->)", re.DOTALL
)
DOCUMENTED_APART = ("PolicySettings", "LanguageModelSettings")
LATEST = """
    SELECT r.experiment_id, r.request -> 'changed' AS changed
    FROM stored_runs AS r JOIN experiments AS e USING (experiment_id)
    WHERE e.paper = $1 AND (e.dataset = $2 OR contains(r.request ->> 'dataset', '/' || $2 || '/'))
        AND e.budget = 'default' AND e.origin = 'local' AND r.status = 'finished'
    ORDER BY r.finished_at DESC
"""


def settings(key: str, shared_class: str | None = None) -> str:
    paper = find_paper(key)
    bases = {base.__name__: getattr(base, "model_fields", {}).keys() for base in paper.config_class().__mro__}
    elsewhere = set(paper.benchmark_settings().model_fields if paper.benchmark else ())
    elsewhere.update(*(bases.get(name, ()) for name in DOCUMENTED_APART))
    usual, full = (paper.configure(budget=budget).model_dump(mode="json") for budget in ("default", "full"))
    full = {name: value for name, value in full.items() if value != usual[name] and not shared_class}
    lines = []
    for name, field in paper.config_class().model_json_schema()["properties"].items():
        if name in bases[shared_class] if shared_class else name not in elsewhere:
            choices = ", ".join(f"`{choice}`" for choice in field.get("enum", ()))
            meaning = field.get("description", "") + (f" One of {choices}." if choices else "")
            default = "" if usual[name] is None else value_text(usual[name])
            at_full = [value_text(full[name]) if name in full else ""] if full else []
            lines.append([f"`{name}`", default, *at_full, meaning])
    return _table(["Setting", "Default", *(["`full`"] if full else []), "Meaning"], lines)


def latest(connection: DuckDBPyConnection, key: str, dataset: str, *assignments: str) -> str | None:
    given = dict(assignment.split("=", 1) for assignment in assignments)
    config = find_paper(key).configure(given).model_dump(mode="json")
    wanted = {name: config[name] for name in given}
    runs = rows(connection, LATEST, key, dataset)
    return next((run["experiment_id"] for run in runs if json.loads(run["changed"] or "{}") == wanted), None)


def results(connection: DuckDBPyConnection, key: str, dataset: str, *assignments: str) -> str | None:
    metric = next((each.removeprefix("metric=") for each in assignments if each.startswith("metric=")), None)
    experiment = latest(connection, key, dataset, *(each for each in assignments if not each.startswith("metric=")))
    arms = rows(
        connection,
        "SELECT l.* FROM lifts AS l JOIN experiments AS e USING (experiment_id) "
        "WHERE experiment_id = ? AND metric = coalesce(?, e.primary_metric) "
        "ORDER BY role <> 'method', role, variant",
        experiment,
        metric,
    )
    if not arms:
        return None
    first = arms[0]
    lines = [[f"`{first['baseline']}`", "baseline", number(first["baseline_mean"]), "", "", ""]]
    for arm in arms:
        figures = [number(arm["mean"]), lift_text(arm), interval_text(arm), arm["verdict"]]
        lines.append([f"`{arm['variant']}`", arm["role"], *figures])
    heading = f"`{first['metric']}`" + (", lower is better" if first["higher_is_better"] is False else "")
    return _table(["Arm", "Role", heading, "Lift", "95% interval", "Verdict"], lines)


def claims(connection: DuckDBPyConnection, key: str, dataset: str, *assignments: str) -> str | None:
    query = "SELECT * FROM paper_vs_local WHERE experiment_id = ? ORDER BY position"
    lines = [
        [
            f"`{row['variant']}` against `{row['baseline']}`",
            f"`{row['metric']}`",
            in_unit(row["paper_value"], row["unit"]),
            in_unit(row["local_value"], row["unit"]),
            span(row["ci95_low"], row["ci95_high"], row["unit"]),
            row["verdict"],
        ]
        for row in rows(connection, query, latest(connection, key, dataset, *assignments))
    ]
    return _table(["Claim", "Metric", "Published", "Here", "95% interval", "Verdict"], lines) if lines else None


def verdicts(connection: DuckDBPyConnection, key: str, rivals: str, *experiments: str) -> str | None:
    query = "SELECT * FROM comparisons WHERE experiment_id = ? AND is_primary"
    failed = (
        "SELECT DISTINCT fields ->> 'name' AS name FROM events JOIN stored_runs USING (run_id) "
        "WHERE experiment_id = ? AND kind = 'precondition' AND NOT (fields ->> 'holds')::BOOLEAN ORDER BY name"
    )
    lines = []
    for words in map(str.split, experiments):
        experiment = latest(connection, key, *words)
        found = {row["baseline"]: row for row in rows(connection, query, experiment)}
        if not found:
            return None
        first = next(iter(found.values()))
        against = [found.get(rival) for rival in rivals.split(",")]
        lines.append(
            [
                ", ".join(f"`{word}`" for word in words),
                first["mean"],
                *(f"{lift_text(row)} ({interval_text(row)}), {row['verdict']}" if row else "" for row in against),
                ", ".join(f"`{row['name']}`" for row in rows(connection, failed, experiment)) or "none",
            ]
        )
    columns = [f"`{first['metric']}`", *(f"Against `{rival}`" for rival in rivals.split(","))]
    return _table(["Data", *columns, "Failed preconditions"], lines)


def standings(connection: DuckDBPyConnection, benchmark: str, dataset: str, *assignments: str) -> str | None:
    given = dict(assignment.split("=", 1) for assignment in assignments)
    trials, wanted = given.pop("trials", None), given.items()
    query = "SELECT * FROM benchmarks WHERE benchmark = ? AND dataset = ? ORDER BY latest_at DESC"
    for found in rows(connection, query, benchmark, dataset):
        if wanted <= {name: value_text(value) for name, value in json.loads(found["settings"]).items()}.items():
            break
    else:
        return None
    query = "SELECT * FROM standings WHERE benchmark_id = ? AND is_primary ORDER BY rank NULLS LAST, paper"
    entries = rows(connection, query, found["benchmark_id"])
    if trials and any((row["trials"] or 0) != int(trials) for row in entries if row["role"] == "method"):
        return None
    lines = [
        [
            f"`{row['paper']}`",
            number(row["mean"]),
            span(row["ci95_low"], row["ci95_high"], "level"),
            "" if row["verdict"] == "leader" else in_unit(row["gap_percent"], "percent"),
            row["verdict"],
            *([row["n"], row["trials"] or 0, f"{row['seconds']:,.0f}"] if row["role"] == "method" else [""] * 3),
        ]
        for row in entries
    ]
    columns = ["Method", f"`{entries[0]['metric']}`", "95% interval", "Gap", "Verdict", "Seeds", "Trials", "s a run"]
    return _table(columns, lines)


def query(connection: DuckDBPyConnection, sql: str) -> str | None:
    found = rows(connection, sql)
    return _table(list(found[0]), [row.values() for row in found]) if found else None


FROM_WAREHOUSE: dict[str, Callable[..., str | None]] = {
    make.__name__: make for make in (results, claims, verdicts, standings, query)
}


def filled(page: str, connections: Sequence[DuckDBPyConnection] = ()) -> str:
    def fill(block: re.Match[str]) -> str:
        opening, kind, text, closing = block.groups()
        arguments = [text] if kind == "query" else shlex.split(text)
        if kind == "settings":
            return opening + settings(*arguments) + closing
        table = next(filter(None, (FROM_WAREHOUSE[kind](connection, *arguments) for connection in connections)), None)
        return opening + table + closing if table else block[0]

    return BLOCK.sub(fill, page)


def _table(columns: Sequence[str], lines: Iterable[Iterable[Any]]) -> str:
    def line(cells: Iterable[Any]) -> str:
        texts = (number(cell) if isinstance(cell, float | None) else str(cell) for cell in cells)
        return "| " + " | ".join(text.replace("|", "&#124;") for text in texts) + " |\n"

    return line(columns) + "|---" * len(columns) + "|\n" + "".join(map(line, lines))


if __name__ == "__main__":
    with ExitStack() as stack:
        opened = [stack.enter_context(reading(Path(path))) for path in sys.argv[1:]]
        for path in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
            path.write_text(filled(path.read_text(), opened))

"""The standings of a benchmark, as blocks."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from engine.summary.blocks import Block, Heading, Line, Paragraph, Table
from engine.summary.evidence import as_utc_text, parsed
from engine.summary.figures import Row, in_unit, number, seconds_text, span
from engine.summary.tables import IGNORES_TIME, UNFAIR, headed, value_text, verdict_notes
from engine.warehouse.connect import rows

ORDER = "NOT is_primary, metric, rank NULLS LAST, verdict <> 'leader', paper"


@dataclass(frozen=True)
class Standings:
    benchmark: Row  # of the view `benchmarks`
    rows: Sequence[Row]  # of the view `standings`, on every metric

    @property
    def name(self) -> str:
        return f"{self.benchmark['benchmark']} on {self.benchmark['dataset']}"

    def blocks(
        self, metrics: Collection[str] = (), *, run_now: Collection[str] | None = None, level: int = 2
    ) -> Iterator[Block]:
        """A table for each of `metrics`, by default the primary. `run_now` holds the experiments of this command."""
        shown = [row for row in self.rows if (row["metric"] in metrics if metrics else row["is_primary"])]
        if not shown:
            return
        methods = {row["paper"]: row for row in shown if row["role"] == "method"}
        yield Heading(headed(f"Standings: {self.name}", self.caveats(shown)), level)
        yield Paragraph(self._facts())
        if not shown[0]["equal_tuning"]:
            yield Paragraph(_tuning_warning(list(methods.values())), strong=True)
        elif tried := max((row["trials"] or 0 for row in methods.values()), default=0):
            yield Paragraph(f"Each method had {tried} tuning trials on validation.")
        by_day: dict[str, list[str]] = {}
        for paper, row in methods.items():
            if run_now is not None and row["experiment_id"] not in run_now:
                by_day.setdefault(row["finished_at"][:10], []).append(paper)
        if by_day:
            dated = "; ".join(f"{', '.join(papers)} ({day})" for day, papers in sorted(by_day.items()))
            yield Paragraph(
                f"From earlier commands, with the code of that day: {dated}. "
                "A method that has run with several settings stands here with its best on validation."
            )
        for metric in dict.fromkeys(row["metric"] for row in shown):
            yield _table([row for row in shown if row["metric"] == metric])

    def caveats(self, shown: Sequence[Row]) -> list[str]:
        """What a heading over these of its rows must say."""
        methods = list({row["paper"]: row for row in shown if row["role"] == "method"}.values())
        stand_ins = [row["paper"] for row in methods if row["stand_in"]]
        unfair = [row["paper"] for row in methods if not row["fair_test"]]
        texts = [
            IGNORES_TIME if any(row["ignores_time"] for row in self.rows) else "",
            f"stand-in data for {', '.join(stand_ins)}" if stand_ins else "",
            f"{UNFAIR} of {', '.join(unfair)}" if unfair else "",
            "smoke budget" if methods and all(row["budget"] == "smoke" for row in methods) else "",
        ]
        return [text for text in texts if text]

    def _facts(self) -> str:
        about = self.benchmark
        settings = " ".join(
            f"{key}={value_text(value)}" for key, value in about["settings"].items() if value not in (None, "")
        )
        sentences = [f"Benchmark {about['benchmark_id']}{f': {settings}' if settings else ''}."]
        sentences.append(f"Its latest run was on {max(row['finished_at'] for row in self.rows)[:10]}.")
        if about["test_users"] is not None:
            items = f" and {about['items']:,} items" if about["items"] is not None else ""
            sentences.append(f"It has {about['test_users']:,} test users{items}.")
        if about["users_without_history"]:
            sentences.append(f"Test users left out for having no history: {about['users_without_history']:,}.")
        return " ".join(sentences)


def read_standings(connection: DuckDBPyConnection, benchmark_ids: Sequence[str]) -> list[Standings]:
    """In the order given, leaving out a benchmark that has no results."""
    ids = list(dict.fromkeys(benchmark_ids))
    if not ids:
        return []
    chosen = f"benchmark_id IN ({', '.join('?' * len(ids))})"
    found = rows(
        connection,
        f"SELECT * REPLACE ({as_utc_text('finished_at')}) FROM standings WHERE {chosen} ORDER BY {ORDER}",
        *ids,
    )
    benchmarks = {
        row["benchmark_id"]: row | {"settings": parsed(row["settings"])}
        for row in rows(
            connection, f"SELECT * REPLACE ({as_utc_text('latest_at')}) FROM benchmarks WHERE {chosen}", *ids
        )
    }
    return [
        Standings(benchmarks[name], own) for name in ids if (own := [r for r in found if r["benchmark_id"] == name])
    ]


def _table(entries: Sequence[Row]) -> Table:
    lines = []
    for row in entries:
        gap = "" if row["verdict"] == "leader" else in_unit(row["gap_percent"], "percent")
        figures = [number(row["mean"]), span(row["ci95_low"], row["ci95_high"], "level"), gap]
        remark = row["note"] if row["verdict"] == "invalid" else ""
        lines.append(
            Line([row["paper"], str(row["rank"] or ""), *figures, row["verdict"], seconds_text(row["seconds"])], remark)
        )
    notes = verdict_notes(entries, lambda row: row["paper"])
    if len(entries) > 1:
        notes.append(f"Each verdict is against the leader, user by user, and is corrected for the {len(entries)} rows.")
    direction = " (lower is better)" if entries[0]["higher_is_better"] is False else ""
    columns = ["method", "#", "mean", "95% interval", "gap", "verdict", "s/run"]
    return Table(entries[0]["metric"] + direction, columns, "lrrrrlr", lines, notes)


def _tuning_warning(methods: Sequence[Row]) -> str:
    by_effort: dict[str, list[str]] = {}
    for row in methods:
        if (row["trials"] or 0) >= row["candidates"]:
            effort = f"{row['trials']} trials"
        else:
            effort = f"best of {row['candidates']} settings" if row["candidates"] > 1 else "untuned"
        by_effort.setdefault(effort, []).append(row["paper"])
    efforts = "; ".join(f"{effort}: {', '.join(papers)}" for effort, papers in by_effort.items())
    return f"Warning: unequal tuning ({efforts}). Run them together with --trials N to tune them alike."

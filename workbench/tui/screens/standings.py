"""The Standings screen."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from duckdb import DuckDBPyConnection
from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from workbench.tui.cells import clock, counted, flattened, literal, state
from workbench.tui.labels import PLAIN_ARMS, label, metric_name, paper_name
from workbench.tui.prefill import Prefill
from workbench.tui.screens.method import MethodPage
from workbench.tui.screens.page import Page
from workbench.tui.statements import Row, select
from workbench.tui.widgets.forest import figure
from workbench.tui.widgets.standings_table import StandingsTable
from workbench.tui.widgets.table import LiveTable, TableColumn

_NOTHING = "No standings yet. Under 2 Launch, choose a benchmark and some papers."
_SAID_ABOVE = ("random_split", "smoke_budget", "production_too_good")
_BENCHMARKS = (
    TableColumn("benchmark", "benchmark"),
    TableColumn("dataset", "data", elastic=True),
    TableColumn("test_users", "test users", lambda row: f"{row['test_users'] or 0:,}", right=True),
    TableColumn("methods", "methods", right=True),
    TableColumn("apart", "settings", elastic=True, sparse=True, widest=80),
    TableColumn("latest_at", "latest", lambda row: clock(row["latest_at"]), spare=1),
)


@dataclass(frozen=True)
class _Rankings:
    benchmarks: Sequence[Row] = ()
    rows: Sequence[Row] = ()  # of every benchmark, on every metric
    findings: Sequence[Row] = ()
    lifts: Sequence[Row] = ()  # against production


class StandingsPage(Page):
    """Which method is best on this data? Every method of a benchmark is scored on the same test users, and judged
    against the leader user by user. Nothing is compared across two benchmarks.
    """

    TAB = "standings"
    AUTO_FOCUS = "StandingsTable"
    DEFAULT_CSS = """
    StandingsPage {
        #benchmarks { display: none; max-height: 25%; }
        #facts { height: auto; padding: 0 1; }
        StandingsTable { max-height: 55%; min-height: 4; }
        #method { height: 1fr; padding: 0 1; }
    }
    """
    BINDINGS: ClassVar = [
        Binding("s", "open('slices')", "Slices", tooltip="See for which users and items this method gains or loses"),
        Binding("i", "open('trials')", "Trials", tooltip="See this method's tuning trials"),
        Binding("u", "open('users')", "Users", tooltip="See one user's history, and two methods' lists for them"),
        Binding("m", "metric(1)", "Metric", tooltip="Rank by the next metric"),
        Binding("M", "metric(-1)", "Rank by the previous metric", show=False),
        Binding("b", "benchmark(1)", "Benchmark", tooltip="Show the next benchmark"),
        Binding("B", "benchmark(-1)", "Show the previous benchmark", show=False),
        Binding("l", "launch", "Launch…", tooltip="Run papers on this benchmark"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._benchmarks = LiveTable(_BENCHMARKS, identity="benchmark_id", id="benchmarks", classes="pane")
        self._table = StandingsTable(empty="Reading the warehouse…", classes="pane")
        self._data = _Rankings()
        self._metric: str | None = None  # None: the primary

    def body(self) -> ComposeResult:
        yield from (self._benchmarks, Static(id="facts"), self._table)
        yield VerticalScroll(Static(id="about"), id="method", classes="pane")

    def read(self, connection: DuckDBPyConnection) -> Iterator[_Rankings]:
        benchmarks = _set_apart(select(connection, "benchmarks"))
        rows = select(connection, "standings") if any(each["methods"] for each in benchmarks) else []
        yield (data := replace(self._data, benchmarks=benchmarks, rows=rows))
        if rows:
            mine = any(row["paper"] == "production" for row in rows)
            lifts = select(connection, "production_lifts") if mine else []
            yield replace(data, findings=select(connection, "paper_findings"), lifts=lifts)

    def show(self, data: _Rankings) -> None:
        self._data = data
        self._benchmarks.show(data.benchmarks)
        self._benchmarks.display = len(data.benchmarks) > 1
        self._benchmarks.styles.height = len(data.benchmarks) + 3
        self._benchmarks.border_title = counted(len(data.benchmarks), "benchmark")
        if launched := self.newly_launched(data.benchmarks):
            self._benchmarks.go_to(launched["benchmark_id"])
        self._show_benchmark()

    def _rows(self) -> list[Row]:
        chosen = self._benchmarks.row
        return [row for row in self._data.rows if chosen and row["benchmark_id"] == chosen["benchmark_id"]]

    def _metrics(self) -> list[str]:
        return list(dict.fromkeys(row["metric"] for row in self._rows()))

    def _show_benchmark(self) -> None:
        benchmark, metrics = self._benchmarks.row, self._metrics()
        metric = self._metric if self._metric in metrics else next(iter(metrics), None)
        rows = [row for row in self._rows() if row["metric"] == metric]
        self._table.rank(rows)
        self._table.styles.height = len(rows) + 3
        self._table.border_title = literal(f"Ranked by {metric_name(rows[0])}" if rows else "")
        self._table.border_subtitle = f"metric {metrics.index(metric) + 1} of {len(metrics)}" if metric else ""
        if (benchmark and benchmark["under_way"]) or self.workbench.is_running_papers:
            self._table.empty = "Starting. A method appears here when its first run ends."
        else:
            self._table.empty = "No run has finished on it. 3 shows why." if benchmark else _NOTHING
        self.query_one("#facts", Static).update(Group(*self._facts(benchmark, rows)) if benchmark else "")
        self._show_method()

    def _facts(self, benchmark: Row, rows: Sequence[Row]) -> Iterator[Text]:
        sentences = [
            f": {counted(benchmark['test_users'], 'test user')}, {counted(benchmark['items'] or 0, 'item')}."
            if benchmark["test_users"] is not None
            else "."
        ]
        if benchmark["users_without_history"]:
            sentences.append(f"{benchmark['users_without_history']:,} more users had no history, and are left out.")
        if any(row["ignores_time"] for row in rows):
            sentences.append("The split ignores time, so a deployed model would score lower.")
        title = literal(f"{benchmark['benchmark']} on {benchmark['dataset']}", "bold")
        yield Text.assemble(title, literal(" ".join(sentences)))
        if rows and all(row["budget"] == "smoke" for row in rows):
            yield literal("! A smoke budget only shows that the methods run. It does not rank them.", "yellow")
        if rows and not rows[0]["equal_tuning"]:
            yield literal("! The methods are not equally tuned. Launch them together, with trials.", "yellow")
        for finding in self._findings(next((row for row in rows if row["paper"] == "production"), None)):
            if finding["kind"] == "production_too_good":
                yield literal(f"! {finding['detail']}", "red")
        if benchmark["under_way"]:
            yield literal(f"▸ Under way: {', '.join(benchmark['under_way'])}.", "cyan")

    def _findings(self, row: Row | None) -> list[Row]:
        """A run's findings on production belong to production's row, and the rest to its method's."""
        if row is None or not (row["role"] == "method" or row["paper"] == "production"):
            return []
        own = [each for each in self._data.findings if each["experiment_id"] == row["experiment_id"]]
        return [each for each in own if each["kind"].startswith("production_") == (row["paper"] == "production")]

    def _show_method(self) -> None:
        row = self._table.row
        self.query_one("#method").border_title = literal(paper_name(row) if row else "")
        self.query_one("#about", Static).update(Group(*self._describe(row)) if row else "")

    def _describe(self, row: Row) -> Iterator[Text]:
        if summary := PLAIN_ARMS.get(row["paper"]) or row["summary"]:
            yield literal(summary)
        leader = next((other for other in self._table.rows if other["verdict"] == "leader"), None)
        if leader and leader is not row and row["rank"]:
            gap = figure(row["gap_percent"], "percent", row["gap_low"], row["gap_high"])
            against = literal(f"Against the leader, {paper_name(leader)}: {gap}  ")
            yield Text.assemble(against, state(row["verdict"]))
            # Where either of the two leads, the table has judged the pair already.
            for lift in self._data.lifts if leader["paper"] != "production" else ():
                if all(lift[name] == row[name] for name in ("experiment_id", "variant", "metric")):
                    gap = figure(lift["lift_percent"], "percent", lift["ci95_low"], lift["ci95_high"])
                    yield Text.assemble(f"Against production: {gap}  ", state(lift["verdict"]))
        elif leader is row and len(self._table.rows) > 1:
            level, unjudged = (
                ", ".join(paper_name(other) for other in self._table.rows if other["verdict"] == verdict)
                for verdict in ("inconclusive", "too few seeds")
            )
            unsettled = f", but the data cannot tell it from {level}" if level else ""
            waiting = f" There are too few seeds to judge it against {unjudged}." if unjudged else ""
            yield literal(f"It has the best {label(row['metric'])}{unsettled}.{waiting}")
        if row["note"]:
            yield literal(row["note"], "yellow")
        for finding in self._findings(row):
            if finding["kind"] not in _SAID_ABOVE:
                yield literal(f"• {finding['detail']}")

    def on_live_table_moved(self, event: LiveTable.Moved) -> None:
        self._show_benchmark() if event.table is self._benchmarks else self._show_method()

    def on_live_table_chosen(self, event: LiveTable.Chosen) -> None:
        self._table.focus() if event.table is self._benchmarks else self.action_open("slices")

    def action_open(self, tab: str) -> None:
        if self._table.row:
            self.app.push_screen(MethodPage(self._table.row, self._table.rows, tab))

    def action_metric(self, step: int) -> None:
        if self._table.row:
            metrics = self._metrics()
            self._metric = metrics[(metrics.index(self._table.row["metric"]) + step) % len(metrics)]
            self._show_benchmark()

    def action_benchmark(self, step: int) -> None:
        if benchmarks := self._benchmarks.rows:
            self._benchmarks.go_to(benchmarks[(self._benchmarks.cursor + step) % len(benchmarks)]["benchmark_id"])

    def action_launch(self) -> None:
        if (chosen := self._benchmarks.row) and chosen["shared_benchmark"]:
            self.workbench.prefill = _as_launched(chosen)
        self.workbench.action_open("launch")


def _as_launched(benchmark: Row) -> Prefill:
    """With the same data and settings, more papers join these standings."""
    request, owned = flattened(benchmark["request"]), flattened(benchmark["settings"])
    names = {"dataset": "dataset", "columns": "columns", "data-dir": "data_dir", "baseline": "baseline"}
    options = {option: request.get(name) or "" for option, name in names.items()}
    changed = {name: request[f"changed.{name}"] for name in owned if f"changed.{name}" in request}
    settings = {
        name: value.replace(",", "\\,") if isinstance(value, str) else json.dumps(value)
        for name, value in changed.items()
    }
    return Prefill(benchmark["papers"], options | {"benchmark": benchmark["benchmark"], "needed": "true"}, settings)


def _set_apart(benchmarks: Sequence[Row]) -> list[Row]:
    """Adds the settings that tell each from the others of its name and data."""
    described = []
    for benchmark in benchmarks:
        alike = [
            b for b in benchmarks if (b["benchmark"], b["dataset"]) == (benchmark["benchmark"], benchmark["dataset"])
        ]
        others = [flattened(other["settings"]) for other in alike]
        own = flattened(benchmark["settings"]).items()
        apart = " ".join(f"{name}={value}" for name, value in own if any(o.get(name) != value for o in others))
        described.append(benchmark | {"apart": apart or ("other data or code" if benchmark is not alike[0] else None)})
    return described

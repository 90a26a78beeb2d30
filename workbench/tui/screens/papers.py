"""The Papers screen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from duckdb import DuckDBPyConnection
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from workbench.tui.cells import literal, state
from workbench.tui.labels import metric_name, paper_name, rival_name
from workbench.tui.paper_results import PaperResults, circumstances
from workbench.tui.prefill import Prefill
from workbench.tui.screens.page import Page
from workbench.tui.statements import Row, select
from workbench.tui.widgets.filter import Filter
from workbench.tui.widgets.forest import lift_figure
from workbench.tui.widgets.paper_details import PaperDetails
from workbench.tui.widgets.table import LiveTable, TableColumn

_WELCOME = "Nothing has been run or loaded yet. [b]h[/b] loads the history. [b]r[/b] runs this paper."
_COLUMNS = (
    TableColumn("paper", "paper", paper_name, elastic=True, widest=30),
    TableColumn("verdict", "verdict here", lambda row: state(row["verdict"] or "not run") + " (smoke)" * row["smoke"]),
    TableColumn("lift", "lift (95% interval)", sparse=True),
    TableColumn("metric", "of", sparse=True, elastic=True, widest=44),
    TableColumn("rival", "against", sparse=True, elastic=True, widest=24, spare=2),
    TableColumn("history", "in history", lambda row: state(row["history"]), sparse=True, spare=1),
    TableColumn("circumstances", "on", sparse=True, elastic=True, spare=4),
    TableColumn(
        "summary", "it proposes", lambda row: row["summary"] or row["title"] or "", elastic=True, widest=200, spare=3
    ),
)
_NO_LIFT = {"verdict": None, "n": None, "users": None}


@dataclass
class _PaperRows:
    """Every paper's rows are read at once, so that moving the cursor needs no query."""

    papers: list[Row]
    rows: dict[str, dict[str, list[Row]]] = field(default_factory=dict)  # by PaperResults' field, then by paper

    @property
    def complete(self) -> bool:
        return "findings" in self.rows

    def of(self, paper: Row) -> PaperResults:
        return PaperResults(paper, **{name: rows.get(paper["paper"], []) for name, rows in self.rows.items()})


class PapersPage(Page):
    """Does the gain hold up? The table gives each paper's method against its baseline on the primary metric, in its
    newest experiment here (smoke runs come last) and in ingested history.

    Below is the chosen paper: what it proposes and claims, what happened here, and whether that was a fair test. Then
    each claim stands beside the results.
    """

    TAB = "papers"
    AUTO_FOCUS = "LiveTable"
    DEFAULT_CSS = """
    PapersPage {
        #welcome { display: none; padding: 0 1; background: $primary-muted; }
        LiveTable { height: 9; max-height: 38%; }
        #paper { height: 1fr; padding-left: 1; scrollbar-gutter: stable; }
    }
    """
    BINDINGS: ClassVar = [
        Binding("enter", "read", "Read", tooltip="Give the whole screen to this paper, or go back"),
        Binding("escape", "back", "Back to the list of papers", show=False),
        Binding("r", "run", "Run", tooltip="Run this paper's missing seeds with the default settings"),
        Binding("l", "launch", "Launch…", tooltip="Choose settings, and launch this paper"),
        Binding("e", "experiment(1)", "Experiment", tooltip="Show the paper's next experiment in full"),
        Binding("E", "experiment(-1)", "Show the previous experiment", show=False),
        Binding("h", "history", "Load history", tooltip="Ingest the bundled history"),
        Binding("slash", "filter", "Filter", priority=True),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._table = LiveTable(_COLUMNS, identity="paper", empty="Reading the warehouse…", classes="pane")
        self._filter = Filter(self._table, "paper, title or verdict")
        self._evidence = _PaperRows([])
        self._chosen: dict[str, str] = {}  # by paper, the experiment that the user stepped to
        self._places: dict[str, int] = {}  # rows stay where they were first shown

    def body(self) -> ComposeResult:
        yield from (Static(_WELCOME, id="welcome"), self._filter, self._table)
        yield VerticalScroll(Static(id="details"), id="paper", classes="pane")

    def read(self, connection: DuckDBPyConnection) -> Iterator[_PaperRows]:
        """The statistics take their time, so the first reading shows each part as it comes."""
        stepwise = not self._evidence.complete
        papers, experiments = select(connection, "papers"), select(connection, "paper_experiments")
        if stepwise:
            yield _PaperRows(papers)
        lifts = select(connection, "paper_lifts") if experiments else []
        headlines = {lift["experiment_id"]: lift for lift in lifts if lift["is_headline"]}
        experiments = [e | headlines.get(e["experiment_id"], _NO_LIFT) for e in experiments]
        rows = {"experiments": _by_paper(experiments), "lifts": _by_paper(lifts)}
        if stepwise:
            yield _PaperRows(papers, rows)
        rest = {name: _by_paper(select(connection, f"paper_{name}")) for name in ("claims", "findings")}
        yield _PaperRows(papers, rows | rest)

    def show(self, data: _PaperRows) -> None:
        first = not self._places
        self._evidence = data
        for paper in data.papers:
            self._places.setdefault(paper["paper"], len(self._places))
        self.query_one("#welcome").display = data.rows.get("experiments") == {}
        self._table.show([self._headline(p) for p in sorted(data.papers, key=lambda p: self._places[p["paper"]])])
        self._table.styles.height = len(data.papers) + 3
        if first and data.papers:
            self._table.go_to(max(data.papers, key=lambda paper: paper["finished_at"] or 0)["paper"])
        if launched := self.newly_launched(data.papers):
            self._chosen.pop(launched["paper"], None)
            self._table.go_to(launched["paper"])
        if self.workbench.wanted_paper:
            self._table.go_to(self.workbench.wanted_paper)
            self.workbench.wanted_paper = None
        self._show_paper()

    def _headline(self, paper: Row) -> Row:
        results = self._evidence.of(paper)
        judged = [e for e in results.experiments if e["verdict"]]
        here = next((e for e in judged if e["origin"] != "ingested"), None)
        # Only the findings tell a leaked figure from a gain.
        past = next((e for e in judged if e["origin"] == "ingested" and self._evidence.complete), None)
        return paper | {
            "verdict": here["verdict"] if here else paper["status"],
            "smoke": here is not None and here["budget"] == "smoke",
            "lift": here and lift_figure(here),
            "metric": here and "↓ " * (here["higher_is_better"] is False) + metric_name(here),
            "rival": here and rival_name(here),
            "circumstances": here and circumstances(here),
            "history": past and results.verdict(past),
        }

    def _experiments(self) -> Sequence[Row]:
        return self._evidence.of(self._table.row).experiments if self._table.row else []

    def _experiment(self) -> Row | None:
        experiments = self._experiments()
        chosen = [e for e in experiments if e["experiment_id"] == self._chosen.get(e["paper"])]
        return next(iter(chosen or experiments), None)

    def _show_paper(self) -> None:
        pane, content, paper = self.query_one("#paper"), self.query_one("#details", Static), self._table.row
        pane.border_title = literal(paper["title"] or paper["paper"]) if paper else ""
        experiments, chosen = self._experiments(), self._experiment()
        pane.border_subtitle = f"experiment {experiments.index(chosen) + 1} of {len(experiments)}" if chosen else ""
        content.update(PaperDetails(self._evidence.of(paper), chosen) if paper and self._evidence.complete else "")

    def on_live_table_moved(self) -> None:
        self.query_one("#paper").scroll_home(animate=False)
        self._show_paper()

    def on_live_table_chosen(self) -> None:
        self.action_read()

    def action_read(self) -> None:
        self._table.display = not self._table.display
        (self._table if self._table.display else self.query_one("#paper")).focus()

    def action_back(self) -> None:
        self._table.display = True
        self._filter.action_clear()

    def action_filter(self) -> None:
        self._table.display = True
        self._filter.open()

    def action_experiment(self, step: int) -> None:
        if chosen := self._experiment():
            experiments = self._experiments()
            after = experiments[(experiments.index(chosen) + step) % len(experiments)]
            self._chosen[chosen["paper"]] = after["experiment_id"]
            self._show_paper()

    def action_history(self) -> None:
        if not self.workbench.is_busy_with("ingest"):
            self.workbench.engine("ingest", "--bundled")
            self.workbench.tell("Loading the history…")

    def action_run(self) -> None:
        if self._table.row:
            self.workbench.engine("run", "--needed", "--", self._table.row["paper"])
            self.workbench.plotted = ()
            self.workbench.action_open("curves")

    def action_launch(self) -> None:
        self.workbench.prefill = Prefill([self._table.row["paper"]] if self._table.row else [])
        self.workbench.action_open("launch")


def _by_paper(rows: list[Row]) -> dict[str, list[Row]]:
    grouped: dict[str, list[Row]] = {}
    for row in rows:
        grouped.setdefault(row["paper"], []).append(row)
    return grouped

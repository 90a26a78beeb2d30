"""The screen that `workbench demo` opens on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from duckdb import DuckDBPyConnection
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from workbench.tui.cells import literal, state
from workbench.tui.demo_plan import EASE_ITEMS, OWN_DATA, DemoPlan
from workbench.tui.labels import label, paper_name, rival_name
from workbench.tui.screens.page import Page
from workbench.tui.statements import Row, select
from workbench.tui.tail import Tail
from workbench.tui.widgets.chart import LineChart
from workbench.tui.widgets.drawing import Series
from workbench.tui.widgets.forest import lift_figure
from workbench.tui.widgets.standings_table import StandingsTable
from workbench.tui.widgets.table import LiveTable, TableColumn

_QUESTION = Text.assemble(
    ("Does a paper's gain hold up on your data? ", "bold"),
    "This demo asks it of the bundled MovieLens sample, ml-small: 100,004 ratings of 9,066 films by 671 users.",
)
_NEXT = Text.assemble(
    "Now ask it of your own data, a table with the columns user, item and timestamp:\n",
    literal(f"  {OWN_DATA}", "bold cyan"),
    "\nAdd --baseline FILE to set every method against your own model's lists.",
)
_TAIL_SECONDS = 1.0  # drawing takes CPU time from the training
_PAPERS = (
    TableColumn("paper", "paper", paper_name),
    TableColumn("verdict", "verdict", lambda row: _outcome(row)),
    TableColumn("lift", "lift (95% interval)", sparse=True),
    TableColumn("measure", "of", sparse=True, elastic=True, widest=50),
    TableColumn("rival", "against", sparse=True, elastic=True, widest=24, spare=1),
    TableColumn("summary", "it proposes", elastic=True, widest=200, spare=2),
)


@dataclass(frozen=True)
class _Progress:
    steps: Sequence[Row] = ()  # the plan's methods and papers
    standings: Sequence[Row] = ()
    headlines: Sequence[Row] = ()


class DemoPage(Page):
    """The demo first ranks four standard methods and plain popularity on one benchmark. It then trains five recent
    papers, three seeds each, and sets each against its own baseline.

    Those five used private data, for which film ratings only stand in. So a verdict here shows how the workbench
    judges, and can neither prove nor refute a paper. The runs go on if you quit.
    """

    TAB = "demo"
    AUTO_FOCUS = "StandingsTable"
    DEFAULT_CSS = """
    DemoPage {
        & > Static { height: auto; padding: 0 1; }
        LiveTable { margin: 0 1; overflow: hidden hidden; }
        LiveTable:blur > .table--cursor { background: transparent; text-style: none; }
        .step { border-top: solid $foreground 30%; border-title-color: $foreground; border-title-style: bold; }
        LineChart { height: 1fr; padding: 0 1; }
        & > #next { display: none; background: $primary-muted; dock: bottom; margin-bottom: 1; }
        &.-wide .step { margin-top: 1; }
    }
    """
    BINDINGS: ClassVar = [
        Binding("8", "app.open('standings')", "Standings", tooltip="See the standings in full"),
        Binding("1", "app.open('papers')", "Papers", tooltip="Read what each paper claims, and what happened here"),
        Binding("4", "app.open('curves')", "Curves", tooltip="See every training curve"),
        Binding("2", "app.open('launch')", "Launch", tooltip="Run papers on your own data"),
        Binding("question_mark", "app.help", "What the words mean", tooltip="Explain this screen"),
        Binding("q", "app.quit", "Quit", tooltip="Quit; runs go on"),
    ]

    def __init__(self) -> None:
        super().__init__()
        assert self.workbench.demo
        self._plan: DemoPlan = self.workbench.demo
        self._standings = StandingsTable(empty="The first method is being fitted…")
        self._papers = LiveTable(_PAPERS, identity="paper")
        self._chart = LineChart(legend=False, classes="step")
        self._chart.can_focus = False
        self._tail = Tail(self.workbench.warehouse)
        self._data = _Progress()

    def body(self) -> ComposeResult:
        yield from (Static(_QUESTION, id="question"), Static(id="methods", classes="step"), self._standings)
        yield from (Static(id="papers", classes="step"), self._papers, self._chart, Static(_NEXT, id="next"))

    def on_mount(self) -> None:
        self._ticker = self.set_interval(_TAIL_SECONDS, self._draw_loss, pause=True)
        self.show(self._data)

    def read(self, connection: DuckDBPyConnection) -> Iterator[_Progress]:
        """Statistics are worked out again only when a run has finished, as they take CPU time from the training."""
        steps, known = self._plan.progress(connection), self._data
        standings, headlines = known.standings, known.headlines
        if _finished(steps, self._plan.methods) != _finished(known.steps, self._plan.methods):
            benchmarks = {step["benchmark_id"] for step in steps if step["paper"] in self._plan.methods}
            standings = [r for r in select(connection, "standings") if r["benchmark_id"] in benchmarks]
            standings = [row for row in standings if row["metric"] == standings[0]["metric"]]
        if _finished(steps, self._plan.papers) != _finished(known.steps, self._plan.papers):
            headlines = [lift for lift in select(connection, "paper_lifts") if lift["is_headline"]]
        yield _Progress(steps, standings, headlines)

    def show(self, data: _Progress) -> None:
        self._data, plan = data, self._plan
        methods = [step for step in data.steps if step["paper"] in plan.methods]
        papers = [step for step in data.steps if step["paper"] in plan.papers]
        ended = bool(data.steps) and not (self.workbench.is_running_papers or any(s["active"] for s in data.steps))
        begun = ended or any(step["experiment_id"] for step in papers)

        self._standings.rank(data.standings)
        self._standings.styles.height = max(2, len(data.standings) + 1)
        if ended:
            self._standings.empty = "No method has finished. 3 shows why."
        self._step("#methods", "1. Which method recommends films best?", methods, self._protocol())

        lifts = {lift["experiment_id"]: lift for lift in data.headlines}
        self._papers.show([_judged(step, lifts.get(step["experiment_id"]), ended) for step in papers])
        self._papers.styles.height = len(papers) + 1
        self._papers.display = begun or self.size.height > 30
        caveat = "Ratings only stand in for these papers' own data. 1 explains each result."
        about = caveat if begun else f"Next: {', '.join(map(paper_name, papers))}." * bool(papers)
        self._step("#papers", "2. Do five papers hold up on stand-in data?", papers, about)
        cramped = begun and not ended and self.size.height < 28  # the loss needs the room
        self.query_one("#papers").styles.height = 1 if cramped else "auto"
        self.query_one("#question").display = not cramped

        self.query_one("#next").display, self._chart.display = ended, not ended
        self._tail.follow(run["run_id"] for step in data.steps for run in step["running"])
        (self._ticker.pause if ended else self._ticker.resume)()
        self._draw_loss()

    def _protocol(self) -> str:
        if self._plan.budget == "smoke":
            return "A smoke budget only shows that the methods run. The split ignores time."
        capped = f" For speed, EASE models only {EASE_ITEMS:,} films." if self._plan.caps_ease else ""
        roomy = f" {label('ndcg_at_10')} says how high a method ranks them, from 0 to 1.{capped}"
        return "A random tenth of each user's liked films is hidden: the split ignores time." + roomy * (
            self.size.height >= 30
        )

    def _step(self, name: str, question: str, steps: Sequence[Row], about: str) -> None:
        done = sum(bool(step["finished"] and not step["active"]) for step in steps)
        progress = f"  {'█' * 2 * done}{'░' * 2 * (len(steps) - done)} {done} of {len(steps)} done" if steps else ""
        heading = self.query_one(name, Static)
        heading.border_title = literal(question + progress)
        heading.update(literal(about, "dim"))

    def _draw_loss(self) -> None:
        """Of the run that has been training for longest, among those that have a loss."""
        if not self.is_current:
            return
        self._tail.poll()
        self._chart.notice = ""
        running = [(step, run) for step in self._data.steps for run in step["running"]]
        for step, run in running:
            losses = [curve for curve in self._tail.points if curve[0] == run["run_id"] and curve[2] == "loss"]
            if losses:
                points = list(self._tail.points[losses[-1]])
                latest = f"loss {points[-1].value:.4g} at step {points[-1].last:,}"
                stage = label(losses[-1][1])
                self._chart.border_title = literal(
                    f"Training {paper_name(step)}, seed {run['seed']}, {stage}: {latest}"
                )
                self._chart.show([Series("loss", points)], (points[0].first, points[-1].last))
                return
        names = ", ".join(dict.fromkeys(paper_name(step) for step, _ in running))
        self._chart.border_title = literal(f"Running {names}" if names else "Starting")
        self._chart.notice = "The loss appears here while a model trains step by step."
        self._chart.show([])

    def on_resize(self) -> None:
        self.show(self._data)

    def on_live_table_chosen(self, event: LiveTable.Chosen) -> None:
        if event.table is self._papers:
            self.workbench.wanted_paper = event.row["paper"]
        self.workbench.action_open("papers" if event.table is self._papers else "standings")


def _finished(steps: Sequence[Row], papers: Sequence[str]) -> list[tuple[str, int]]:
    return [(step["experiment_id"], step["finished"]) for step in steps if step["paper"] in papers and step["finished"]]


def _judged(step: Row, lift: Row | None, ended: bool) -> Row:
    """A paper has no verdict until its last seed has ended."""
    if lift is None or step["active"]:
        waiting = "queued" if step["active"] or not ended else step["status"] or "not run"
        return (
            step | dict.fromkeys(("lift", "measure", "rival")) | {"verdict": "running" if step["running"] else waiting}
        )
    measure = f"less is better: {label(lift['metric'])}" if lift["higher_is_better"] is False else label(lift["metric"])
    return step | {"verdict": lift["verdict"], "lift": lift_figure(lift), "measure": measure, "rival": rival_name(lift)}


def _outcome(step: Row) -> Text:
    seeds = f" {step['finished']}/{step['finished'] + step['active']}" if step["verdict"] == "running" else ""
    return state(step["verdict"]) + seeds

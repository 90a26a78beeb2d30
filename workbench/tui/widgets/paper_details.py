"""All that the warehouse says of one paper, as a page to read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from workbench.tui.cells import clock, literal, state
from workbench.tui.labels import arm_name, label, metric_name, rival_name
from workbench.tui.paper_results import PaperResults, circumstances
from workbench.tui.statements import Row
from workbench.tui.widgets.forest import ForestPlot, ForestRow, lift_figure
from workbench.tui.widgets.paper_overview import overview, stated
from workbench.tui.widgets.sections import grid, heading

_BESIDE = 3  # experiments of history and, again, of local origin that stand beside a claim
_LISTED = 12
# What a claim's verdict adds to the verdict of the lift that stands beside it.
_BEARING = {
    "same direction": "proxy: agrees",
    "opposite direction": "proxy: disagrees",
    "reproduced": "reproduces it",
    "not reproduced": "misses it",
}
Parts = Iterator[RenderableType]


@dataclass(frozen=True)
class PaperDetails:
    results: PaperResults
    chosen: Row | None  # the experiment that is shown in full

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        paper = self.results.paper
        name = f" ({self.results.name(self.chosen)})" if self.chosen else ""
        sections = {
            "Claims: ◆ published, ● measured, with its 95% interval": self._claims(),
            f"Every metric{name}": self._lifts(method=True),
            "Findings": self._findings(),
            f"Ablations and controls{name}": self._lifts(method=False),
            "Claims that are not measured": self._unmeasured(),
            "The reproduction omits": _bullets(paper["omitted"]),
            "It departs from the paper": _bullets(paper["departures"]),
            "Experiments": self._experiments(),
            "About": self._about(),
        }
        yield from (overview(self.results, self.chosen), Text())
        for title, parts in sections.items():
            if content := list(parts):
                yield from (heading(title), *content, Text())

    def _beside(self) -> dict[str, Row]:
        ours = [e for e in self.results.experiments if e["origin"] != "ingested"][:_BESIDE]
        history = [e for e in self.results.experiments if e["origin"] == "ingested"][:_BESIDE]
        return {e["experiment_id"]: e for e in [*([self.chosen] if self.chosen else []), *ours, *history]}

    def _measured(self) -> list[Row]:
        """A smoke run judges no claim."""
        return [row for row in self.results.claims if row["experiment_id"] and row["budget"] != "smoke"]

    def _claims(self) -> Parts:
        beside, name = self._beside(), self.results.name
        by_unit: dict[str, list[ForestRow | Text]] = {}
        notes: dict[tuple[str, str], None] = {}
        for _, rows in groupby(self._measured(), lambda row: row["claim"]):
            measured = {row["experiment_id"]: row for row in rows}
            claim = next((measured[key] for key in beside if key in measured), next(iter(measured.values())))
            lift = self._lift_beside(claim)
            arms = f" of {arm_name(lift)} against {rival_name(lift)}" if lift else ""
            counterpart = literal(
                f" · measured as {metric_name(lift) if lift else label(claim['metric'])}{arms}", "dim"
            )
            lines = by_unit.setdefault(claim["unit"], [])
            lines.append(Text.assemble(literal(claim["description"] or claim["claim"]), counterpart))
            lines.append(ForestRow("paper", claim["paper_value"], remark=claim["setting"] or "", published=True))
            for row in (measured[key] for key in beside if key in measured):
                numbers = row["local_value"], row["ci95_low"], row["ci95_high"]
                lines.append(ForestRow(name(row), *numbers, *self._judged(row, beside[row["experiment_id"]])))
                if row["note"] and row["verdict"] == "invalid":
                    notes[name(row), row["note"]] = None
                elif row["note"] and row["comparability"] == "like-for-like":
                    lines.append(literal(row["note"], "dim"))
        yield from (ForestPlot(lines, unit) for unit, lines in by_unit.items())
        if by_unit:
            shown = {row["experiment_id"] for row in self._measured()}
            key = [(name(e), _described(e)) for e in beside.values() if e["experiment_id"] in shown]
            yield grid([literal(name, "dim"), literal(text, "dim")] for name, text in [*key, *notes])

    def _lift_beside(self, claim: Row) -> Row | None:
        same = ("variant", "baseline", "metric")
        return next(
            (lift for lift in self.results.lifts_of(claim) if all(lift[key] == claim[key] for key in same)), None
        )

    def _judged(self, claim: Row, experiment: Row) -> tuple[str | None, str]:
        """A lift keeps its one verdict, and a remark says how it bears on the claim. A level has only the claim's."""
        proxy = claim["comparability"] == "proxy"
        if (lift := self._lift_beside(claim)) is None:
            undecided = proxy and claim["verdict"] == "inconclusive"
            return None if undecided else self.results.verdict(claim), claim["comparability"]
        if (verdict := self.results.verdict(lift)) in ("leaked", "invalid"):
            return verdict, ""
        made_up = experiment["is_generated"] or experiment["is_stand_in"]
        if made_up or (claim["fair_test"] is False and claim["verdict"] not in _BEARING):
            return verdict, "not a fair test"
        return verdict, _BEARING.get(claim["verdict"], "proxy" if proxy else "leaves it open")

    def _unmeasured(self) -> Parts:
        measured = {row["claim"] for row in self._measured()}
        if claims := {row["claim"]: row for row in self.results.claims if row["claim"] not in measured}:
            yield grid(
                [literal(stated(row)), literal(row["description"] or key), literal(row["setting"] or "", "dim")]
                for key, row in claims.items()
            )

    def _lifts(self, *, method: bool) -> Parts:
        """The method on every metric, or the other arms on the headline metric."""
        if not (chosen := self.chosen) or not chosen["verdict"]:
            return
        lifts = [
            lift
            for lift in self.results.lifts_of(chosen)
            if lift["against_baseline"] and (lift["variant"] == chosen["variant"]) == method
            if method or lift["metric"] == chosen["metric"]
        ]
        if not lifts:
            return
        subject = "The method" if method else f"Each arm's {metric_name(chosen)}"
        lines: list[ForestRow | Text] = [literal(f"{subject} against {rival_name(chosen)}")]
        for lift in lifts:
            lower = lift["higher_is_better"] is False
            name = "↓ " * lower + label(lift["metric"]) if method else arm_name(lift)
            remark = "primary" * lift["is_primary"] if method else lift["role"] or ""
            numbers = lift["lift_percent"], lift["ci95_low"], lift["ci95_high"]
            lines.append(ForestRow(name, *numbers, self.results.verdict(lift), remark, text=lift_figure(lift)))
            if lift["is_headline"] and lift["note"]:
                lines.append(literal(lift["note"], "dim"))
        if method and any(lift["higher_is_better"] is False for lift in lifts):
            lines[0] = Text.assemble(
                literal(f"{subject} against {rival_name(chosen)}"), (" · ↓ lower is better", "dim")
            )
        yield ForestPlot(lines, "percent")
        if any(
            lift["verdict"] == "inconclusive" and (lift["ci95_low"] or 0) * (lift["ci95_high"] or 0) > 0
            for lift in lifts
        ):
            yield Text("Verdicts allow for the number of comparisons (Holm); the intervals do not.", "dim")

    def _findings(self) -> Parts:
        rows = [
            [
                literal(self.results.name(experiment), "dim"),
                Text.assemble(
                    ("✗ invalidates: ", "red") if row["invalidates"] else "", literal(row["detail"] or row["kind"])
                ),
            ]
            for experiment in self._beside().values()
            for row in self.results.findings_of(experiment)
        ]
        if rows:
            yield grid(rows)

    def _experiments(self) -> Parts:
        if not self.chosen:
            return
        experiments = self.results.experiments
        start = max(0, experiments.index(self.chosen) - _LISTED + 1)
        yield grid(
            [
                literal(f"{'▸' if e is self.chosen else ' '} {self.results.name(e)}"),
                state(e["verdict"] and self.results.verdict(e)),
                literal(lift_figure(e) if e["verdict"] else "no lift"),
                literal(f"{circumstances(e)} · {clock(e['created_at'])}", "dim"),
            ]
            for e in experiments[start : start + _LISTED]
        )
        if len(experiments) > _LISTED:
            yield Text(f"{_LISTED} of {len(experiments):,}. e steps through them all.", "dim")

    def _about(self) -> Parts:
        paper = self.results.paper
        facts = {name: paper[name] for name in ("title", "organization", "fidelity")}
        facts |= {"arXiv": paper["arxiv_id"], "address": paper["url"], "in commands": paper["paper"]}
        if self.chosen:
            facts["its report"] = f"workbench report {self.chosen['experiment_id']}"
        yield grid([literal(name, "dim"), literal(text)] for name, text in facts.items() if text)


def _described(experiment: Row) -> str:
    """History has arms of its own, which may not be those named beside a claim."""
    if experiment["origin"] != "ingested" or not experiment["verdict"]:
        return circumstances(experiment)
    return f"{circumstances(experiment)}; its {arm_name(experiment)} against its {rival_name(experiment)}"


def _bullets(items: Sequence[str] | None) -> Parts:
    if items:
        yield grid([Text("•"), literal(item)] for item in items)

"""The sentences that open a paper's page: its idea, its claim, what happened here, and whether that was a fair test."""

from collections.abc import Iterator, Sequence

from rich.table import Table
from rich.text import Text

from engine.summary.figures import detectable_text
from workbench.tui.cells import literal, state
from workbench.tui.labels import arm_name, is_description, metric_name, paper_name, rival_name
from workbench.tui.paper_results import PaperResults, circumstances
from workbench.tui.statements import Row
from workbench.tui.widgets.forest import figure, lift_figure
from workbench.tui.widgets.sections import grid

_AGAINST = {
    "better": "than",
    "worse": "than",
    "higher": "than",
    "lower": "than",
    "too few seeds": "for a verdict against",
}
_NOT_RUN = "Nothing yet. r runs it on the bundled data, and l on yours."


def overview(results: PaperResults, chosen: Row | None) -> Table:
    """`chosen` is the experiment that it speaks of."""
    paper, ingested = results.paper, chosen is not None and chosen["origin"] == "ingested"
    sections = {
        "It proposes": [literal(paper["summary"])] if paper["summary"] else [],
        "It claims": _claim(results),
        "In history" if ingested else "Here": _outcome(results, chosen),
        "On": [literal(f"{circumstances(chosen)}.")] if chosen and circumstances(chosen) else [],
        "A fair test?": [_fairness(paper, chosen, results.findings_of(chosen))] if chosen and chosen["verdict"] else [],
        "Its rivals": _rivals(results, chosen),
    }
    if not ingested:
        sections["In history"] = _leak(results)
    return grid(
        [literal("" if number else title, "bold"), line]
        for title, lines in sections.items()
        for number, line in enumerate(lines)
    )


def stated(claim: Row) -> str:
    """A claim's own words for its figure, unless they are the bare number."""
    text = claim["value_text"] or ""
    bare = not text.strip("+-.0123456789e") and claim["paper_value"] is not None
    return figure(claim["paper_value"], claim["unit"]) if bare else text


def _claim(results: PaperResults) -> Iterator[Text]:
    if not results.claims:
        return
    first, others = results.claims[0], len({row["claim"] for row in results.claims}) - 1
    sentence = f"{(first['description'] or first['claim']).rstrip('.')}: {stated(first)}"
    against = f" against “{rival}”" if (rival := first["claimed_against"]) and rival not in sentence else ""
    yield Text.assemble(literal(f"{sentence}{against}."), (f" {others} more below." if others else "", "dim"))


def _outcome(results: PaperResults, chosen: Row | None) -> Iterator[Text]:
    if chosen is None or not chosen["verdict"]:
        status = results.paper["status"]
        waiting = "No run has finished. 3 shows why." if status not in ("queued", "running") else "It is under way."
        yield literal(_NOT_RUN if chosen is None else "It has no baseline arm." if chosen["finished"] else waiting)
        return
    name = paper_name(results.paper) if chosen["role"] == "method" and results.paper["name"] else arm_name(chosen)
    how = f" ({chosen['label']})" if is_description(chosen["label"]) and chosen["label"] != name else ""
    smallest = f" It could have detected {size} or more." if (size := detectable_text(chosen)) else ""
    # The baseline may be weak, and at 80 by 24 the rivals' own lines are out of sight.
    beaten_by = [rival_name(lift) for lift in _rival_lifts(results, chosen) if results.verdict(lift) == "worse"]
    yield Text.assemble(
        literal(f"{name}{how} {'has' if chosen['verdict'] == 'too few seeds' else 'is'} "),
        _judged(results, chosen, f" on {metric_name(chosen)}"),
        smallest,
        literal(f" It loses to {' and to '.join(beaten_by)}." if beaten_by else ""),
    )


def _judged(results: PaperResults, lift: Row, measure: str = "") -> Text:
    verdict = results.verdict(lift)
    against = f" {_AGAINST.get(verdict, 'against')} {rival_name(lift)}{measure}"
    return Text.assemble(state(verdict), literal(f"{against}: {lift_figure(lift) or 'no figure'}."))


def _rival_lifts(results: PaperResults, chosen: Row | None) -> list[Row]:
    return [lift for lift in results.lifts_of(chosen) if lift["is_primary"] and not lift["is_headline"]]


def _rivals(results: PaperResults, chosen: Row | None) -> Iterator[Text]:
    return (_judged(results, lift) for lift in _rival_lifts(results, chosen))


def _fairness(paper: Row, experiment: Row, findings: Sequence[Row]) -> Text:
    """The gravest reasons come first."""
    details = {row["kind"]: row["detail"] for row in reversed(findings)}
    reasons = [row["detail"] for row in findings if row["invalidates"] and experiment["verdict"] == "invalid"][:1]
    reasons += [details[kind] for kind in ("known_leak", "smoke_budget", "stand_in") if kind in details]
    if experiment["is_generated"]:
        reasons.append("The data is generated: it is a control of the pipeline, and says nothing of the paper's claim.")
    if "precondition_failed" in details:
        reasons.append(f"A precondition failed: {details['precondition_failed']}")
    if experiment["origin"] == "local" and experiment["protocol"] == "historical":
        reasons.append("The historical protocol repeats an old set-up, faults included.")
    if reasons or experiment["verdict"] == "invalid":
        return Text.assemble(literal("No. ", "yellow"), literal(" ".join(filter(None, reasons))))
    if experiment["origin"] != "local":
        return literal("Unknown. The workbench did not run it, so its split and its scoring are unchecked.")
    if experiment["benchmark_id"] is None:
        return literal("Unknown. It was run by a version that did not check. r runs it again.")
    if paper["own_kind"]:
        return literal(f"Yes. The data holds {paper['own_kind']}, as the paper's does, and no precondition failed.")
    limits = ["the split ignores time"] * ("random_split" in details) + ["it was not tuned"] * (
        not experiment["trials"]
    )
    return literal(f"In part: {' and '.join(limits)}." if limits else "Yes. No finding speaks against it.")


def _leak(results: PaperResults) -> Iterator[Text]:
    for finding in [row for row in results.findings if row["kind"] == "known_leak"][:1]:
        yield Text.assemble(state("leaked"), literal(f": {finding['detail'].removeprefix('Leaked: ')}"))

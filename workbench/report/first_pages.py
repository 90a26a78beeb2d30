"""The pages for the person who decides: one for each shared benchmark, and one for the papers on their own tasks."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import PurePath

from engine.adapter.benchmarks import BENCHMARKS
from engine.summary.blocks import Block, Heading, Items, Line, Note, PageHeading, Paragraph, Recommendation, Table
from engine.summary.decisions import gain_text, reason_text, recommendation_text
from engine.summary.evidence import Evidence
from engine.summary.figures import Row, interval_text, label, lift_text, number, seconds_text
from engine.summary.standings import Standings
from engine.summary.tables import caveats, headed, value_text
from workbench.report.forest import place_text, standings_chart
from workbench.report.plots import Plot

_MOST_LOSSES = 4
_NDCG = "NDCG runs from 0 to 1. It is higher, the nearer the top of each user's list are the items that they chose."
_MEANINGS = {
    "light users": "the third with the least history",
    "middle users": "the middle third by history",
    "heavy users": "the third with the most history",
    "head items": "the most popular fifth",
    "tail items": "outside the most popular fifth",
    "new items": "first met in the test",
}
_BUNDLED = "the bundled film ratings"
_READING = (
    "A line is one method's own 95% interval, and the rival's score is uncertain too. "
    "Only the table below says whether a gain is real."
)
# A reader must know of these whichever rule applied.
_OF_PRODUCTION = ("production_too_good", "production_missing_users", "production_short_lists")
# The settings that change what is asked, with the values that go without saying.
_USUAL = {"target": "", "repeats": False, "test_from": "", "min_rating": 0}


def first_pages(
    decisions: Sequence[Row],
    standings: Sequence[Standings],
    experiments: Sequence[Evidence],
    papers: Mapping[str, Row],
    *,
    plots: bool,
) -> Iterator[Block | Plot]:
    by_id = {evidence.id: evidence for evidence in experiments}
    picks = {row["benchmark_id"]: by_id[row["experiment_id"]] for row in reversed(decisions)}
    pages: list[tuple[str, Iterator[Block | Plot]]] = []
    for each in standings:
        own = [row for row in decisions if row["benchmark_id"] == each.benchmark["benchmark_id"]]
        entries = [row for row in each.rows if row["metric"] == own[0]["metric"]]
        body = _benchmark_page(each.benchmark, entries, own, by_id, papers, plots=plots)
        bundled = [_BUNDLED] if each.benchmark["dataset"] == "ml-small" else []
        pages.append((headed(_told_apart(each, standings, picks), [*bundled, *each.caveats(entries)]), body))
    if alone := [row for row in decisions if not row["shared_benchmark"]]:
        pages.append(("Papers on their own tasks", _own_tasks_page(alone, by_id, papers)))
    for place, (title, body) in enumerate(pages):
        yield PageHeading(title) if place else Heading(title)
        yield from body
    if not pages:
        yield Paragraph(
            "There is no recommendation. One needs a method and a baseline that were run or logged here, on a primary "
            "metric. Of a paper's experiments on a benchmark, only the one in the standings gets one.",
            strong=True,
        )


def _told_apart(one: Standings, every: Sequence[Standings], picks: Mapping[str, Evidence]) -> str:
    """Its name, with the settings and columns in which it differs from others of that name, or else with its id."""

    def set_up(each: Standings) -> set[str]:
        columns = _option(picks[each.benchmark["benchmark_id"]], "--columns").split(",")
        return {*(f"{key}={value_text(value)}" for key, value in each.benchmark["settings"].items()), *columns} - {""}

    own, others = set_up(one), [set_up(each) for each in every if each.name == one.name and each is not one]
    if not others:
        return one.name
    varied = " ".join(sorted(own - set.intersection(*others))) or "as read by default"
    return f"{one.name}, {one.benchmark['benchmark_id'] if own in others else varied}"


def _option(evidence: Evidence, flag: str) -> str:
    """Its value in the command that made the experiment, or ""."""
    return dict(pairwise(shlex.split(evidence.runs[0]["command"] or ""))).get(flag, "")


def _benchmark_page(
    benchmark: Row,
    entries: Sequence[Row],
    decisions: Sequence[Row],
    experiments: Mapping[str, Evidence],
    papers: Mapping[str, Row],
    *,
    plots: bool,
) -> Iterator[Block | Plot]:
    def name(key: str) -> str:
        return (papers[key]["name"] or key) if key in papers else label(key)

    pick = decisions[0]
    rival, metric = label(pick["baseline"]), label(pick["metric"])
    who = pick["name"] if len(decisions) == 1 else f"any of {len(decisions)} methods"
    against = "the model in production" if pick["baseline"] == "production" else f"{rival}, which learns nothing"
    question = f"The question: does {who} beat {against}, on {metric}, by {pick['min_gain_percent']:g}% or more?"
    yield Paragraph(f"{question} {_NDCG}" if pick["metric"].startswith("ndcg") else question)
    yield Paragraph(f"The data: {_data_text(benchmark)}")
    yield Recommendation(_pick_text(decisions), kind=pick["recommendation"])
    yield from map(Paragraph, _provisos(decisions, entries, experiments, name))

    title = f"Standings on {_metric_text(pick)}"
    if plots:
        yield standings_chart(title, entries, name, pick["baseline"])
        yield Note(_READING)
    else:
        lines = [Line([name(row["paper"]), number(row["mean"]), place_text(row, name)]) for row in entries]
        yield Table(title, ["method", metric, "place"], "lrl", lines)
    ranked = [row["paper"] for row in entries]
    yield _costs(sorted(decisions, key=lambda row: ranked.index(row["paper"])), f"gain over {rival}")
    if pick["verdict"] != "invalid":
        yield Items(f"Who loses by {pick['name']}", _losers(pick, experiments[pick["experiment_id"]]))


def _data_text(benchmark: Row) -> str:
    sizes = [f"{benchmark[key]:,} {label(key)}" for key in ("test_users", "items") if benchmark[key] is not None]
    sentences = [f"{benchmark['dataset']}{', with ' if sizes else ''}{' and '.join(sizes)}."]
    if known := BENCHMARKS.get(benchmark["benchmark"]):
        sentences.append(known.summary)
    if benchmark["test_start"]:
        sentences.append(f"The test runs from {benchmark['test_start']} to {benchmark['test_end']}.")
    if benchmark["settings"].get("repeats") is False:
        sentences.append("Only items that are new to a user count.")
    unusual = [
        f"{key}={value_text(value)}"
        for key, usual in _USUAL.items()
        if (value := benchmark["settings"].get(key) or usual) != usual
    ]
    if unusual:
        sentences.append(f"Settings: {', '.join(unusual)}.")
    if benchmark["users_without_history"]:
        sentences.append(f"Users left out for having no history: {benchmark['users_without_history']:,}.")
    return " ".join(sentences)


def _pick_text(decisions: Sequence[Row]) -> str:
    text = recommendation_text(decisions[0])
    if len(decisions) > 1 and all(row["recommendation"] == "not worth it" for row in decisions):
        return f"{text} Nor is any other method here."
    return text


def _provisos(
    decisions: Sequence[Row], entries: Sequence[Row], experiments: Mapping[str, Evidence], name: Callable[[str], str]
) -> Iterator[str]:
    """What bears on the pick, though no rule turns on it."""
    pick = decisions[0]
    standing = {row["paper"]: row for row in entries}
    if pick["recommendation"] in ("adopt", "test online"):
        if standing[pick["paper"]]["verdict"] == "leader":
            level = [row for row in decisions if standing[row["paper"]]["verdict"] == "inconclusive"]
            if level:
                names = ", ".join(row["name"] for row in level)
                yield f"The data cannot tell {pick['name']} from {names}, so cost may decide among them."
        else:
            yield f"{name(entries[0]['paper'])} scores highest, but is not the pick of this report."
        if pick["recommendation"] != "adopt" and (safe := [r for r in decisions if r["recommendation"] == "adopt"]):
            yield f"{safe[0]['name']} gains less, {lift_text(safe[0])}, but meets every rule for adoption."
    if pick["baseline"] != "production":
        yield "To compare with the model that you serve, give its lists to engine run --baseline."
    elif scorer := experiments.get(pick["baseline_experiment_id"], experiments[pick["experiment_id"]]):
        if path := _option(scorer, "--baseline"):
            yield (
                f"Production is {PurePath(path).name}, the latest lists given. "
                "They are taken on trust: lists that have seen the test period look better than they are."
            )
        yield from (
            row["detail"]
            for row in scorer.findings
            if row["kind"] in _OF_PRODUCTION and row["detail"] != pick["detail"]
        )
    yield from (row["detail"] for row in experiments[pick["experiment_id"]].found("data_warning"))
    if not entries[0]["equal_tuning"]:
        yield "The methods were not tuned alike, which favours those that had more tries."
    if standing[pick["paper"]]["outdated"]:
        yield f"The code of {pick['name']} has changed since this result."


def _costs(decisions: Sequence[Row], gain: str) -> Table:
    lines = [
        Line(
            [row["name"], *_figures(row), seconds_text(row["seconds"]), _tuning_text(row), row["recommendation"]],
            reason_text(row),
        )
        for row in decisions
    ]
    columns = ["method", gain, "95% interval", "s/run", "tuning", "recommendation"]
    notes = ["s/run is the seconds that one run took to train and be scored. It is not the cost of serving."]
    return Table("Cost beside gain", columns, "lrrrll", lines, notes, remark_column="why")


def _figures(row: Row) -> list[str]:
    return ["", ""] if row["verdict"] == "invalid" else [lift_text(row), interval_text(row)]


def _tuning_text(row: Row) -> str:
    if (row["trials"] or 0) >= row["settings"]:
        return f"{row['trials']} trials"
    return f"{row['settings']} settings" if row["settings"] > 1 else "none"


def _losers(pick: Row, evidence: Evidence) -> list[str]:
    """The groups that lose against the rival, and the other metrics that do."""
    rival = label(pick["baseline"])
    if pick["lost_slices"] is None:
        return [f"Not known: this run was not compared with {rival} group by group."]
    own = (pick["variant"], pick["metric"])
    slices = {row["slice"]: row for row in evidence.slices if (row["variant"], row["metric"]) == own}
    items = [
        f"On {_group(row)}, it scores {number(row['mean'])} against {rival}'s "
        f"{number(row['baseline_mean'])}, {lift_text(row)}."
        for row in (slices[name] for name in pick["lost_slices"][:_MOST_LOSSES])
    ]
    if len(pick["lost_slices"]) > len(items):
        items.append(f"{len(pick['lost_slices']) - len(items)} more groups lose; the view slices has them.")
    if not items:
        items.append(f"None of the {len(slices)} groups of users and items is shown to lose.")
    rest = [row for row in slices.values() if row["slice"] not in pick["lost_slices"]]
    if behind := [row for row in rest if row["verdict"] != "better" and (row["delta"] or 0) < 0]:
        listed = "; ".join(f"{_group(row)}, {lift_text(row)}" for row in behind[:_MOST_LOSSES])
        items.append(f"Behind, though not clearly: {listed}.")
    if unreached := [row for row in rest if row["mean"] == row["baseline_mean"] == 0]:
        items.append(f"Both score zero on {'; '.join(map(_group, unreached[:_MOST_LOSSES]))}.")
    if worse := [row for row in evidence.method_lifts if row["verdict"] == "worse" and row["metric"] != pick["metric"]]:
        listed = "; ".join(
            f"{_metric_text(row)}, {number(row['mean'])} against {number(row['baseline_mean'])}" for row in worse
        )
        items.append(f"It is worse on {listed}.")
    return items


def _metric_text(row: Row) -> str:
    return label(row["metric"]) + (" (lower is better)" if row["higher_is_better"] is False else "")


def _group(row: Row) -> str:
    said = [_MEANINGS.get(row["slice"], ""), f"{row['users']:,} users" if row["users"] else ""]
    return headed(row["slice"], [text for text in said if text])


def _own_tasks_page(
    decisions: Sequence[Row], experiments: Mapping[str, Evidence], papers: Mapping[str, Row]
) -> Iterator[Block]:
    yield Paragraph(
        f"The question: does each paper beat its own baselines by {decisions[0]['min_gain_percent']:g}% or more? "
        "Each has its own task and metric, so they are not ranked against each other."
    )
    for row in decisions:
        where = f"{row['name']} on {row['dataset']}" if row["dataset"] else row["name"]
        yield Heading(headed(where, caveats(experiments[row["experiment_id"]])), 3)
        if summary := papers.get(row["paper"], {}).get("summary"):
            yield Paragraph(summary)
        yield Recommendation(recommendation_text(row), kind=row["recommendation"])
        facts = [
            f"Measured: {gain_text(row)}; {row['verdict']}." if any(_figures(row)) else "",
            f"Test users: {row['users']:,}." if row["users"] else "",
            f"Seeds: {row['n']}.",
            f"A run took {seconds_text(row['seconds'])} s." if row["seconds"] else "",
        ]
        yield Note(" ".join(filter(None, facts)))

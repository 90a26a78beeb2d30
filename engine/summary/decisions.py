"""The rows of the view `decisions`, as sentences."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from engine.summary.figures import Row, interval_text, label, lift_text
from engine.warehouse.connect import rows

# By rule. `gain` comes from `gain_text`.
_SENTENCES = {
    "invalid": "Cannot tell whether {name} is worth it: its result is invalid. {detail} Mend that, and run it again.",
    "smoke": "Cannot tell whether {name} is worth it from a smoke run. Run it at the default budget.",
    "historical": "Cannot tell whether {name} is worth it under the historical protocol. Run it under the strict one.",
    "stand_in": "Cannot tell whether {name} is worth it, because the data is a stand-in. Run it on {own_kind}.",
    "too_few_seeds": "Cannot tell whether {name} beats {rival} from under 3 seeds. Run it on 3 or more.",
    "unfair": "Cannot tell whether {name} is worth it, because this was not a fair test. {detail}",
    "leaky_production": "Cannot tell whether {name} beats production. {detail}",
    "worse": "{name} is not worth it: it is worse, at {gain}.",
    "too_small": "{name} is not worth it: at {gain}, a gain of {min_gain} is ruled out.",
    "inconclusive": "Cannot tell whether {name} is worth it: it scores {gain}{chance}. {remedy}",
    "control_matches": "{name} is not worth it, though it scores {gain}: {detail}",
    "incomplete_production": "Test {name} online, once production's lists are complete: it scores {gain}, "
    "but gaps in those lists flatter it. {detail}",
    "ignores_time": "Test {name} online, or first on a split by time: it scores {gain}, but this split ignores time.",
    "fragile": "Test {name} online before you rely on it: it scores {gain}, but that gain is fragile. {detail}",
    "no_production": "Test {name} online: it scores {gain}, but has not been compared with the model that you serve.",
    "unsliced": "Test {name} online: it scores {gain}, but who loses by it is not known.",
    "slice_loss": "Test {name} online: it scores {gain}, but loses on {slices}.",
    "may_be_small": "Test {name} online: it scores {gain}, but the gain may be under {min_gain}.",
    "clear_gain": "Adopt {name}: it scores {gain}, and no group of users or items is shown to lose.",
}
# By rule, for a table's row that holds the figures already.
REASONS = {
    "invalid": "invalid result",
    "smoke": "smoke run",
    "historical": "historical protocol",
    "stand_in": "stand-in data",
    "too_few_seeds": "under 3 seeds",
    "unfair": "not a fair test",
    "leaky_production": "production may have seen the test",
    "worse": "worse",
    "too_small": "any gain is too small",
    "inconclusive": "neither better nor worse",
    "control_matches": "an arm that learns nothing does as well",
    "incomplete_production": "production's lists are incomplete",
    "ignores_time": "the split ignores time",
    "fragile": "a fragile gain",
    "no_production": "not compared with production",
    "unsliced": "who loses is not known",
    "slice_loss": "a group loses",
    "may_be_small": "the gain may be small",
    "clear_gain": "a clear gain",
}
_MOST_SLICES = 3


def read_decisions(connection: DuckDBPyConnection, experiment_ids: Sequence[str], min_gain: float = 2) -> list[Row]:
    """The rows of those experiments that stand for their paper, each with the paper's `name` and `own_kind`.

    Benchmarks with production come first, then the latest. Within one, its pick comes first.
    """
    if not experiment_ids:
        return []
    return list(
        rows(
            connection,
            "SELECT d.*, coalesce(p.name, paper, 'unnamed') AS name, p.own_kind "
            "FROM decisions_at($1) AS d LEFT JOIN papers AS p USING (paper) "
            "LEFT JOIN benchmarks AS b USING (benchmark_id) "
            "WHERE list_contains($2::VARCHAR[], experiment_id) "
            "ORDER BY baseline <> 'production', b.latest_at DESC, benchmark_id, preference, paper, d.dataset",
            min_gain,
            experiment_ids,
        )
    )


def recommendation_text(row: Row) -> str:
    """Of a row from `read_decisions`."""
    slices = row["lost_slices"] or []
    more = f" and {len(slices) - _MOST_SLICES} more" if len(slices) > _MOST_SLICES else ""
    sentence = _SENTENCES[row["rule"]].format(
        name=row["name"],
        rival=label(row["baseline"]),
        gain=gain_text(row),
        min_gain=f"{row['min_gain_percent']:g}%",
        detail=row["detail"] or "",
        own_kind=f"data with {row['own_kind']}" if row["own_kind"] else "the kind that the paper is about",
        slices=", ".join(slices[:_MOST_SLICES]) + more,
        remedy=_remedy(row),
        chance=", which among so many methods and settings may be chance" if _lost_to_correction(row) else "",
    )
    return sentence.strip()


def reason_text(row: Row) -> str:
    return "not clear, for the number of tries" if _lost_to_correction(row) else REASONS[row["rule"]]


def _lost_to_correction(row: Row) -> bool:
    """The interval is not corrected, so it can leave out zero where the verdict is inconclusive."""
    return row["rule"] == "inconclusive" and (row["delta_low"] or 0) * (row["delta_high"] or 0) > 0


def gain_text(row: Row) -> str:
    interval = f"95% interval {text}" if (text := interval_text(row)) else ""
    lower = "lower is better" if row["higher_is_better"] is False else ""
    aside = f" ({text})" if (text := "; ".join(filter(None, [interval, lower]))) else ""
    return f"{lift_text(row)} against {label(row['baseline'])} on {label(row['metric'])}{aside}"


def _remedy(row: Row) -> str:
    """What would settle an inconclusive row."""
    if row["seeds_needed"]:
        return f"About {row['seeds_needed']} new seeds would settle it."
    if row["users_needed"] and row["users_needed"] > row["users"]:
        needed = float(f"{row['users_needed']:.2g}")
        times = float(f"{needed / row['users']:.2g}")
        seeds = " and more seeds," if row["n"] > 1 else ""
        return f"About {needed:,.0f} test users, from a log with {times:,g} times the users,{seeds} would settle it."
    if row["higher_is_better"] is None:
        return "The metric has no known direction: state one when you log it."
    return f"{row['detail'] or ''} More test users, each with a score of their own, would settle it.".lstrip()

"""One paper's rows of each view, as the Papers screen reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from workbench.tui.cells import counted
from workbench.tui.statements import Row

_UNITS = {"judgements": ("query", "queries"), "requests": ("request", "requests")}


@dataclass(frozen=True)
class PaperResults:
    paper: Row
    experiments: Sequence[Row] = ()  # each with its headline lift; the first speaks for the paper
    lifts: Sequence[Row] = ()
    claims: Sequence[Row] = ()
    findings: Sequence[Row] = ()

    def lifts_of(self, experiment: Row | None) -> list[Row]:
        return [row for row in self.lifts if experiment and row["experiment_id"] == experiment["experiment_id"]]

    def findings_of(self, experiment: Row) -> list[Row]:
        return [row for row in self.findings if row["experiment_id"] == experiment["experiment_id"]]

    def verdict(self, row: Row) -> str:
        """Of a lift. Whatever its interval, a figure from a set-up that is known to leak is only that."""
        return "leaked" if row["experiment_id"] in self._leaked else row["verdict"]

    def name(self, experiment: Row) -> str:
        """What it ran on or comes from, and a number where there are several: "ml-1m", "stand-in 2", "history"."""
        return self._names[experiment["experiment_id"]]

    @cached_property
    def _leaked(self) -> set[str]:
        return {row["experiment_id"] for row in self.findings if row["kind"] == "known_leak"}

    @cached_property
    def _names(self) -> dict[str, str]:
        """They are numbered from the oldest, so that a new one renames none."""
        by_origin: dict[str, list[str]] = {}
        for each in sorted(self.experiments, key=lambda each: each["number"]):
            by_origin.setdefault(_source(each), []).append(each["experiment_id"])
        return {
            key: f"{origin} {number}" if len(keys) > 1 else origin
            for origin, keys in by_origin.items()
            for number, key in enumerate(keys, 1)
        }


def _source(experiment: Row) -> str:
    if experiment["origin"] != "local":
        return "history" if experiment["origin"] == "ingested" else experiment["origin"]
    if experiment["is_generated"]:
        return "control"
    return "stand-in" if experiment["is_stand_in"] else experiment["dataset"] or "here"


def _tested(experiment: Row) -> str:
    """Judgements are sampled by query, and requests one by one."""
    one, many = _UNITS.get("" if experiment["is_stand_in"] else experiment["own_kind"], ("user", "users"))
    return f"{experiment['users']:,} test {one if experiment['users'] == 1 else many}"


def circumstances(experiment: Row) -> str:
    """The data, and whatever was not the default."""
    parts = [
        experiment["dataset"],
        experiment["shared_benchmark"] and f"benchmark {experiment['benchmark']}",
        experiment["protocol"] not in (None, "strict") and f"{experiment['protocol']} protocol",
        experiment["budget"] not in (None, "default") and f"{experiment['budget']} budget",
        experiment["users"] and _tested(experiment),
        experiment["n"] and counted(experiment["n"], "seed"),
        f"tuned by {counted(experiment['trials'], 'trial')}" if experiment["trials"] else experiment["changed"],
    ]
    return ", ".join(part for part in parts if part)

"""What `workbench demo` runs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from workbench.tui.statements import Row, select

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DATASET = "ml-small"
# Of the benchmarks that test all 671 of its users, this has the most test events. top-n would test only 23 users.
BENCHMARK = "top-n-random"
OWN_DATA = "engine run ease itemknn ials --benchmark top-n --dataset YOUR_FILE.csv"
EASE_ITEMS = 3000  # the time to invert EASE's matrix grows with the cube of its items, of which there are 9,066


@dataclass(frozen=True)
class DemoPlan:
    methods: tuple[str, ...]  # these fill the standings
    papers: tuple[str, ...]  # each of these then runs its own task
    budget: str

    def commands(self, *options: str) -> list[tuple[str, ...]]:
        """`engine` commands, in order. `options` go to each `run`."""
        common = ("--dataset", DATASET, "--budget", self.budget, "--needed", *options)
        cap = ("--set", f"max_items={EASE_ITEMS}") if self.caps_ease else ()
        return [
            ("run", *self.methods, "--benchmark", BENCHMARK, *cap, *common),
            ("ingest", "--bundled"),
            ("run", *self.papers, *common),
        ]

    @property
    def caps_ease(self) -> bool:
        return "ease" in self.methods and self.budget == "default"

    def progress(self, connection: "DuckDBPyConnection") -> list[Row]:
        """A row for each method and then each paper, with its experiment once it has one."""
        keys = [*self.methods, *self.papers]
        return select(
            connection, "demo_progress", papers=keys, dataset=DATASET, benchmark=BENCHMARK, budget=self.budget
        )

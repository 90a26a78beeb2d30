"""The lists of the user's own model, from `--baseline`, as an arm."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from engine.adapter import Finding
from engine.adapter.identity import file_fingerprint
from engine.datasets.dataset import Dataset
from engine.errors import UsageError
from engine.locations import expanded

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from engine.tasks.top_n.base import Lists, Log
    from engine.tasks.top_n.history import History

PRODUCTION = "production"
LEAST_MATCHED = 0.1  # the share of a file's rows whose user and item the data must know
# Signs that lists have seen the test: a score that is both high and far above every other arm's, or many hits on
# items that nobody had met before it.
_HIGH, _TIMES_THE_BEST, _IMPLAUSIBLE, _NEW_HITS = 0.1, 2.0, 0.8, 0.05


@dataclass(frozen=True, eq=False)
class Production:
    path: str
    fingerprint: str
    places: "csr_array"  # [U, I] from 1 for a user's worst listed item; equal where the file ties
    unknown_users: int
    unknown_items: int

    @classmethod
    def read(cls, given: str | Path, dataset: Dataset) -> "Production":
        """A table of `user`, `item`, and `rank` (lowest first) or `score` (highest first), in the source's own ids."""
        import polars as pl
        from scipy.sparse import csr_array

        from engine.datasets.readers.formats import read_frame

        path = expanded(given).absolute()
        frame = read_frame(path, numbers=("rank", "score"))
        if not {"rank", "score"} & set(frame.columns):
            raise UsageError(f"{path} needs a column named rank or score, and has {', '.join(frame.columns[:30])}.")
        merit = -pl.col("rank") if "rank" in frame.columns else pl.col("score")
        numbers = [
            pl.col(role).replace_strict(ids.tolist(), range(len(ids)), default=None, return_dtype=pl.Int64).alias(name)
            for role, name, ids in (("user", "row", dataset.user_ids), ("item", "column", dataset.item_ids))
        ]
        frame = frame.select("user", "item", *numbers, merit=merit)
        unknown = [
            frame.filter(pl.col(n).is_null())[role].unique() for role, n in (("user", "row"), ("item", "column"))
        ]
        known = frame.drop_nulls(["row", "column"])
        if len(known) <= LEAST_MATCHED * len(frame):
            role, ids, own = ("user", unknown[0], dataset.user_ids)
            if frame["column"].null_count() > frame["row"].null_count():
                role, ids, own = ("item", unknown[1], dataset.item_ids)
            raise UsageError(
                f"Only {len(known):,} of the {len(frame):,} rows of {path} name a user and an item of {dataset.name}. "
                f"Its {role} ids include {ids.sort()[:3].to_list()}, and the data's are like {own[:3].tolist()}. "
                "Use the source's own ids, as `engine split` writes them."
            )
        known = known.group_by("row", "column").agg(pl.col("merit").max())
        place = known.select(pl.col("merit").rank("dense").over("row")).to_series().to_numpy().astype(np.float32)
        cells = (known["row"].to_numpy(), known["column"].to_numpy())
        places = csr_array((place, cells), shape=(dataset.n_users, dataset.n_items))
        return cls(str(path), file_fingerprint(path), places, len(unknown[0]), len(unknown[1]))

    def scores(self, history: "History") -> NDArray[np.float32]:
        places = self.places[history.user].toarray()
        return np.where(places > 0, places, np.float32(-np.inf))

    def findings(self, lists: "Lists", log: "Log", primary: Mapping[str, float], repeats: bool) -> Iterator[Finding]:
        """`primary` is each arm's figure on the primary metric."""
        users, ranking = np.unique(lists.user), lists.ranking
        listed = np.diff(self.places.indptr)
        if without := int((listed[users] == 0).sum()):
            detail = f"{without:,} of {len(users):,} test users have no production list, and score zero for it."
            yield Finding("production_missing_users", detail)
        if short := len(np.unique(lists.user[(ranking.items[:, -1] < 0) & (listed[lists.user] > 0)])):
            yield Finding(
                "production_short_lists",
                f"{short:,} test users' production lists have fewer than {ranking.items.shape[1]} items that may be "
                "shown. Unknown items are left out, and so are those that the user already has, unless repeats=true.",
            )
        if not repeats and short > len(users) / 2 and (share := self._share_owned(lists, log)) > 0.5:
            yield Finding(
                "production_repeats",
                f"{share:.0%} of the items in production's lists are ones that the user already has, and this "
                "benchmark neither shows nor scores those. If choosing an item again counts, use --set repeats=true.",
                invalidates=True,
                variant=PRODUCTION,
            )
        if self.unknown_users or self.unknown_items:
            detail = (
                f"The data lacks {self.unknown_users:,} of the users and {self.unknown_items:,} of the items listed."
            )
            yield Finding("production_unknown_ids", f"{detail} Their rows were left out.")

        own, best = primary[PRODUCTION], max(value for variant, value in primary.items() if variant != PRODUCTION)
        hits = ranking.wanted_item[(ranking.items[ranking.wanted_row] == ranking.wanted_item[:, None]).any(axis=1)]
        new = int((log.counts["test"][hits] == 0).sum())
        signs = []
        if own >= _IMPLAUSIBLE or (own > _HIGH and own > _TIMES_THE_BEST * best):
            signs.append(f"it scores {own:.3g}, where the best other arm has {best:.3g}")
        if new > max(_NEW_HITS * len(hits), 4):
            signs.append(f"{new:,} of its {len(hits):,} hits are items that nobody had met before the test")
        if signs:
            yield Finding(
                "production_too_good",
                f"The production lists may have seen the test period: {', and '.join(signs)}. "
                "Make them from the training and validation files of `engine split` alone.",
            )

    def _share_owned(self, lists: "Lists", log: "Log") -> float:
        """Of the test users' listed items, those that they had before their first test event."""
        users, first = np.unique(lists.user, return_index=True)
        owned = log.events.take(users, lists.history_length[first]).counts(targets_only=True)
        listed = self.places[users]
        return listed.multiply(owned).count_nonzero() / listed.count_nonzero()

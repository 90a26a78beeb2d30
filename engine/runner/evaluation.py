"""Has the task score a run's arms, and records the figures, the slices and a sample of the lists."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from engine.adapter import Arm
from engine.adapter.scores import Floats, Score
from engine.adapter.task import Splits, Task
from engine.datasets.dataset import Dataset
from engine.errors import WorkbenchError
from engine.runner.job import Job
from engine.runner.production import PRODUCTION
from engine.splits import fixed_sample
from engine.tasks.top_n.base import Lists, Log, RankingTask
from engine.tasks.top_n.slices import item_slices, user_slices
from engine.warehouse.recorder import Recorder

SAMPLED_USERS = 25
_HISTORY_SHOWN = 20


class Evaluation:
    def __init__(
        self,
        job: Job,
        dataset: Dataset,
        task: Task,
        splits: Splits,
        recorder: Recorder,
        rng: Callable[[str], np.random.Generator],
    ) -> None:
        self.job = job
        self._dataset, self._task, self._splits, self._recorder, self._rng = dataset, task, splits, recorder, rng
        self._on_validation: dict[str, dict[str, Score]] = {}

    def validate(self, predictor: Any) -> dict[str, float]:
        return {name: score.value for name, score in self._score(predictor, "validation").items()}

    def score_validation(self, arms: Mapping[str, Arm]) -> None:
        """Before a refit, after which the validation split can tell nothing."""
        self._on_validation = {
            key: self._score(arm.predictor, "validation") for key, arm in arms.items() if _leads(arm)
        }

    def record(self, arms: Mapping[str, Arm]) -> None:
        task, production = self._task, self.job.production
        users = np.unique(self._splits.test.user)
        self._recorder.users(self._dataset.user_ids[users].tolist())
        left_out = getattr(self._splits.hidden, "users_without_history", None)
        sizes = {"test_users": len(users), "items": self._dataset.n_items, "users_without_history": left_out}
        if self.job.paper.benchmark and self._dataset.timed and self._splits.ordered_in_time:
            sizes |= {"test_start": int(self._splits.test.time.min()), "test_end": int(self._splits.test.time.max())}
        self._recorder.trace("benchmark", **sizes)
        validated = {key for key, arm in arms.items() if _leads(arm)}  # what a sweep is judged by
        if production:
            arms = {key: replace(arm, role="control") if arm.role == "baseline" else arm for key, arm in arms.items()}
            arms[PRODUCTION] = Arm(production.scores, "baseline")
        primary: dict[str, float] = {}
        shown: dict[str, Lists] = {}
        for variant, arm in arms.items():
            if variant in validated:
                scores = self._on_validation.get(variant) or self._score(arm.predictor, "validation")
                self._record_scores(variant, arm, "validation", scores, None)
            if self.job.paper.benchmark and isinstance(task, RankingTask):
                self._recorder.check_cancelled()
                with torch.no_grad():
                    shown[variant] = task.lists(arm.predictor, self._splits.test, self._splits)
                scores = task.measure(shown[variant], self._splits.test, self._splits)
            else:
                scores = self._score(arm.predictor, "test")
            self._record_scores(variant, arm, "test", scores, len(users))
            primary[variant] = scores[self.job.experiment["primary_metric"]].value
        if shown and isinstance(task, RankingTask):
            self._record_details(task, arms, shown)
        if production and isinstance(task, RankingTask):
            for finding in production.findings(shown[PRODUCTION], self._splits.hidden, primary, task.options.repeats):
                self._recorder.finding(finding)

    def _score(self, predictor: Any, split: str) -> dict[str, Score]:
        self._recorder.check_cancelled()
        with torch.no_grad():
            return self._task.score(predictor, getattr(self._splits, split), self._splits, self._rng(split))

    def _record_scores(
        self, variant: str, arm: Arm, split: str, scores: Mapping[str, Score], users: int | None
    ) -> None:
        if (primary := self.job.experiment["primary_metric"]) not in scores:
            raise WorkbenchError(f"The primary metric {primary!r} is not among the task's: {', '.join(scores)}.")
        for metric, score in scores.items():
            per_user = score.per_user if users is not None else None
            if per_user is not None and len(per_user) != users:
                name = type(self._task).__name__
                raise WorkbenchError(f"{name} gave {len(per_user)} per-user scores of {metric} for {users} users.")
            self._recorder.result(
                variant,
                metric,
                score.value,
                split=split,
                role=arm.role,
                label=arm.label,
                model_free=arm.model_free,
                higher_is_better=self._task.higher_is_better.get(metric),
                user_scores=_stored(per_user) if per_user is not None and np.isfinite(per_user).all() else None,
            )

    def _record_details(self, task: RankingTask, arms: Mapping[str, Arm], shown: Mapping[str, Lists]) -> None:
        for variant, lists in shown.items():
            if not np.isnan(lists.ranking.scores).any():
                for name, scores in self._slices(lists):
                    about = {"variant": variant, "role": arms[variant].role, "metric": task.metric("ndcg")}
                    self._recorder.record(
                        "slice", **about, slice=name, value=scores.mean(), user_scores=_stored(scores)
                    )
        self._record_samples(shown)
        if self.job.saved_in:
            from engine.runner.saved import save

            [method] = [key for key, arm in arms.items() if arm.role == "method"]
            save(self.job, self._dataset, task, self._splits, arms[method].predictor, shown[method])

    def _slices(self, lists: Lists) -> Iterator[tuple[str, Floats]]:
        """Each slice's members' NDCG. On a slice of items, only those items count as wanted."""
        log: Log = self._splits.hidden
        users, first = np.unique(lists.user, return_index=True)
        overall = lists.per_user(lists.ranking.accuracy()["ndcg"])
        found = {n: overall[m] for n, m in user_slices(self._dataset, users, lists.history_length[first]).items()}
        for name, items in item_slices(self._dataset, log.counts["test"]).items():
            scores = lists.per_user(lists.ranking.accuracy(items)["ndcg"])
            found[name] = scores[np.isfinite(scores)]
        return ((name, scores) for name, scores in found.items() if len(scores))

    def _record_samples(self, shown: Mapping[str, Lists]) -> None:
        """The same users on every run of a benchmark, each with their last list."""
        log: Log = self._splits.hidden
        some, titles = next(iter(shown.values())), self._dataset.titles
        users = np.unique(some.user)
        for user in users[fixed_sample(users, SAMPLED_USERS)]:
            row = np.searchsorted(some.user, user, side="right") - 1
            wanted = some.ranking.wanted_item[some.ranking.wanted_row == row]
            history = log.events.item[log.events.start[user] :][: some.history_length[row]]
            listed = {variant: lists.ranking.items[row] for variant, lists in shown.items()}
            held_out = wanted[np.argsort(~np.isin(wanted, list(listed.values())), kind="stable")][:_HISTORY_SHOWN]
            for variant, items in {"(history)": history[::-1][:_HISTORY_SHOWN], "(test)": held_out, **listed}.items():
                items = items[items >= 0]
                self._recorder.record(
                    "list",
                    variant=variant,
                    user_id=str(self._dataset.user_ids[user]),
                    item_ids=self._dataset.item_ids[items].tolist(),
                    titles=[titles[item] or None if titles else None for item in items],
                    hits=np.isin(items, wanted).tolist(),
                )


def _leads(arm: Arm) -> bool:
    return arm.role in ("baseline", "method")


def _stored(scores: Floats) -> list[float]:
    return np.round(scores, 8).tolist()

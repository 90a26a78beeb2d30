"""Carries out one run: build the data, train the paper's arms, and have the task score them."""

import copy
import gc
import json
import random
import shutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from engine.adapter import Arm, Finding
from engine.adapter.context import Context
from engine.adapter.task import Splits, Task
from engine.datasets.dataset import Dataset
from engine.errors import WorkbenchError
from engine.provenance import git_commit, provenance
from engine.runner.device import describe_device, resolve_device
from engine.runner.evaluation import Evaluation
from engine.runner.job import Job
from engine.warehouse.recorder import ROLES, Recorder, Sink

_latest_build: dict[tuple[Dataset, str, str], tuple[Task, Splits]] = {}


class _Pruned(BaseException):
    """Ends a trial that is behind the earlier ones. Not an Exception, so that no paper swallows it."""


def execute(job: Job, dataset: Dataset, sink: Sink, turn: int = 0) -> None:
    """Writes the run from its start record to its end record, whatever the paper raises."""
    recorder = Recorder(sink)
    failure = None
    try:
        device = resolve_device(job.device, turn)
        about = provenance(
            git_commit(job.paper.folder), cpu_threads=job.cpu_threads, accelerator=describe_device(device)
        )
        recorder.start(str(device), about)
        if job.checkpoint and not job.resume:
            shutil.rmtree(job.checkpoint, ignore_errors=True)
        train_and_score(job, dataset, recorder, device)
        if job.checkpoint:
            shutil.rmtree(job.checkpoint, ignore_errors=True)
    except BaseException as error:
        failure = _with_advice(error)
    recorder.end_after(failure)
    if failure is not None and torch.cuda.is_initialized():
        del failure  # its traceback holds the run's tensors
        gc.collect()
        torch.cuda.empty_cache()


def train_and_score(
    job: Job, dataset: Dataset, recorder: Recorder, device: torch.device, splits: Splits | None = None
) -> None:
    """The body of a run. `splits` stands in for what the task would build."""
    torch.set_num_threads(job.cpu_threads)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    config = job.paper.config_class().model_validate(job.experiment["config"])
    task = job.paper.load_task(dataset.kind)(config, job.experiment["protocol"])
    run = job.paper.load_run()
    with recorder.stage("data"):
        task, data = (task, splits) if splits else _built(task, dataset, job)
    warnings = (Finding("data_warning", text) for text in dataset.report.warnings)
    for finding in (*data.findings, *job.findings, *_stand_in(job, dataset), *warnings):
        recorder.finding(finding)
    evaluation = Evaluation(job, dataset, task, data, recorder, lambda split: context.rng(f"score/{split}"))
    history: list[dict[str, float]] = []
    context: Context = Context(
        train=data.train,
        validation=data.validation,
        shared=data.shared,
        validate=evaluation.validate,
        log=recorder,
        device=device,
        seed=job.seed,
        protocol=task.protocol,
        budget=job.experiment["budget"],
        checkpoint=job.checkpoint,
    )

    def fit(on: Splits) -> dict[str, Arm]:
        # For code that draws from the global streams. It comes after the data, which a later seed does not build again.
        random.seed(job.seed)
        np.random.seed(job.seed % 2**32)
        torch.manual_seed(job.seed)
        context.train = on.train
        return _checked(run(config, context), task.baselines(on), job)

    if job.trial:
        context.tuning = True
        context.monitor = _pruning(evaluation.validate, job, history)
        _try_settings(lambda: fit(data), evaluation, context, history)
        return
    arms = fit(data)
    if data.refit is not None:
        evaluation.score_validation(arms)
        del arms  # two models need not be held at once
        context.refitting = True
        arms = fit(replace(data, train=data.refit))
    with recorder.stage("evaluate"):
        evaluation.record(arms)
    for callback in context.closing:
        callback()
    _record_mechanisms(context)


def _try_settings(
    fit: Callable[[], dict[str, Arm]], evaluation: Evaluation, context: Context, history: list[dict[str, float]]
) -> None:
    """A tuning trial: only the method is scored, and only on validation."""
    try:
        [figures] = [evaluation.validate(arm.predictor) for arm in fit().values() if arm.role == "method"]
        pruned = False
    except _Pruned:
        figures, pruned = max(history, key=evaluation.job.merit), True
    value = figures[evaluation.job.experiment["primary_metric"]]
    context.trace(
        "trial", validation_value=value, pruned=pruned, merits=[evaluation.job.merit(each) for each in history]
    )


def _pruning(
    validate: Callable[[Any], dict[str, float]], job: Job, history: list[dict[str, float]]
) -> Callable[[Any], dict[str, float]]:
    def monitor(predictor: Any) -> dict[str, float]:
        history.append(validate(predictor))
        if max(map(job.merit, history)) < job.prune_below.get(len(history), -np.inf):
            raise _Pruned
        return history[-1]

    return monitor


def _built(task: Task, dataset: Dataset, job: Job) -> tuple[Task, Splits]:
    """Built once for consecutive runs, and read-only, so that no run can change what the next one gets.

    Each run gets a copy of the task that built it, with whatever `build` set on it.
    """
    # A task that is not shared may read any setting, in ways that its source does not show.
    own = "" if job.paper.benchmark else json.dumps([job.experiment["config"], str(job.paper.folder)])
    key = (dataset, job.experiment["benchmark_id"], own)
    if key not in _latest_build:
        _latest_build.clear()
        _latest_build[key] = task, task.build(task.needs.view(dataset))
        freeze(_latest_build[key][1])
    builder, splits = _latest_build[key]
    own_task = copy.copy(builder)
    own_task.config = task.config
    return own_task, splits


def freeze(splits: Splits) -> None:
    for examples in (splits.train, splits.validation, splits.test, splits.refit or splits.train):
        for column in (*examples.inputs.values(), *examples.labels.values(), examples.user, examples.time):
            column.setflags(write=False)


def _stand_in(job: Job, dataset: Dataset) -> list[Finding]:
    if (own := job.paper.facts.own_kind) in (None, dataset.kind):
        return []
    detail = f"{dataset.name} holds {dataset.kind}, which stand in for {own}. Data with {own} would be a better test."
    return [Finding("stand_in", detail)]


def _checked(arms: Mapping[str, Arm], baselines: Mapping[str, Arm], job: Job) -> dict[str, Arm]:
    if not isinstance(arms, Mapping) or not all(isinstance(arm, Arm) and arm.role in ROLES for arm in arms.values()):
        raise WorkbenchError(f"{job.paper.key}: run must return a dict of Arm, with roles from {', '.join(ROLES)}.")
    together = {**baselines, **arms}
    for role in ("baseline", "method"):
        named = [key for key, arm in together.items() if arm.role == role]
        if len(named) != 1:
            raise WorkbenchError(f"{job.paper.key} must have exactly one {role} arm, and has {len(named)}: {named}.")
    return together


def _record_mechanisms(context: Context) -> None:
    for mechanism in context.mechanisms.values():
        name, firings, off = mechanism.name, mechanism.firings, mechanism.off_because
        context.trace("mechanism", name=name, variants=mechanism.variants, firings=firings, off_because=off)
        if off:
            kind, detail, invalidates = "mechanism_off", f"{name} was off: {off}", False
        elif firings:
            continue
        elif context.budget == "smoke":
            kind, detail, invalidates = "mechanism_not_reached", f"{name} did not fire within the smoke budget.", False
        else:
            kind, detail, invalidates = "mechanism_never_fired", f"{name} was switched on and never fired.", True
        for variant in mechanism.variants or (None,):
            context.finding(Finding(kind, detail, invalidates, variant))


def _with_advice(error: BaseException) -> BaseException:
    signs = ("out of memory", "can't allocate memory")
    if not isinstance(error, MemoryError | torch.OutOfMemoryError) and not (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    ):
        return error
    advice = WorkbenchError(
        "Out of memory. Use fewer --workers, a smaller --budget or batch size (`engine papers` lists the settings), "
        f"or another --device. ({str(error).partition(chr(10))[0][:200]})"
    )
    advice.__cause__ = error
    return advice

"""Takes the readings that the tests here compare with.

`python -m tests.released.record PAPER…` records a paper's figures again, after a change that is meant to move them.
`python -m tests.released.record surface` records the public surface, at a release.
"""

import dataclasses
import inspect
import json
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import click

HERE = Path(__file__).parent
PUBLIC_MODULES = (
    "engine.tracking",
    "engine.errors",
    "engine.adapter",
    "engine.adapter.context",
    "engine.datasets.dataset",
    "engine.tasks.task",
    "engine.tasks.scores",
    "engine.tasks.ranking",
    "engine.tasks.timeline",
    "engine.training.loop",
    "engine.training.epochs",
    "engine.models.recommender",
    "engine.conformance",
    "workbench",
)


def smoke_figures(paper, dataset):
    from engine.runner.in_process import run_in_memory

    return run_in_memory(paper, dataset).results()


def options():
    """Each command's options, by its words."""

    def walk(words, command):
        yield " ".join(words), sorted(name for option in command.params for name in option.opts if name[0] == "-")
        if isinstance(command, click.Group):
            context = click.Context(command)
            for name in command.list_commands(context):
                yield from walk([*words, name], command.get_command(context, name))

    programs = ("engine", "workbench")
    return dict(pair for name in programs for pair in walk([name], import_module(f"{name}.cli.main").main))


def view_columns():
    from engine.warehouse.connect import writing

    with tempfile.TemporaryDirectory() as folder, writing(Path(folder) / "w.duckdb") as connection:
        return dict(
            connection.execute(
                "SELECT view_name, list(column_name ORDER BY column_index) FROM duckdb_views() AS v "
                "JOIN duckdb_columns() ON table_oid = view_oid "
                "WHERE NOT v.internal AND view_name NOT IN ('arms', 'recorded_findings') GROUP BY ALL ORDER BY 1"
            ).fetchall()
        )


def paper_settings():
    from engine.adapter.catalogue import catalogue

    return {key: sorted(paper.config_class().model_fields) for key, paper in catalogue().papers.items()}


def parameters(thing):
    """The names that a call takes, in order. None for what is not called."""
    try:
        return list(inspect.signature(thing).parameters)
    except (TypeError, ValueError):
        return None


def python_names():
    found = {"engine:track": import_module("engine").track}
    found["engine.ingest:ingest_paths"] = import_module("engine.ingest").ingest_paths
    for path in PUBLIC_MODULES:
        module = import_module(path)
        own = [name for name, value in vars(module).items() if getattr(value, "__module__", None) == path]
        for name in getattr(module, "__all__", own):
            found[f"{path}:{name}"] = value = getattr(module, name)
            if inspect.isclass(value):
                fields = value.__dataclass_fields__ if dataclasses.is_dataclass(value) else ()
                members = (member for member in vars(value) if member not in fields and "model_" not in member)
                found |= {f"{path}:{name}.{member}": getattr(value, member) for member in members}
    return {name: parameters(value) for name, value in found.items() if ":_" not in name and "._" not in name}


if __name__ == "__main__":
    from engine.datasets.load import load_dataset

    for what in sys.argv[1:]:
        if what == "surface":
            parts = (options, view_columns, paper_settings, python_names)
            path, content = HERE / "surface.json", {part.__name__: part() for part in parts}
        else:
            paper = str(HERE / what) if what == "scaffold" else what
            path, content = HERE / "figures" / f"{what}.json", smoke_figures(paper, load_dataset("ml-small"))
        path.write_text(json.dumps(content, indent=1) + "\n")

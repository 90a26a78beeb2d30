"""`workbench query`."""

import atexit
import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import click

from engine.cli.options import warehouse_option
from engine.cli.program import say
from engine.errors import NotMet
from workbench.formats import FORMATS, export_query, format_for


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    """--format, -o and --raw."""
    for option in (
        click.option(
            "--raw", is_flag=True, help="In CSV and TSV, leave text that a spreadsheet would run as a formula."
        ),
        click.option(
            "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write here, not to stdout."
        ),
        click.option(
            "--format", "format_name", type=click.Choice(FORMATS), help="Default: by -o's ending, else table."
        ),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("sql", required=False)
@click.option("-f", "--file", type=click.File("rb"), help="Read the SQL from this file, or from stdin with -.")
@output_options
@click.option("--check", is_flag=True, help="Exit 3 unless there is a row and the first column is true in every row.")
@warehouse_option
def query(
    sql: str | None,
    file: BinaryIO | None,
    format_name: str | None,
    output: Path | None,
    check: bool,
    raw: bool,
    warehouse: Path,
) -> None:
    """Run one reading SQL statement. It sees runs that are still training.

    \b
    workbench query "select variant, metric, mean from aggregates"
    workbench query "select view_name, comment from duckdb_views() where comment is not null"
    """
    gc.disable()  # Rows make no cycles, and looking for some, now and at exit, takes a twentieth of a query's time.
    click.get_current_context().call_on_close(gc.enable)
    atexit.register(gc.freeze)

    from engine.warehouse.journal import journal_paths
    from engine.warehouse.query import Query

    if (sql is None) == (file is None):
        raise click.UsageError("Give the SQL as an argument or with -f, and not both.")
    if file:
        from engine.decoding import decode_text

        sql = decode_text(file.read(), getattr(file, "name", "stdin"))
    statement = Query(warehouse, (sql or "").encode(errors="replace").decode())
    if not warehouse.exists() and not journal_paths(warehouse):
        say(f"Note: there is no warehouse at {warehouse} yet.")
    unmet = 0

    def count_unmet(values: list[Any]) -> None:
        nonlocal unmet
        unmet += sum(value is not True for value in values)

    try:
        observe = count_unmet if check else None
        rows = export_query(statement, format_name or format_for(output), output, raw=raw, observe=observe)
    except BrokenPipeError:
        if not check:
            raise
        raise NotMet("The check is undecided: the output was closed before the last row.") from None
    finally:
        for warning in statement.warnings:
            say(f"Warning: {warning}")
    if check and (unmet or not rows):
        raise NotMet(
            f"The check failed: the first column is not true in {unmet} of {rows} rows."
            if rows
            else "The check failed: there are no rows."
        )

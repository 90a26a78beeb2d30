"""Sends a query's result to a stream or a file."""

import io
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from engine.errors import UsageError, unknown
from engine.output import output_file
from workbench.formats import table, text

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from engine.warehouse.query import Query

_WRITERS = {
    "table": table.write_table,
    "csv": text.write_csv,
    "tsv": text.write_tsv,
    "json": text.write_json,
    "jsonl": text.write_jsonl,
    "markdown": text.write_markdown,
    "latex": text.write_latex,
}
FORMATS = (*_WRITERS, "parquet")
_BY_SUFFIX = {**{name: name for name in FORMATS}, "md": "markdown", "tex": "latex", "ndjson": "jsonl", "txt": "table"}
_BATCH = 2048

# Sees the first column's values as they go by.
Observer = Callable[[list[Any]], None]


def format_for(path: Path | None) -> str:
    """The format that a file's name asks for."""
    return by_ending(path, _BY_SUFFIX, "table")


def by_ending(path: Path | None, formats: Mapping[str, str], default: str) -> str:
    """An ending of some other format, such as .xlsx, is refused: the file would not be what its name says."""
    ending = path.suffix[1:].lower() if path else ""
    if ending and ending not in formats:
        raise UsageError(
            f"No format is written as .{ending}. End the name in .{', .'.join(formats)}, or give --format."
        )
    return formats.get(ending, default)


def export_query(
    query: "Query", format: str, path: Path | None, *, raw: bool = False, observe: Observer | None = None
) -> int:
    """Writes the whole result, to stdout if `path` is None. Returns the number of rows."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if path is None and format == "parquet" and sys.stdout.isatty():
        raise UsageError("Parquet is not for a terminal. Give -o FILE.")
    with output_file(path, query.warehouse) as out, query.execute() as result:
        return _write_result(result, format, out, raw=raw, observe=observe)


def _write_result(
    result: "DuckDBPyConnection", format: str, out: BinaryIO, *, raw: bool = False, observe: Observer | None = None
) -> int:
    if format == "parquet":
        return _write_parquet(result, out, observe)
    count = 0

    def rows() -> Iterator[text.Row]:
        nonlocal count
        while batch := result.fetchmany(_BATCH):
            count += len(batch)
            if observe:
                observe([row[0] for row in batch])
            yield from batch

    names, types = [column[0] for column in result.description], [str(column[1]) for column in result.description]
    stream = io.TextIOWrapper(out, encoding="utf-8", newline="")
    try:
        _WRITERS[format](text.Result(names, types, rows(), raw), stream)
    finally:
        stream.detach()
    return count


def _write_parquet(result: "DuckDBPyConnection", out: BinaryIO, observe: Observer | None) -> int:
    import pyarrow
    import pyarrow.parquet

    from engine.warehouse.query import QueryError

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of an extra copy, which is cheap here
        reader: Any = result.to_arrow_reader(100_000)
    names = text.distinct_names(reader.schema.names)
    schema = pyarrow.schema([field.with_name(name) for field, name in zip(reader.schema, names, strict=True)])
    count = 0
    try:
        with pyarrow.parquet.ParquetWriter(out, schema, compression="zstd") as writer:
            for batch in reader:
                writer.write_batch(batch.rename_columns(names))
                count += len(batch)
                if observe:
                    observe(batch.column(0).to_pylist())
    except (pyarrow.ArrowException, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise QueryError(f"The result could not be written as Parquet: {error}") from error
    return count

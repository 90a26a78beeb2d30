"""Gives disk space back after a deletion, and keeps a little in reserve so that a full disk still allows one."""

import os
from contextlib import suppress
from pathlib import Path

from duckdb import DuckDBPyConnection

from engine.warehouse.journal import journal_dir
from engine.warehouse.quoting import identifier

_RESERVE_BYTES = 4 << 20
_SMALLEST_WITH_RESERVE = 8 << 20
_LEAST_WASTE = 0.15  # of the file. Packing rewrites every row, which a smaller gain does not repay
_MOST_PASSES = 3


def keep_reserve(warehouse: Path) -> None:
    """DuckDB writes a change before it frees anything, so deleting needs room too."""
    reserve = _reserve_path(warehouse)
    with suppress(OSError):
        if warehouse.stat().st_size >= _SMALLEST_WITH_RESERVE and not reserve.exists():
            try:
                reserve.write_bytes(os.urandom(_RESERVE_BYTES))  # a file system would compress zeros away
            except OSError:
                reserve.unlink()


def release_reserve(warehouse: Path) -> None:
    _reserve_path(warehouse).unlink(missing_ok=True)


def pack(connection: DuckDBPyConnection, warehouse: Path) -> None:
    """Shrinks the file in place, by ordinary transactions, so that a kill loses nothing.

    DuckDB reuses free blocks, lowest first, but shortens the file only by those at its end. Writing the tables again
    moves them to the front. Where they do not all fit there yet, the next pass finds the room that this one freed.
    """
    connection.execute("CHECKPOINT")
    if _wasted_share(connection) < _LEAST_WASTE:
        return
    size_before = warehouse.stat().st_size
    for _ in range(_MOST_PASSES):
        connection.begin()
        for table, _rows in _tables(connection):
            connection.execute(
                f"CREATE OR REPLACE TEMP TABLE kept AS FROM {table}; DELETE FROM {table}; INSERT INTO {table} FROM kept"
            )
        connection.commit()
        connection.execute("CHECKPOINT")
        size = warehouse.stat().st_size
        if size <= size_before and _wasted_share(connection) < _LEAST_WASTE:
            return


def _wasted_share(connection: DuckDBPyConnection) -> float:
    """Free blocks, and deleted rows that still lie among others. A small file's own overhead is no waste."""
    [(total, used)] = connection.execute(
        "SELECT total_blocks, used_blocks FROM pragma_database_size() WHERE database_name = current_database()"
    ).fetchall()
    tables = _tables(connection)
    stored = sum(rows for _, rows in tables)
    kept = sum(connection.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0] for table, _ in tables)
    wasted = total - used * (kept / stored if stored else 1)
    return float(wasted / total) if wasted >= 4 else 0.0


def _tables(connection: DuckDBPyConnection) -> list[tuple[str, int]]:
    """The warehouse's own tables, each with the number of rows that it has room for, deleted ones included."""
    tables = connection.execute(
        "SELECT table_name, estimated_size FROM duckdb_tables() WHERE database_name = current_database() "
        "AND schema_name = 'main' AND (starts_with(table_name, 'stored_') OR table_name IN ('folded_journals', "
        "'warehouse_info', 'kept_moments', 'builtin_metrics'))"
    )
    return [(identifier(name), rows) for name, rows in tables.fetchall()]


def _reserve_path(warehouse: Path) -> Path:
    return journal_dir(warehouse) / "reserve"

"""The aligned table for a terminal. It works a column at a time, since a large result has millions of cells."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, TextIO

from engine.text import printable
from workbench.formats.text import MEASURED_ROWS, Result
from workbench.formats.values import as_text, rounded

Column = Sequence[Any]


def write_table(result: Result, out: TextIO) -> None:
    if result.names == ["explain_key", "explain_value"]:  # a drawing, whose lines matter
        out.writelines(printable(str(row[1]), keep_lines=True) for row in result.rows)
        return
    numeric = result.numeric()
    batches = (list(zip(*batch, strict=True)) for batch in iter(lambda: list(islice(result.rows, MEASURED_ROWS)), []))
    names = _cells(result.names)
    first = [_cells(column) for column in next(batches, [() for _ in names])]
    widths = [_widest([name, *column]) for name, column in zip(names, first, strict=True)]
    headed = [[name, "-" * width, *column] for name, width, column in zip(names, widths, first, strict=True)]
    out.writelines(_lines(list(map(_text_field, headed, widths, numeric))))
    for columns in batches:
        out.writelines(_lines(list(map(_field, columns, widths, numeric))))


def _lines(fields: list[tuple[str, Column]]) -> Iterator[str]:
    specifiers, columns = zip(*fields, strict=True)
    layout = "  ".join(specifiers)
    return ((layout % row).rstrip() + "\n" for row in zip(*columns, strict=True))


def _field(column: Column, width: int, right: bool) -> tuple[str, Column]:
    """A % specifier that fills the width, and the column's values for it."""
    if right and _is_plain_floats(column):
        return f"%{width}.8g", column
    return _text_field(_cells(column), width, right)


def _text_field(cells: Sequence[str], width: int, right: bool) -> tuple[str, Column]:
    if "".join(cells).isascii():
        return f"%{width if right else -width}s", cells
    pad = str.rjust if right else str.ljust  # these count characters, and a terminal counts cells
    return "%s", [pad(cell, width + len(cell) - _width(cell)) for cell in cells]


def _is_plain_floats(column: Column) -> bool:
    return type(column[0]) is float and set(map(type, column)) == {float} and max(map(abs, column)) < 1e8


def _cells(column: Column) -> Sequence[str]:
    kinds = set(map(type, column))
    if kinds == {str} and "".join(column).isprintable():
        return column
    kinds.discard(type(None))
    if kinds == {float}:
        return ["NULL" if v is None else f"{v:.8g}" if -1e8 < v < 1e8 else rounded(v, 8) for v in column]
    if len(kinds) <= 1 and kinds <= {str, int, bool}:
        texts = {value: _cell(value) for value in set(column)}
        return list(map(texts.__getitem__, column))
    return list(map(_cell, column))


def _cell(value: Any) -> str:
    return "NULL" if value is None else printable(as_text(value, digits=8 if type(value) is float else None))


def _widest(texts: Sequence[str]) -> int:
    return max(map(len if "".join(texts).isascii() else _width, texts))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)

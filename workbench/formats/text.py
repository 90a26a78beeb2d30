"""The text formats. Each writes rows as they come, so a result may be larger than memory."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TextIO

from engine.text import as_markdown, printable
from workbench.formats import escape
from workbench.formats.values import as_json, as_text, is_number

Row = Sequence[Any]
MEASURED_ROWS = 2000  # the rows that set a table's widths and alignment


@dataclass
class Result:
    names: list[str]
    types: list[str]
    rows: Iterator[Row]
    raw: bool = False  # leave text that a spreadsheet would run as it is

    def first_rows(self) -> list[Row]:
        first = list(islice(self.rows, MEASURED_ROWS))
        self.rows = chain(first, self.rows)
        return first

    def numeric(self) -> list[bool]:
        first = self.first_rows()
        given = ((row[index] for row in first if row[index] is not None) for index in range(len(self.names)))
        return [is_number(next(values, None)) for values in given]


def write_csv(result: Result, out: TextIO, delimiter: str = ",") -> None:
    terminal = out.isatty()

    def cell(value: Any) -> str:
        if type(value) is float:
            return str(value)
        text = as_text(value)
        text = text if result.raw or is_number(value) else escape.spreadsheet(text)
        return printable(text) if terminal else text

    # The writer quotes the characters of its line ending, and a lone CR needs quotes as much as a LF does.
    writer = csv.writer(_UnixLines(out), delimiter=delimiter, lineterminator="\r\n")
    writer.writerows([cell(value) for value in row] for row in chain([result.names], result.rows))


def write_tsv(result: Result, out: TextIO) -> None:
    write_csv(result, out, "\t")


def write_json(result: Result, out: TextIO) -> None:
    opening = "[\n"
    for line in _objects(result):
        out.write(opening + line)
        opening = ",\n"
    out.write("[]\n" if opening == "[\n" else "\n]\n")


def write_jsonl(result: Result, out: TextIO) -> None:
    out.writelines(line + "\n" for line in _objects(result))


def write_markdown(result: Result, out: TextIO) -> None:
    rule = ["---:" if right else "---" for right in result.numeric()]
    lines = chain([_escaped(result.names, as_markdown), rule], (_escaped(r, as_markdown) for r in result.rows))
    out.writelines(f"| {' | '.join(cells)} |\n" for cells in lines)


def write_latex(result: Result, out: TextIO) -> None:
    def line(row: Row) -> str:
        return " & ".join(_escaped(row, escape.latex)) + " \\\\\n"

    alignment = "".join("r" if right else "l" for right in result.numeric())
    out.write(f"\\begin{{tabular}}{{{alignment}}}\n\\hline\n{line(result.names)}\\hline\n")
    out.writelines(map(line, result.rows))
    out.write("\\hline\n\\end{tabular}\n")


def distinct_names(names: Sequence[str]) -> list[str]:
    """A repeated column name gets a number, where the format would lose one of the columns."""
    distinct: list[str] = []
    for name in names:
        candidate, number = name, 0
        while candidate in distinct or (number and candidate in names):
            number += 1
            candidate = f"{name}_{number}"
        distinct.append(candidate)
    return distinct


class _UnixLines:
    def __init__(self, out: TextIO) -> None:
        self._out = out

    def write(self, line: str) -> None:
        self._out.write(line.removesuffix("\r\n") + "\n")


def _objects(result: Result) -> Iterator[str]:
    names = distinct_names(result.names)
    nested = [kind == "JSON" for kind in result.types]
    for row in result.rows:
        values = (json.loads(v) if parse and v is not None else v for v, parse in zip(row, nested, strict=True))
        line = json.dumps(dict(zip(names, map(as_json, values), strict=True)), ensure_ascii=False)
        yield line if printable(line) == line else json.dumps(json.loads(line))


def _escaped(row: Row, escaper: Callable[[str], str]) -> list[str]:
    return [escaper(as_text(value, digits=6)) for value in row]

"""A forest plot: figures and their intervals on one axis, each with its words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from rich.console import Console, ConsoleOptions, RenderResult
from rich.padding import Padding
from rich.text import Text

from engine.summary.figures import in_percent, in_unit
from workbench.tui.cells import literal, state, tone
from workbench.tui.statements import Row
from workbench.tui.widgets.canvas import Scale

_NARROWEST, _ROOMY, _WIDEST = 9, 15, 61  # of the plot
_SHORTEST_NAME = 12


@dataclass(frozen=True)
class ForestRow:
    name: str
    value: float | None
    low: float | None = None
    high: float | None = None
    verdict: str | None = None
    remark: str = ""
    published: bool = False
    text: str = ""  # stands in where there is no value in the plot's unit


def figure(value: float | None, unit: str | None, low: float | None = None, high: float | None = None) -> str:
    """A value and its interval, as in +1.20% (-0.30, +2.70)."""
    ends = [in_unit(end, unit, bare=True) for end in (low, high) if end is not None]
    return in_unit(value, unit) + (f" ({ends[0]}, {ends[1]})" if len(ends) == 2 else "")


def lift_figure(lift: Row) -> str:
    """A row of `lifts` or `slices`, as a percentage where that has bounds."""
    if not in_percent(lift):
        return figure(lift["delta"], "difference", lift["delta_low"], lift["delta_high"])
    return figure(lift["lift_percent"], "percent", lift["ci95_low"], lift["ci95_high"])


@dataclass(frozen=True)
class ForestPlot:
    """Estimates in one unit. A Text among them is a line of its own: a heading or a note."""

    lines: Sequence[ForestRow | Text]
    unit: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        estimates = [line for line in self.lines if isinstance(line, ForestRow)]
        axis = scale_of(estimates, zero=self.unit != "level")
        cells = {e: self._cells(e) for e in estimates}
        widths = [max((row[index].cell_len for row in cells.values()), default=0) for index in range(4)]
        rest = options.max_width - sum(widths[1:]) - 5
        # Where a row cannot hold it all, the verdict goes on a line of its own.
        if folded := rest < _SHORTEST_NAME + _NARROWEST:
            rest += sum(widths[2:]) + 2
        widths[0] = min(widths[0], max(rest - _ROOMY, _SHORTEST_NAME))
        span = max(_NARROWEST, min(rest - widths[0], _WIDEST))
        for line in self.lines:
            if isinstance(line, Text):
                yield Padding(line, (0, 0, 0, 3 if str(line.style) == "dim" else 0))
                continue
            name, numbers, verdict, remark = (_fitted(*both) for both in zip(cells[line], widths, strict=True))
            row = [Text(), name, numbers, interval_marks(line, axis, span, zero=self.unit != "level")]
            below = [Text(" " * (widths[0] + 1)), verdict, remark]
            for parts in [row, below] if folded and line.verdict else [row if folded else [*row, verdict, remark]]:
                yield Text(" ").join(parts)
        if axis.high > axis.low:
            ends = [figure(end, self.unit) if end else "0" for end in (axis.low, axis.high)]
            yield Text(
                " " * (widths[0] + widths[1] + 3) + ends[0] + " " + ends[1].rjust(span - len(ends[0]) - 1), "dim"
            )

    def _cells(self, estimate: ForestRow) -> list[Text]:
        numbers = figure(estimate.value, self.unit, estimate.low, estimate.high) or estimate.text or "no figure"
        return [literal(estimate.name), literal(numbers), state(estimate.verdict), literal(estimate.remark, "dim")]


def scale_of(rows: Sequence[ForestRow], *, zero: bool) -> Scale:
    values = [v for row in rows for v in (row.value, row.low, row.high) if v is not None and math.isfinite(v)]
    values += [0.0] if zero or not values else []
    return Scale(min(values), max(values))


def scale_of_most(rows: Sequence[ForestRow]) -> Scale:
    """Leaves out a figure that is over four times the median in size, which would squeeze the rest into one cell."""
    sizes = [abs(v) for row in rows for v in (row.value, row.low, row.high) if v and math.isfinite(v)]
    most = 4 * median(sizes or [0])
    return scale_of([row for row in rows if abs(row.value or 0) <= most], zero=True)


def interval_marks(row: ForestRow, scale: Scale, span: int, *, zero: bool = True) -> Text:
    """One row of the plot, `span` cells wide. An arrow points to what lies beyond the scale."""

    def place(value: float | None) -> int | None:
        if value is None or not math.isfinite(value):
            return None
        return round(scale.share(min(max(value, scale.low), scale.high)) * (span - 1))

    style = "bold" if row.published else tone(row.verdict)
    marks = [(" ", "")] * span
    low, high, origin = place(row.low), place(row.high), place(0.0 if zero else None)
    if origin is not None:
        marks[origin] = ("┊", "dim")
    if low is not None and high is not None:
        for column in range(low, high + 1):
            marks[column] = ("├" if column == low else "┤" if column == high else "─┼"[column == origin], style)
    if (middle := place(row.value)) is not None:
        marks[middle] = ("◆" if row.published else "●", style)
    if row.value is not None and middle is not None and not scale.low <= row.value <= scale.high:
        marks[middle] = ("→" if row.value > scale.high else "←", style)
    return Text.assemble(*marks)


def _fitted(text: Text, width: int) -> Text:
    fitted = Text.assemble(text)
    fitted.truncate(width, overflow="ellipsis", pad=True)
    return fitted

"""A table whose rows can be replaced many times a second without losing the cursor, the order or the filter.

Only the lines on screen are formatted. Textual's DataTable measures every cell as it is added, and
textual-fastdatatable cannot swap its data.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from workbench.tui.cells import cell, literal

_GAP = 1
_MEASURED_ROWS = 60  # at each end; the others widen their columns as they come into view
_NARROWEST = 10


@dataclass(frozen=True)
class TableColumn:
    key: Any  # a row's value is row[key]
    title: str
    text: Callable[[Any], Text | str] | None = None  # of the row; by default, of its value
    right: bool = False
    widest: int = 40
    elastic: bool = False  # gives up width where the table would not fit
    spare: int = 0  # left out where the table would not fit, the highest first
    sparse: bool = False  # left out while no row has a value

    def of(self, row: Any) -> Text:
        shown = self.text(row) if self.text else cell(row[self.key])
        return literal(shown) if isinstance(shown, str) else shown


class LiveTable(ScrollView, can_focus=True):
    """`identity` is the key whose value the cursor stays with. With `cells`, the cursor is on one cell."""

    COMPONENT_CLASSES: ClassVar = {"table--header", "table--cursor"}
    DEFAULT_CSS = """
    LiveTable {
        background: transparent;
        overflow: auto auto;
        & > .table--header { text-style: bold; background: $panel; }
        & > .table--cursor { background: $foreground 15%; text-style: bold; }
        &:focus > .table--cursor { background: $primary 30%; }
    }
    """
    BINDINGS: ClassVar = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "leaf(-1)"),
        Binding("pagedown", "leaf(1)"),
        Binding("home", "move(-1000000000)"),
        Binding("end", "move(1000000000)"),
        Binding("left", "sideways(-1)"),
        Binding("right", "sideways(1)"),
        Binding("enter", "choose"),
    ]

    @dataclass
    class Moved(Message):
        """The cursor is on another row, or on none."""

        table: "LiveTable"
        row: Any
        by_user: bool

    @dataclass
    class Chosen(Message):
        table: "LiveTable"
        row: Any

    def __init__(
        self,
        columns: Sequence[TableColumn] = (),
        *,
        identity: Any = None,
        empty: str = "",
        cells: bool = False,
        **css: Any,
    ) -> None:
        super().__init__(**css)
        self.columns = list(columns)
        self.empty = empty
        self.rows: Sequence[Any] = []  # filtered and sorted
        self.cursor = 0
        self.column = 0
        self._identity = identity
        self._cells = cells
        self._all: Sequence[Any] = []
        self._words: list[str] = []
        self._order: tuple[int, bool] | None = None  # the column, and whether it descends
        self._needed: dict[int, int] = {}
        self._widths: dict[int, int] = {}  # of the columns that are shown

    @property
    def row(self) -> Any:
        return self.rows[self.cursor] if self.rows else None

    def show(self, rows: Sequence[Any], columns: Sequence[TableColumn] | None = None) -> None:
        """New columns start the table afresh."""
        if columns is not None:
            self.columns, self._order, self.rows, self.cursor, self.column = list(columns), None, [], 0, 0
            self.scroll_to(0, 0, animate=False)
        self._all = rows
        self._arrange()

    def filter(self, text: str) -> None:
        """Keeps the rows that hold every word, in any of their values."""
        self._words = text.casefold().split()
        self._arrange()

    def go_to(self, identity: Any) -> None:
        found = (index for index, row in enumerate(self.rows) if row[self._identity] == identity)
        self._place(next(found, self.cursor), self.row, by_user=False)

    def sort_by(self, column: int) -> None:
        """Ascending, then descending, then as given."""
        self._order = {(column, False): (column, True), (column, True): None}.get(self._order, (column, False))  # type: ignore[arg-type]
        self._arrange()
        self._place(0, self.row, by_user=True)

    def sort_by_next(self) -> None:
        """Steps through the shown columns, each ascending and then descending."""
        column, descending = self._order or (-1, True)
        later = [index for index in self._widths if index > column and self.columns[index].title]
        self.sort_by(later[0] if descending and later else max(column, 0))

    def action_move(self, rows: int) -> None:
        self._place(self.cursor + rows, self.row, by_user=True)

    def action_leaf(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 2))

    def action_sideways(self, step: int) -> None:
        if not self._cells or not self._widths:
            self.scroll_relative(x=8 * step, animate=False)
            return
        self.column = max(0, min(self.column + step, len(self.columns) - 1))
        left = sum(width + _GAP for index, width in self._widths.items() if index < self.column)
        self.scroll_to_region(Region(left, self.scroll_offset.y, self._widths[self.column] + _GAP, 1), animate=False)
        self.refresh()

    def action_choose(self) -> None:
        if self.rows:
            self.post_message(self.Chosen(self, self.row))

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None or not self._widths:
            return
        x = offset.x + self.scroll_offset.x
        for index, width in self._widths.items():
            self.column = index
            if (x := x - width - _GAP) < 0:
                break
        if offset.y == 0:
            self.sort_by(self.column)
        elif (row := offset.y - 1 + self.scroll_offset.y) < len(self.rows):
            self._place(row, self.row, by_user=True)
            if event.chain > 1:
                self.action_choose()

    def on_resize(self) -> None:
        self._fit()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._fit()

    def render_line(self, y: int) -> Strip:
        base, index = self.rich_style, self.scroll_offset.y + y - 1
        left, width = self.scroll_offset.x, self.size.width
        if y == 0 and self._widths:
            base += self.get_component_rich_style("table--header")
            segments = [s for i in self._widths for s in self._segments(self._heading(i), i, base)]
        elif 0 <= index < len(self.rows):
            cursor = self.get_component_rich_style("table--cursor")
            here = index == self.cursor
            base += cursor if here and not self._cells else Style()
            styles = {i: base + cursor if here and i == self.column else base for i in self._widths}
            segments = [s for i in styles for s in self._segments(self.columns[i].of(self.rows[index]), i, styles[i])]
        else:
            notice = "Nothing matches the filter." if self._all else self.empty
            left, segments = 0, [Segment(notice if y == 1 and not self.rows else "", base + Style(dim=True))]
        return Strip(segments).crop_extend(left, left + width, base)

    def _segments(self, text: Text, index: int, base: Style) -> list[Segment]:
        text, width = text.copy(), self._widths[index]
        text.truncate(width, overflow="ellipsis")
        text.align("right" if self.columns[index].right else "left", width)
        style = base + self.app.console.get_style(text.style or "none")
        return [*Segment.apply_style(text.render(self.app.console), style), Segment(" " * _GAP, base)]

    def _heading(self, index: int) -> Text:
        arrow = "↑↓"[self._order[1]] if self._order and self._order[0] == index else ""
        return literal(self.columns[index].title + arrow)

    def _arrange(self) -> None:
        before, rows = self.row, self._all
        if self._words:
            rows = [row for row in rows if _matches(row, self._words)]
        if self._order:
            key = self.columns[self._order[0]].key
            known = [row for row in rows if row[key] is not None and row[key] == row[key]]
            rest = [row for row in rows if row[key] is None or row[key] != row[key]]
            rows = sorted(known, key=lambda row: _rank(row[key]), reverse=self._order[1]) + rest
        self.rows, cursor = rows, self.cursor
        if before is not None and self._identity is not None:
            cursor = next((i for i, row in enumerate(rows) if row[self._identity] == before[self._identity]), cursor)
        self._needed = {
            index: self._heading(index).cell_len
            for index, column in enumerate(self.columns)
            if not column.sparse or any(row[column.key] is not None for row in rows)
        }
        self._fit([*rows[:_MEASURED_ROWS], *rows[max(_MEASURED_ROWS, len(rows) - _MEASURED_ROWS) :]])
        self._place(cursor, before, by_user=False)

    def _place(self, cursor: int, before: Any, *, by_user: bool) -> None:
        cursor = max(0, min(cursor, len(self.rows) - 1))
        moved, self.cursor = cursor != self.cursor, cursor
        if moved or by_user:  # a refresh must not undo scrolling with the wheel
            region = Region(self.scroll_offset.x, cursor, 1, 2)
            self.scroll_to_region(region, animate=False, immediate=True, force=True)  # new rows have no scrollbar yet
        if by_user or self._key(self.row) != self._key(before):
            self.post_message(self.Moved(self, self.row, by_user))
        self.refresh()

    def _key(self, row: Any) -> Any:
        return id(row) if row is None or self._identity is None else row[self._identity]

    def _fit(self, sample: Sequence[Any] = ()) -> None:
        top = self.scroll_offset.y
        rows = [*sample, *self.rows[top : top + self.size.height]]
        for index, needed in self._needed.items():
            column = self.columns[index]
            self._needed[index] = min(column.widest, max([1, needed, *(column.of(row).cell_len for row in rows)]))
        widths = dict(self._needed)
        room = self.size.width - (len(self.rows) >= self.size.height) + _GAP
        elastic = [index for index in widths if self.columns[index].elastic]

        def excess(floor: int) -> int:
            return sum((min(w, floor) if i in elastic else w) + _GAP for i, w in widths.items()) - room

        for index in sorted(widths, key=lambda index: -self.columns[index].spare):
            if self.columns[index].spare and excess(2 * _NARROWEST) > 0:
                del widths[index]
        floor = max(widths.values(), default=0)
        while floor > _NARROWEST and excess(floor) > 0:
            floor -= 1
        self._widths = {index: min(width, floor) if index in elastic else width for index, width in widths.items()}
        self.virtual_size = Size(max(0, excess(floor) + room - _GAP), len(self.rows) + 1)


def _matches(row: Any, words: Sequence[str]) -> bool:
    values = row.values() if isinstance(row, dict) else row
    text = " ".join(str(value) for value in values if isinstance(value, str | int)).casefold()
    return all(word in text for word in words)


def _rank(value: Any) -> tuple[int, Any]:
    return (0, value) if isinstance(value, int | float | Decimal) else (1, str(value))

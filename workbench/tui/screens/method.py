"""One row of the standings in full."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any, ClassVar

from duckdb import DuckDBPyConnection
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static, TabbedContent, TabPane

from engine.summary.figures import detectable_text, number
from workbench.tui.cells import cell, counted, duration, flattened, literal, state
from workbench.tui.labels import label, metric_name, paper_name
from workbench.tui.screens.dialogs import Picker
from workbench.tui.screens.page import Page
from workbench.tui.statements import Row, select
from workbench.tui.widgets.forest import ForestRow, interval_marks, lift_figure, scale_of_most
from workbench.tui.widgets.sections import grid
from workbench.tui.widgets.table import LiveTable, TableColumn

_PLOT_WIDTH = 37
_USER_KEYS = ("user", "find_user", "rival")


@dataclass(frozen=True)
class _MethodRows:
    slices: Sequence[Row] = ()
    trials: Sequence[Row] = ()
    lists: Sequence[Row] = ()


class MethodPage(Page):
    """One method of the standings. Slices shows for which users and items it beats its baseline, Trials how it was
    tuned, and Users what it recommends to a fixed sample of the test users, beside another method.
    """

    TAB = "standings"
    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    MethodPage {
        #name { height: 1; padding: 0 1; }
        TabbedContent, TabPane, LiveTable { height: 1fr; }
        TabPane > Static { height: auto; padding: 0 1; }
        TabPane > .under { height: 3; }
        #users > .under { height: 4; }
    }
    """
    BINDINGS: ClassVar = [
        Binding("escape", "app.pop_screen", "Back"),
        Binding("s", "tab('slices')", "Slices"),
        Binding("i", "tab('trials')", "Trials"),
        Binding("u", "tab('users')", "Users"),
        Binding("right", "user(1)", "User", key_display="←→", priority=True, tooltip="Show the next user"),
        Binding("left", "user(-1)", "Show the previous user", show=False, priority=True),
        Binding("slash", "find_user", "Find user"),
        Binding("o", "rival", "Other method", tooltip="Put the next method beside this one"),
    ]

    def __init__(self, method: Row, standings: Sequence[Row], tab: str) -> None:
        super().__init__()
        self._method = method
        others = [row for row in standings if row is not method]
        self._rivals = sorted(others, key=lambda row: row["paper"] != "production") or [method]
        self._first_tab = tab
        self._data = _MethodRows()
        self._user: str | None = None
        self._tables = {
            "slices": LiveTable(identity="slice", empty="Reading the warehouse…", classes="pane"),
            "trials": LiveTable(identity="run_id", classes="pane"),
            "users": LiveTable(classes="pane"),
        }

    def body(self) -> ComposeResult:
        method = self._method
        name = f"{paper_name(method)} on {method['benchmark']}, {method['dataset']}"
        yield Static(literal(name + " (smoke budget)" * (method["budget"] == "smoke"), "bold"), id="name")
        with TabbedContent(initial=self._first_tab):
            for tab, table in self._tables.items():
                yield TabPane(tab.title(), Static(classes="over"), table, Static(classes="under"), id=tab)

    def on_mount(self) -> None:
        self.action_tab(self._first_tab)

    def read(self, connection: DuckDBPyConnection) -> Iterator[_MethodRows]:
        method = self._method
        experiments = list({row["experiment_id"] for row in (method, *self._rivals)})
        yield _MethodRows(
            select(connection, "method_slices", experiment=method["experiment_id"], variant=method["variant"]),
            select(connection, "method_trials", benchmark=method["benchmark_id"], paper=method["paper"]),
            select(connection, "user_lists", experiments=experiments),
        )

    def show(self, data: _MethodRows) -> None:
        if data != self._data or not data.slices:
            self._data = data
            self._show_slices()
            self._show_trials()
            self._show_user()

    def _say(self, tab: str, place: str, text: Any) -> None:
        self.query_one(f"#{tab} > .{place}", Static).update(literal(text) if isinstance(text, str) else text)

    def _show_slices(self) -> None:
        table, rows, name = self._tables["slices"], self._data.slices, paper_name(self._method)
        if not rows:
            is_baseline = self._method["role"] == "baseline"
            table.empty = f"{name} is the baseline of the slices. Open another row." if is_baseline else "No slices."
            table.show([])
            return
        baseline = label(rows[0]["baseline"])
        lost = [row["slice"] for row in rows if row["verdict"] == "worse"]
        loses = f"It is worse for: {', '.join(lost)}." if lost else "No slice is shown to be worse."
        self._say("slices", "over", f"{name} against {baseline}, on {metric_name(rows[0])}. {loses}")
        scale = scale_of_most([_forest_row(row) for row in rows])
        columns = [
            TableColumn("slice", "slice", elastic=True),
            TableColumn("users", "users", lambda row: f"{row['users'] or 0:,}", right=True),
            TableColumn("mean", name, lambda row: number(row["mean"]), right=True, spare=1, widest=12),
            TableColumn("baseline_mean", baseline, lambda row: number(row["baseline_mean"]), right=True, spare=2),
            TableColumn("lift_percent", "lift (95% interval)", lift_figure),
            TableColumn("lift_percent", "", lambda row: interval_marks(_forest_row(row), scale, _PLOT_WIDTH), spare=3),
            TableColumn("verdict", "verdict", lambda row: state(row["verdict"])),
        ]
        table.show(rows, columns)

    def _show_trials(self) -> None:
        table, trials, name = self._tables["trials"], self._data.trials, paper_name(self._method)
        table.empty = "No trials. Launch has a field for them, as `engine run` has --trials."
        if not trials:
            self._say("trials", "over", f"{name} was not tuned by trials on this benchmark.")
            return
        searches = len({trial["search"] for trial in trials})
        tried = counted(len(trials), "trial") + (f" in {searches} searches" if searches > 1 else "")
        self._say("trials", "over", f"{name} had {tried}, best first. A trial sees validation, and never the test.")
        rows = [trial | {("set", key): value for key, value in flattened(trial["config"]).items()} for trial in trials]
        settings = dict.fromkeys(key for row in rows for key in row if isinstance(key, tuple))
        columns = [
            *([TableColumn("search", "search", right=True)] if searches > 1 else []),
            TableColumn("trial", "trial", right=True),
            TableColumn("validation_value", f"validation {label(trials[0]['metric'])}", _validation, right=True),
            TableColumn("status", "status", _trial_status),
            TableColumn("seconds", "time", lambda row: duration(row["seconds"]), right=True),
            *(TableColumn(key, key[1], right=True) for key in settings),
        ]
        table.show([dict.fromkeys(settings) | row for row in rows], columns)

    def _users(self) -> list[str]:
        own = (row for row in self._data.lists if row["experiment_id"] == self._method["experiment_id"])
        return list(dict.fromkeys(row["user_id"] for row in own))

    def _list(self, row: Row, name: str, user: str | None) -> list[Row]:
        wanted = (row["experiment_id"], name, user)
        return [item for item in self._data.lists if (item["experiment_id"], item["list"], item["user_id"]) == wanted]

    def _show_user(self) -> None:
        table, users, pair = self._tables["users"], self._users(), (self._method, self._rivals[0])
        if not users:
            table.empty = "Its runs kept no lists."
            table.show([])
            return
        self._user = user = self._user if self._user in users else users[0]
        lists = [self._list(row, row["variant"], user) for row in pair]
        history, test = (self._list(self._method, part, user) for part in ("(history)", "(test)"))
        hits = " and ".join(
            f"{paper_name(row)} {counted(sum(item['hit'] for item in items), 'hit')}"
            for row, items in zip(pair, lists, strict=True)
        )
        place = f"{users.index(user) + 1} of the {len(users)} sampled"
        self._say("users", "over", f"User {user}, {place}: {hits}. ✓ marks an item that they chose in the test.")
        titles = ["history, latest first", *map(paper_name, pair), "chosen in the test"]
        columns = [
            TableColumn(index, title, partial(_item_at, index), elastic=True, widest=60, spare=index // 4)
            for index, title in enumerate(titles, 1)
        ]
        rows = [(rank, *items) for rank, items in enumerate(zip_longest(history, *lists, test), 1)]
        table.show(rows, [TableColumn(0, "#", right=True), *columns])

    def on_live_table_moved(self, event: LiveTable.Moved) -> None:
        if not (row := event.table.row):
            return
        if event.table is self._tables["slices"]:
            means = f"{row['slice']}: {number(row['mean'])} against {number(row['baseline_mean'])}."
            smallest = f"It could have detected {size} or more." if (size := detectable_text(row)) else None
            self._say("slices", "under", " ".join(filter(None, [means, row["note"], smallest])))
        elif event.table is self._tables["trials"]:
            self._say("trials", "under", " ".join(f"{key}={value}" for key, value in flattened(row["config"]).items()))
        else:  # a narrow table cuts titles short
            whole = zip(event.table.columns[1:], row[1:], strict=True)
            self._say("users", "under", grid([literal(column.title, "dim"), _item(item)] for column, item in whole))

    def on_tabbed_content_tab_activated(self) -> None:
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in _USER_KEYS or any(tabs.active == "users" for tabs in self.query(TabbedContent))

    def action_tab(self, name: str) -> None:
        self.set_focus(None)  # the tab that holds the focus would come back to the front
        self.query_one(TabbedContent).active = name
        self.set_focus(self._tables[name])

    def action_user(self, step: int) -> None:
        if self._user in (users := self._users()):
            self._choose_user(users[(users.index(self._user) + step) % len(users)])

    def action_find_user(self) -> None:
        rows = [
            {
                "user": user,
                "history": "; ".join(_item(item).plain for item in self._list(self._method, "(history)", user)),
            }
            for user in self._users()
        ]
        columns = [TableColumn("user", "user"), TableColumn("history", "history", elastic=True, widest=200)]
        self.app.push_screen(Picker("Sampled users", columns, rows, "user"), self._choose_user)

    def _choose_user(self, user: str | None) -> None:
        self._user = user or self._user
        self._show_user()

    def action_rival(self) -> None:
        self._rivals.append(self._rivals.pop(0))
        self._show_user()


def _forest_row(row: Row) -> ForestRow:
    return ForestRow(row["slice"], row["lift_percent"], row["ci95_low"], row["ci95_high"], row["verdict"])


def _validation(trial: Row) -> str:
    return number(trial["validation_value"])


def _trial_status(trial: Row) -> Text:
    return literal("★ chosen", "bold green") if trial["chosen"] else state(trial["status"])


def _item_at(index: int, row: Any) -> Text:
    return _item(row[index])


def _item(item: Row | None) -> Text:
    if item is None:
        return cell(None)
    name = item["title"] or f"item {item['item_id']}"
    return literal(f"✓ {name}", "green") if item["hit"] else literal(name)

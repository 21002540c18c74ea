"""The table with a line for each tag."""

import time
from collections import OrderedDict
from heapq import nsmallest

from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from ..data.messages import PositionRow
from ..data.table import Cells, number_in
from ..positioning.live import FORGET_S, MAX_TAGS
from ..text import counted, printable
from .lines import LENGTHS

_SILENT_S = 10


class Roster:
    """A rich renderable: the first tags by name that fit the screen, and a count of all."""

    def __init__(self) -> None:
        self._latest: OrderedDict[str, tuple[Cells, float]] = OrderedDict()

    def add(self, row: PositionRow) -> None:
        self._latest[row["tag"]] = row, time.monotonic() - number_in(row, "delay_s")
        self._latest.move_to_end(row["tag"])
        if len(self._latest) > MAX_TAGS:
            self._latest.popitem(last=False)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        now_s, latest = time.monotonic(), list(self._latest.values())  # drawn from another thread
        tags = [(row, now_s - heard_s) for row, heard_s in latest]
        tags = [(row, age_s) for row, age_s in tags if _overdue_s(row, age_s) < FORGET_S]
        first = nsmallest(max(options.size.height - 5, 1), tags, key=lambda each: each[0]["tag"])
        lengths = [name for name in LENGTHS if any(name in row for row, _ in first)]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        table.add_column("tag", no_wrap=True, max_width=24)
        has_rooms = any("est_room" in row for row, _ in first)
        if has_rooms:
            table.add_column("room", no_wrap=True, max_width=16)
        for title in (*(f"{LENGTHS[name]} m" for name in lengths), "anchors", "age s", "flag"):
            table.add_column(title, justify="right", no_wrap=True)
        for row, age_s in first:
            figures = [f"{row[name]:.2f}" if name in row else "-" for name in lengths]
            rest = str(row["anchors"]), f"{age_s:.0f}", Text(row.get("flag", ""), "yellow")
            style = "dim" if _overdue_s(row, age_s) > _SILENT_S else None
            names = [row["tag"], *[row.get("est_room", "-")] * has_rooms]
            table.add_row(*(Text(printable(name)) for name in names), *figures, *rest, style=style)
        yield table
        silent = sum(_overdue_s(*each) > _SILENT_S for each in tags)
        flagged, hidden = sum("flag" in row for row, _ in tags), len(tags) - len(first)
        summary = f"{counted(len(tags), 'tag')}, {flagged:,} flagged, {silent:,} silent."
        yield Text(summary + f" {hidden:,} do not fit, but JSON has all." * bool(hidden), "dim")


def _overdue_s(row: Cells, age_s: float) -> float:
    return age_s - number_in(row, "period_s")

"""Sinks that show and record positions: a live table on a terminal, lines, or a file."""

import json
import os
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from heapq import nsmallest
from pathlib import Path

from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ..anchors import AXES
from ..data.outputs import append, claim
from ..data.table import SYNTHETIC, Session, append_row, write_table
from ..data.text_files import text_of
from ..errors import UserError
from ..live.loop import EachPosition, Sink
from ..positioning.fixes import ESTIMATES, columns_of
from ..positioning.live import FORGET_S, MAX_TAGS
from ..text import counted, printable

_LENGTHS = dict(zip(ESTIMATES, "xyz", strict=True)) | {"uncertainty_m": "±", "error_m": "error"}
_RECORDED = columns_of([dict.fromkeys([*_LENGTHS, *AXES, "run", "tag", SYNTHETIC, "recorded_at"])])
_SILENT_S = 10


@contextmanager
def shown(as_json: bool = False) -> Iterator[Sink]:
    console = Console()
    if as_json or not console.file.isatty() or console.is_dumb_terminal:
        yield EachPosition(
            lambda row: print(json_line(row) if as_json else plain_line(row), flush=True)
        )
        return
    roster = Roster()
    live = Live(roster, console=console, refresh_per_second=2)

    def show(row: Session) -> None:
        roster.add(row)
        live.start()  # not before the first position, so that an error stands alone

    try:
        yield EachPosition(show)
    finally:
        live.stop()


@contextmanager
def recording(path: Path) -> Iterator[Sink]:
    """An earlier recording is added to, since it could not be made again."""
    with claim(path, "recording", [path]):
        if not (path.is_file() and path.stat().st_size):
            write_table([], path, _RECORDED)
        elif text_of(path, 1000).partition("\n")[0] != ",".join(_RECORDED):
            raise UserError(f"{path} is no recording of `locate live`. Name another file.")
        else:
            with path.open("rb") as old:
                old.seek(-1, os.SEEK_END)
                append(path, "\r\n" * (old.read() != b"\n"))
        yield EachPosition(lambda row: append_row(row | {"recorded_at": _now()}, path, _RECORDED))


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def json_line(row: Session) -> str:
    return json.dumps({name: row[name] for name in columns_of([row]) if name in row})


def plain_line(row: Session) -> str:
    words = [f"{name}={row[name]:.2f}" for name in _LENGTHS if name in row]
    words += [f"{name}={row[name]}" for name in ("anchors", "flag") if name in row]
    return " ".join([printable(row["tag"]), *words])


class Roster:
    """A rich renderable: the first tags by name that fit the screen, and a count of all."""

    def __init__(self) -> None:
        self._latest: OrderedDict[str, tuple[Session, float]] = OrderedDict()

    def add(self, row: Session) -> None:
        self._latest[row["tag"]] = row, time.monotonic()
        self._latest.move_to_end(row["tag"])
        if len(self._latest) > MAX_TAGS:
            self._latest.popitem(last=False)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        now_s, latest = time.monotonic(), list(self._latest.values())  # drawn from another thread
        tags = [(row, now_s - heard_s) for row, heard_s in latest if now_s - heard_s < FORGET_S]
        first = nsmallest(max(options.size.height - 5, 1), tags, key=lambda each: each[0]["tag"])
        lengths = [name for name in _LENGTHS if any(name in row for row, _ in first)]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        table.add_column("tag", no_wrap=True, max_width=24)
        for title in (*(f"{_LENGTHS[name]} m" for name in lengths), "anchors", "age s", "flag"):
            table.add_column(title, justify="right", no_wrap=True)
        for row, age_s in first:
            figures = [f"{row[name]:.2f}" if name in row else "-" for name in lengths]
            rest = str(row["anchors"]), f"{age_s:.0f}", Text(row.get("flag", ""), "yellow")
            style = "dim" if age_s > _SILENT_S else None
            table.add_row(Text(printable(row["tag"])), *figures, *rest, style=style)
        yield table
        silent = sum(age_s > _SILENT_S for _, age_s in tags)
        flagged, hidden = sum("flag" in row for row, _ in tags), len(tags) - len(first)
        summary = f"{counted(len(tags), 'tag')}, {flagged:,} flagged, {silent:,} silent."
        yield Text(summary + f" {hidden:,} do not fit: `json` prints all." * bool(hidden), "dim")

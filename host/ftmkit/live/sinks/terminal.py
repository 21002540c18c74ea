"""Showing sessions and positions: a live table on a terminal, plain lines in a pipe, or JSON."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from ...errors import log
from ..job import RANGES, Job, Output
from ..loop import Sink

if TYPE_CHECKING:
    from ...data.messages import PositionRow
    from ...data.table import Session

_UNCALIBRATED = "The 90% interval is wide: one measured distance narrows it (ftmkit calibrate)."


@dataclass
class Terminal(Output):
    @contextmanager
    def open(self, job: Job) -> Iterator[Sink]:
        from rich.console import Console

        console = Console()
        if job.as_json or not console.file.isatty() or console.is_dumb_terminal:
            yield _lines(job)
            return
        from rich.live import Live

        view = cache(lambda: _view(job))  # by the first row, it is known what is on the port
        live = Live(console=console, refresh_per_second=8 if job.mode == RANGES else 2)

        def add(row: object) -> None:
            view().add(row)
            live.update(view())
            live.start()  # not before the first, so that an error stands alone

        try:
            ranges = Sink(add, lambda position: view().add_position(position))
            yield ranges if job.mode == RANGES else Sink(add_position=add)
        finally:
            live.stop()


@dataclass
class WideIntervalAdvice(Output):
    """It says once, after the first wide interval, how to narrow it."""

    modes = (RANGES,)

    @contextmanager
    def open(self, job: Job) -> Iterator[Sink]:
        from ...ranging.predict import outdoor_low_m

        unsaid = [_UNCALIBRATED]

        def add(row: "Session") -> None:
            if unsaid and "own_flag" not in row and outdoor_low_m(row) is not None:
                log.info("%s", unsaid.pop())

        yield Sink(add_session=add)


def _view(job: Job) -> Any:
    from ...monitor.dashboard import Dashboard
    from ...monitor.overview import Overview

    if job.mode == RANGES:
        return Overview() if job.has_gateway else Dashboard()
    from ...monitor.roster import Roster  # `monitor` must not wait for scipy

    return Roster()


def _lines(job: Job) -> Sink:
    from ...monitor import lines

    if job.mode != RANGES:
        line = lines.position_json if job.as_json else lines.position_line
        return Sink(add_position=lambda row: print(line(row), flush=True))
    latest: dict[str | None, Session] = {}
    shown: dict[str | None, object] = {}

    def add_session(row: "Session") -> None:
        latest[row.get("tag") if job.has_gateway else None] = row
        text = lines.session_json(row) if job.as_json else lines.session_line(row, job.has_gateway)
        print(text, flush=True)

    def add_position(row: "PositionRow") -> None:
        # A recording renumbers the scans, and a position must have the number of its sessions.
        tag = row.get("tag") if job.has_gateway else None
        if "scan" in (session := latest.pop(tag, {})):
            row = {**row, "scan": session["scan"]}
        if job.as_json:
            print(lines.session_json(row), flush=True)
        elif not (occasion := _occasion(row)) or occasion != shown.get(tag):
            shown[tag] = occasion
            print(lines.position_line(row, True, job.has_gateway), flush=True)

    return Sink(add_session, add_position)


def _occasion(row: "PositionRow") -> tuple[object, ...]:
    """A tag that tracks gives a position after each range. Text shows one a scan, and each flag."""
    return (row.get("run"), row["scan"], row.get("flag")) if "scan" in row else ()

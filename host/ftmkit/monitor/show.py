"""Showing sessions and positions: a live table on a terminal, plain lines in a pipe, or JSON."""

import json
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.live import Live

from ..data.messages import PositionRow
from ..data.table import Session, columns_of, succeeded
from ..errors import log
from ..ranging.predict import outdoor_low_m
from ..text import printable
from .dashboard import Dashboard

_UNCALIBRATED = "The 90% interval is wide: one measured distance narrows it (ftmkit calibrate)."
_PLACES = {
    "dist_est_m": 2,
    "own_est_m": 3,
    "own_low_m": 2,
    "own_high_m": 2,
    "own_filtered_m": 3,
    "own_filtered_low_m": 2,
    "own_filtered_high_m": 2,
    "rssi_dbm": 1,
    "true_m": 2,
}
_LENGTHS = ("est_x_m", "est_y_m", "est_z_m", "uncertainty_m")


class Screen:
    """Give `on_position` to the source of the sessions, and the tag's positions show among them."""

    def __init__(self, as_json: bool = False) -> None:
        self._as_json = as_json
        self._console = console = Console()
        plain = as_json or not console.file.isatty() or console.is_dumb_terminal
        self._dashboard = None if plain else Dashboard()
        self._scan: Session = {}

    def show(self, sessions: Iterable[Session]) -> None:
        sessions = _with_advice(sessions)
        if not self._dashboard:
            for row in sessions:
                self._scan = {"scan": row["scan"]} if "scan" in row else {}
                print(json_line(row) if self._as_json else plain_line(row), flush=True)
            return
        live = Live(self._dashboard, console=self._console, refresh_per_second=8)
        try:
            for row in sessions:
                self._dashboard.add(row)
                live.start()  # not before the first session, so that an error stands alone
        finally:
            live.stop()

    def on_position(self, position: PositionRow) -> None:
        if self._dashboard:
            self._dashboard.position = position
            return
        # A recording renumbers the scans, and a position must have the number of its sessions.
        position, self._scan = position | self._scan, {}
        print(json_line(position) if self._as_json else position_line(position), flush=True)


def _with_advice(sessions: Iterable[Session]) -> Iterator[Session]:
    """Says once, after the first wide interval, how to narrow it."""
    rest = iter(sessions)
    for row in rest:
        yield row
        if "own_flag" not in row and outdoor_low_m(row) is not None:
            log.info("%s", _UNCALIBRATED)
            break
    yield from rest


def position_line(position: PositionRow) -> str:
    words = [f"{name}={position[name]:.3f}" for name in _LENGTHS if name in position]
    words += [f"{name}={position[name]}" for name in ("flag", "anchors") if name in position]
    return printable(" ".join(["position", *words]))


def json_line(row: Session) -> str:
    return json.dumps({name: row[name] for name in columns_of([row])}, default=list)


def plain_line(row: Session) -> str:
    words = [printable(row.get("anchor", "-"))]
    if not succeeded(row):
        words.append(f"status={printable(row['status'])}")
    for name, places in _PLACES.items():
        if name in row:
            words.append(f"{name}={row[name]:.{places}f}")
    if "own_est_m" in row and "true_m" in row:
        words.append(f"error_m={row['own_est_m'] - row['true_m']:+.2f}")
    if "own_flag" in row:
        words.append(f"own_flag={printable(row['own_flag'])}")
    return " ".join(words)

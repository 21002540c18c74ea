"""Showing sessions: a live table on a terminal, plain lines in a pipe, or JSON."""

import json
from collections.abc import Iterable

from rich.console import Console
from rich.live import Live

from ..table import Row, columns_of, succeeded
from ..text import printable
from .dashboard import Dashboard

_PLACES = {
    "dist_est_m": 2,
    "own_est_m": 3,
    "own_low_m": 2,
    "own_high_m": 2,
    "rssi_dbm": 1,
    "true_m": 2,
}


def show(sessions: Iterable[Row], as_json: bool = False) -> None:
    console = Console()
    if as_json or not console.file.isatty() or console.is_dumb_terminal:
        for row in sessions:
            print(json_line(row) if as_json else plain_line(row), flush=True)
        return
    dashboard = Dashboard()
    live = Live(dashboard, console=console, refresh_per_second=8)
    try:
        for row in sessions:
            dashboard.add(row)
            live.start()  # not before the first session, so that an error stands alone
    finally:
        live.stop()


def json_line(row: Row) -> str:
    return json.dumps({name: row[name] for name in columns_of([row])}, default=list)


def plain_line(row: Row) -> str:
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

"""The table with a line for each anchor."""

import math
from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from ftmtag.estimator import FALLBACK, NEW_SITE, UNFAMILIAR

from ..data.messages import PositionRow
from ..data.table import Session, succeeded
from ..ranging.score import Score
from ..text import counted, printable

_BARS = "▁▂▃▄▅▆▇█"
_ASCII_BARS = "_.-~=+*#"
_HISTORY = 8
_OF_THE_TRUTH = ("true\nm", "dist_est\nerror", "own_est\nerror", "filtered\nerror")
# In this order, on a narrow terminal.
_SPARED = ("rate\nHz", "filtered\ntrend", "own_est\nerror", "true\nm", "RSSI\ndBm", "failed")
_BRACKETED = {
    UNFAMILIAR: "( ) unfamiliar: unlike the training data, so nearer the built-in estimate",
    FALLBACK: "( ) fallback: the built-in estimate, as an input of the model is missing",
    NEW_SITE: "( ) new site: none of the model's anchors is heard, so it falls back",
}
_FLAT_M = 1.0  # the sparkline spans at least this, so that a steady reading looks steady


@dataclass
class _Anchor:
    latest: Session = field(default_factory=Session)
    score: Score = field(default_factory=Score)
    estimates_m: deque[float] = field(default_factory=lambda: deque(maxlen=_HISTORY))
    times_s: deque[float] = field(default_factory=lambda: deque(maxlen=_HISTORY))


class Dashboard:
    """A rich renderable: the latest values of each anchor, and its mean errors so far."""

    def __init__(self) -> None:
        self._anchors: dict[str, _Anchor] = {}
        self._last_failure = ""
        self._position: PositionRow = {}  # the tag's own, if it finds one

    def add_position(self, position: PositionRow) -> None:
        self._position = position

    def add(self, row: Session) -> None:
        anchor = self._anchors.setdefault(row.get("anchor", "-"), _Anchor())
        anchor.latest = row
        anchor.score.add(row)
        if not succeeded(row):
            self._last_failure = f"{row['status']} from {row.get('anchor', 'the anchor')}"
        if "own_est_m" in row:
            anchor.estimates_m.append(row.get("own_filtered_m", row["own_est_m"]))
        if "time_s" in row:
            anchor.times_s.append(row["time_s"])

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        anchors = list(self._anchors.items())  # drawn from another thread
        bars = _ASCII_BARS if options.ascii_only else _BARS
        lines = [_cells(anchor, bars) for _, anchor in anchors]
        widths = {
            title: 1 + max(map(len, [*title.split("\n"), *(line[title] for line in lines)]))
            for title in _cells(_Anchor(), bars)
        }
        if not any("true_m" in a.latest or a.score.compared for _, a in anchors):
            widths = {title: widths[title] for title in widths if title not in _OF_THE_TRUTH}
        room = options.max_width - max([len("anchor"), *(len(name) for name, _ in anchors)])
        for title in _SPARED:
            if sum(widths.values()) > room:
                widths.pop(title, None)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        table.add_column("anchor", overflow="fold")
        for title in widths:
            table.add_column(title, justify="right", no_wrap=True)
        for (name, _), line in zip(anchors, lines, strict=True):
            table.add_row(Text(printable(name)), *(line[title] for title in widths))
        yield table
        yield Text(
            "filtered is the distance to use; own_est is from the latest session alone.", "dim"
        )
        if self._position:
            yield _position(self._position)
        for flag, meaning in _BRACKETED.items():
            if any(anchor.latest.get("own_flag") == flag for _, anchor in anchors):
                yield Text(meaning, "yellow")
        if self._last_failure:
            yield Text(printable(f"Last failure: {self._last_failure}"), "dim")


def _position(row: PositionRow) -> Text:
    flag = printable(row.get("flag", "")).replace("_", " ")
    if "est_x_m" not in row:
        return Text(f"No position: {flag}", "yellow")
    at = ", ".join(
        f"{axis} {row.get(key):.2f}" for axis in "xyz" if (key := f"est_{axis}_m") in row
    )
    within = f"90% within {_figure(row.get('uncertainty_m'), 1)} m"
    text = f"Position: {at} m, {within}, from {counted(row.get('anchors', 0), 'anchor')}"
    if "est_vx_m_s" in row and "est_vy_m_s" in row:
        text += f", {math.hypot(row['est_vx_m_s'], row['est_vy_m_s']):.1f} m/s"
    return Text(f"{text} ({flag})", "yellow") if flag else Text(text, "bold")


def _cells(anchor: _Anchor, bars: str) -> dict[str, str | Text]:
    row, score = anchor.latest, anchor.score
    return {
        "dist_est\nm": _figure(row.get("dist_est_m"), 2),
        "own_est\nm": _own_est(row),
        "filtered\nm": Text(_figure(row.get("own_filtered_m"), 2), "bold"),
        "90% within\nm": _interval(row),
        "true\nm": _figure(row.get("true_m"), 2),
        "dist_est\nerror": _figure(score.chip_error_m, 2),
        "own_est\nerror": _figure(score.own_error_m, 2),
        "filtered\nerror": _figure(score.filtered_error_m, 2),
        "RSSI\ndBm": _figure(row.get("rssi_dbm"), 0),
        "rate\nHz": _figure(_rate_hz(list(anchor.times_s)), 1),
        "failed": str(score.failed),
        "filtered\ntrend": Text(_sparkline(list(anchor.estimates_m), bars), "cyan"),
    }


def _figure(value: float | None, places: int) -> str:
    return "-" if value is None else f"{value:.{places}f}"


def _own_est(row: Session) -> Text:
    if not succeeded(row):
        return Text("failed", "red")
    if "own_est_m" not in row:
        return Text(printable(row.get("own_flag", "-")).replace("_", " "), "yellow")
    if "own_flag" in row:
        return Text(f"({row['own_est_m']:.2f})", "yellow")
    return Text(f"{row['own_est_m']:.2f}")


def _interval(row: Session) -> str:
    ends_m = row.get("own_filtered_low_m"), row.get("own_filtered_high_m")
    return "-".join(f"{m:.1f}" for m in ends_m if m is not None) or "-"


def _rate_hz(times_s: list[float]) -> float | None:
    gaps_s = [later - earlier for earlier, later in pairwise(times_s) if later > earlier]
    return 1 / median(gaps_s) if gaps_s else None


def _sparkline(values: list[float], bars: str) -> str:
    if not values:
        return ""
    span = max(max(values) - min(values), _FLAT_M)
    low = (max(values) + min(values) - span) / 2
    return "".join(bars[round((value - low) / span * (len(bars) - 1))] for value in values)

"""Steps between a source and the loop: naming the tag, pacing a replay, and estimating."""

import platform
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path

from ftmtag.anchors import MAX_ANCHORS
from ftmtag.estimator import NEW_SITE

from ..data.table import Session
from ..monitor.sources import Sessions
from ..ranging.model import Model
from ..ranging.predict import estimates, warn_of_flags
from .loop import WAIT_S, Stream

_UNTIMED_S = 0.25  # between the scans, or lone rows, of data that have no time_s
_LONGEST_PAUSE_S = 10
_BEFORE_GREETING = 2  # sessions that a running board may send before it tells its MAC


def named(sessions: Iterable[Session], name: str | None, default: str) -> Sessions:
    for row in sessions:
        yield row | {"tag": name or row.get("tag", default)}


def named_by_board(sessions: Sessions, name: str | None, port: str) -> Sessions:
    """By the board's MAC. Other firmwares tell none, and are called after computer and port."""
    with closing(sessions):
        first = []
        for row in sessions:
            first.append(row)
            if name or "tag" in row or len(first) > _BEFORE_GREETING:
                default = row.get("tag", f"{platform.node()}-{Path(port).name}")
                yield from named(chain(first, sessions), name, default)


def paced(rows: Iterable[Session], speed: float = 1) -> Stream:
    """At the pace of `time_s`. Each tag has a clock of its own, and long pauses are cut short."""
    start_s, played_s = time.monotonic(), 0.0
    latest: dict[str | None, tuple[Session, float]] = {}
    for row in rows:
        before, due_s = latest.get(row.get("tag"), (Session(), played_s))
        if "time_s" in row:
            step_s = row["time_s"] - before.get("time_s", row["time_s"])
        else:
            same_scan = "scan" in row and row["scan"] == before.get("scan")
            step_s = _UNTIMED_S * (bool(before) and not same_scan)
        due_s += min(max(step_s, 0), _LONGEST_PAUSE_S)
        latest[row.get("tag")], played_s = (row, due_s), max(played_s, due_s)
        while (early_s := start_s + due_s / speed - time.monotonic()) > 0:
            time.sleep(min(early_s, WAIT_S))
            yield None
        yield row


def with_estimates(stream: Stream, model: Model) -> Stream:
    given: list[Session] = []
    estimated = estimates(iter(given.pop, None), model)
    elsewhere = 0
    with closing(stream):
        for row in stream:
            given += [row] if row else []
            yield (row := next(estimated) if row else None)
            if row and row.get("own_flag") == NEW_SITE:
                elsewhere += 1
                if elsewhere == MAX_ANCHORS:  # by when a tag has ranged each of its anchors
                    warn_of_flags(Counter({NEW_SITE: elsewhere}))

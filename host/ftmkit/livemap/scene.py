"""What the map shows: the latest of each tag, within a bounded memory."""

import math
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ftmtag.multilateration import AMBIGUOUS

from ..data.identity import mac_of
from ..data.messages import PositionRow
from ..data.table import Cells, Session, number_in, succeeded
from ..positioning.fixes import ESTIMATES
from ..positioning.geometry import Geometry
from ..positioning.live import FORGET_S, MAX_TAGS
from ..positioning.locate import Locator

TRAIL_POINTS = 60
MAX_RANGES = 32  # of a tag
_TRAIL_STEP_S = 0.4
_SHARED_POINTS = 4000  # of all trails in a snapshot, so that a crowd has shorter ones
_MAX_TEXT = 80
_SHOWN = (*ESTIMATES, "uncertainty_m", "anchors", "x_m", "y_m", "error_m", "room_confidence")

_Json = dict[str, Any]  # an object for the page


@dataclass(slots=True)
class _Tag:
    heard_s: float = 0
    period_s: float = 0
    trail_s: float = -math.inf
    position: _Json = field(default_factory=dict)
    trail: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=TRAIL_POINTS))
    ranges: dict[str, tuple[float, _Json]] = field(default_factory=dict)  # by MAC, oldest first


class Scene:
    """One thread adds, and others take snapshots. Ages are by `clock`, not by the rows' times."""

    def __init__(self, locator: Locator, clock: Callable[[], float] = time.monotonic) -> None:
        self._locator, self._clock = locator, clock
        self._places = {mac_of(name): at for name, at in locator.anchors.items()}
        self._tags: OrderedDict[str, _Tag] = OrderedDict()  # the longest silent first
        self._heard_s: float | None = None
        self._lock = threading.Lock()

    def add_session(self, row: Session) -> None:
        if "from_anchor" in row:
            return
        anchor, reading = row.get("anchor", ""), self._locator.reading(row)
        mac = reading.anchor if reading else mac_of(anchor)
        entry: _Json = {"anchor": _short(self._locator.macs.get(mac) or anchor)}
        entry |= _numbers(row, "true_m", "rssi_dbm")
        entry |= _numbers(reading._asdict(), "range_m", "rssi_dbm") if reading else {}
        if mac not in self._locator.macs:
            entry["note"] = "unknown anchor"
        elif not succeeded(row):
            entry["note"] = _short(row["status"])
        with self._lock:
            tag = self._heard(row)
            tag.ranges.pop(mac, None)
            tag.ranges[mac] = tag.heard_s, entry
            if len(tag.ranges) > MAX_RANGES:
                del tag.ranges[next(iter(tag.ranges))]

    def add_position(self, row: PositionRow) -> None:
        """A row with no estimate leaves the tag where it was last seen, under the new flag.

        An ambiguous position is the middle of several, and so no part of the trail. A room with
        no position replaces the last position, which may lie in another room.
        """
        position: _Json = _numbers(row, *_SHOWN) | {"flag": row.get("flag")}
        if room := row.get("est_room"):
            position["est_room"] = _short(room)
        with self._lock:
            tag = self._heard(row)
            if not {"est_x_m", "est_y_m"} <= position.keys():
                last = () if room else tag.position.keys() & {*ESTIMATES, "est_room"}
                position = {name: tag.position[name] for name in last} | position
            elif position["flag"] != AMBIGUOUS and tag.heard_s - tag.trail_s >= _TRAIL_STEP_S:
                tag.trail.append((position["est_x_m"], position["est_y_m"]))
                tag.trail_s = tag.heard_s
            tag.position = position

    def snapshot(self, selected: str | None = None) -> _Json:
        """Only the `selected` tag has its ranges, and always its complete trail."""
        with self._lock:
            now_s = self._clock()
            recent = {
                name: t
                for name, t in self._tags.items()
                if now_s - t.heard_s < FORGET_S + t.period_s
            }
            points = max(2, _SHARED_POINTS // max(1, len(recent)))
            tags = {
                name: {"name": name, "age_s": round(now_s - tag.heard_s, 1), **tag.position}
                | ({"period_s": tag.period_s} if tag.period_s else {})
                | {"trail": [*tag.trail][0 if name == selected else -points :]}
                for name, tag in recent.items()
            }
            if selected in recent:
                tags[selected]["ranges"] = self._ranges(recent[selected], now_s)
            age_s = None if self._heard_s is None else round(now_s - self._heard_s, 1)
        return {"age_s": age_s, "tags": [*tags.values()]}

    def _ranges(self, tag: _Tag, now_s: float) -> list[_Json]:
        """A range is drawn as the circle where its sphere meets the plane at the tag's height."""
        z_m = tag.position.get("est_z_m")
        if z_m is None and isinstance(self._locator, Geometry):
            z_m = sum(self._locator.heights_m) / 2
        ranges = []
        for mac, (heard_s, entry) in tag.ranges.items():
            entry = entry | {"age_s": round(now_s - heard_s, 1)}
            if "range_m" in entry and (at := self._places.get(mac)):
                rise_m = at[2] - z_m if at[2:] and z_m is not None else 0
                radius_m = math.sqrt(max(0, max(0, entry["range_m"]) ** 2 - rise_m**2))
                entry["circle_m"] = *at[:2], round(radius_m, 3)
            ranges.append(entry)
        return ranges

    def _heard(self, row: Session | PositionRow) -> _Tag:
        name = _short(row.get("tag", ""))
        tag = self._tags[name] = self._tags.get(name) or _Tag()
        self._tags.move_to_end(name)
        self._heard_s, tag.period_s = self._clock(), number_in(row, "period_s")
        tag.heard_s = self._heard_s - number_in(row, "delay_s")
        if len(self._tags) > MAX_TAGS:
            self._tags.popitem(last=False)
        return tag


def _numbers(row: Cells, *names: str) -> _Json:
    """JSON has no NaN, and one in a snapshot would hide every tag."""
    return {name: row[name] for name in names if name in row and math.isfinite(row[name])}


def _short(text: str) -> str:
    """Truncate, with a hash that keeps long names with a common prefix distinct."""
    return text if len(text) <= _MAX_TEXT else f"{text[: _MAX_TEXT - 9]}…{hash(text) % 2**32:08x}"

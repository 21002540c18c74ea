"""What the map shows: the latest of each tag, within a bounded memory."""

import math
import threading
import time
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from ftmtag.locator import AMBIGUOUS, NO_ANCHORS

from ..data.identity import mac_of
from ..data.messages import PositionRow
from ..data.table import Cells, Session, number_in, succeeded
from ..positioning.fixes import ESTIMATES
from ..positioning.geometry import Geometry
from ..positioning.live import FORGET_S, MAX_TAGS
from ..positioning.locate import Locator
from ..positioning.room_filter import away_after_s

TRAIL_POINTS = 60
MAX_RANGES = 32  # of a tag
COLOURS = 10  # of tags, in page/theme.js
_TRAIL_STEP_S = 0.4
_SHARED_POINTS = 4000  # of all trails in a snapshot, so that a crowd has shorter ones
_MAX_TEXT = 80
_SHOWN = (*ESTIMATES, "uncertainty_m", "anchors", "x_m", "y_m", "error_m", "room_confidence")
_MOTION = ("est_vx_m_s", "est_vy_m_s", "var_x_m2", "var_y_m2", "cov_xy_m2")
_LONGEST_GAP_S = 1e8  # between two rows' times, if they are by one clock
_SILENT_S = 5  # as in page/tags.js
_FADING_S = 30  # for which a tag's anchors may drop out one by one, before it is lost

_Json = dict[str, Any]  # an object for the page


class _Sighting(NamedTuple):
    position: _Json
    heard_s: float
    time_s: float  # by the rows' clock


@dataclass(slots=True)
class _Tag:
    colour: int = 0
    heard_s: float = 0
    period_s: float = 0
    located_s: float | None = None  # when it last had a position or a room
    ranged_s: float = math.inf  # when a known anchor last answered
    ranged_time_s: float = math.inf  # that row's `time_s`
    last: _Sighting | None = None  # where it stays if it is lost
    trail_s: float = -math.inf
    position: _Json = field(default_factory=dict)
    trail: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=TRAIL_POINTS))
    ranges: dict[str, tuple[float, _Json]] = field(default_factory=dict)  # by MAC, oldest first

    def is_recent(self, now_s: float) -> bool:
        return now_s - self.heard_s < FORGET_S + self.period_s

    def is_unanswered(self, time_s: float) -> bool:
        """A board gives up on its anchors, and falls silent, sooner than a tracker does."""
        return time_s > self.ranged_time_s and all("note" in e for _, e in self.ranges.values())

    def shown(self, now_s: float) -> _Json:
        """A tag that falls silent within a sweep leaves half a scan, which is ambiguous."""
        position, located_s = self.position, self.located_s
        is_silent = now_s - self.heard_s >= _SILENT_S + self.period_s
        if self.last and is_silent and position.get("flag") == AMBIGUOUS:
            position, located_s, _ = self.last
        return position | _ages(now_s, age_s=self.heard_s, position_age_s=located_s)

    def place(self, position: _Json, time_s: float) -> None:
        """An ambiguous position is the middle of several, so the trail and a lost tag avoid it."""
        self.position, self.located_s = position, self.heard_s
        is_sure, last = position["flag"] != AMBIGUOUS, self.last
        was_sure = last and last.position["flag"] != AMBIGUOUS
        if is_sure or not (last and was_sure and self.heard_s - last.heard_s < _FADING_S):
            # A tracker holds its position through failed sessions, which are no sightings.
            times_s = min(self.heard_s, self.ranged_s), min(time_s, self.ranged_time_s)
            self.last = _Sighting(position, *times_s)
        if is_sure and "est_x_m" in position and self.heard_s - self.trail_s >= _TRAIL_STEP_S:
            self.trail.append((position["est_x_m"], position["est_y_m"]))
            self.trail_s = self.heard_s

    def lose(self, position: _Json, time_s: float) -> None:
        """It keeps its last place. In a fast replay that is older than the clock tells."""
        if last := self.last:
            position.pop("room_confidence", None)
            position |= {n: v for n, v in last.position.items() if n in (*ESTIMATES, "est_room")}
            self.located_s = last.heard_s
            if 0 < (gap_s := time_s - last.time_s) < _LONGEST_GAP_S:
                self.located_s = min(self.located_s, self.heard_s - gap_s)
        self.position = position


class Scene:
    """One thread adds, and others take snapshots. Ages are by `clock`."""

    def __init__(self, locator: Locator, clock: Callable[[], float] = time.monotonic) -> None:
        self._locator, self._clock = locator, clock
        self._places = {mac_of(name): at for name, at in locator.anchors.items()}
        self._tags: OrderedDict[str, _Tag] = OrderedDict()  # the longest silent first
        self._heard_s: float | None = None
        self._ended_s: float | None = None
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
            if reading and "note" not in entry:
                tag.ranged_s, tag.ranged_time_s = tag.heard_s, row.get("time_s", math.inf)
            tag.ranges.pop(mac, None)
            tag.ranges[mac] = tag.heard_s, entry
            if len(tag.ranges) > MAX_RANGES:
                del tag.ranges[next(iter(tag.ranges))]

    def add_position(self, row: PositionRow) -> None:
        """A row with no estimate leaves the tag where it was last seen, under the new flag.

        A room with no position replaces the last position, which may lie in another room.
        """
        position: _Json = _numbers(row, *_SHOWN, *_MOTION) | {"flag": row.get("flag")}
        if room := row.get("est_room"):
            position["est_room"] = _short(room)
        if not {"est_x_m", "est_y_m"} <= position.keys():
            position = {name: position[name] for name in position.keys() - ESTIMATES}
        is_lost = position["flag"] == NO_ANCHORS or not (room or "est_x_m" in position)
        with self._lock:
            tag, time_s = self._tags.get(_name_of(row)), row.get("time_s", math.nan)
            if not is_lost and tag and tag.is_unanswered(time_s):
                is_lost, position = True, {"flag": NO_ANCHORS, "anchors": 0}
            # The host also makes such a row for a silent tag, which is neither alive nor lost.
            if not (is_lost and tag and tag.ranges):
                tag = self._heard(row)
            elif self._clock() - tag.heard_s >= away_after_s(row):
                return
            (tag.lose if is_lost else tag.place)(position, time_s)

    def end(self) -> None:
        """Say that no more data will come. The tags stay as they are, and no longer age."""
        self._ended_s = self._clock()

    def snapshot(self, selected: str | None = None) -> _Json:
        """Only the `selected` tag has its ranges, and always its complete trail."""
        with self._lock:
            ended_s = self._ended_s
            now_s = self._clock() if ended_s is None else ended_s
            recent = {name: tag for name, tag in self._tags.items() if tag.is_recent(now_s)}
            points = max(2, _SHARED_POINTS // max(1, len(recent)))
            tags = {
                name: {"name": name, "colour": tag.colour, **tag.shown(now_s)}
                | ({"period_s": tag.period_s} if tag.period_s else {})
                | {"trail": [*tag.trail][0 if name == selected else -points :]}
                for name, tag in recent.items()
            }
            if selected in recent:
                tags[selected]["ranges"] = self._ranges(recent[selected], now_s)
            age = _ages(now_s, age_s=self._heard_s)
        return age | {"ended": ended_s is not None, "tags": [*tags.values()]}

    def _ranges(self, tag: _Tag, now_s: float) -> list[_Json]:
        """A range is drawn as the circle where its sphere meets the plane at the tag's height."""
        z_m = tag.position.get("est_z_m")
        if z_m is None and isinstance(self._locator, Geometry):
            z_m = sum(self._locator.heights_m) / 2
        ranges = []
        for mac, (heard_s, entry) in tag.ranges.items():
            entry = entry | _ages(now_s, age_s=heard_s)
            if "range_m" in entry and (at := self._places.get(mac)):
                rise_m = at[2] - z_m if at[2:] and z_m is not None else 0
                radius_m = math.sqrt(max(0, max(0, entry["range_m"]) ** 2 - rise_m**2))
                entry["circle_m"] = *at[:2], round(radius_m, 3)
            ranges.append(entry)
        return ranges

    def _heard(self, row: Session | PositionRow) -> _Tag:
        name, now_s = _name_of(row), self._clock()
        tag = self._tags.pop(name, None)
        if not (tag and tag.is_recent(now_s)):
            tag = tag or _Tag()
            tag.colour = self._free_colour(name, now_s)
        self._tags[name], self._heard_s = tag, now_s
        tag.heard_s, tag.period_s = now_s - number_in(row, "delay_s"), number_in(row, "period_s")
        if len(self._tags) > MAX_TAGS:
            self._tags.popitem(last=False)
        return tag

    def _free_colour(self, name: str, now_s: float) -> int:
        """The one that goes with the name in every run, or else the next that is least used."""
        latest = islice(reversed(self._tags.values()), 5 * COLOURS)
        used = Counter(tag.colour for tag in latest if tag.is_recent(now_s))
        own = sum(map(ord, name))
        return min(((own + step) % COLOURS for step in range(COLOURS)), key=used.__getitem__)


def _name_of(row: Session | PositionRow) -> str:
    return _short(row.get("tag", ""))


def _ages(now_s: float, **times_s: float | None) -> _Json:
    return {name: None if s is None else round(now_s - s, 1) for name, s in times_s.items()}


def _numbers(row: Cells, *names: str) -> _Json:
    """JSON has no NaN, and one in a snapshot would hide every tag."""
    return {name: row[name] for name in names if name in row and math.isfinite(row[name])}


def _short(text: str) -> str:
    """Truncate, with a hash that keeps long names with a common prefix distinct."""
    return text if len(text) <= _MAX_TEXT else f"{text[: _MAX_TEXT - 9]}…{hash(text) % 2**32:08x}"

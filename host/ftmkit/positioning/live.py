"""Positions of many tags, from sessions that are still arriving."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..data.messages import PositionRow
from ..data.scans import Scan
from ..data.table import Session, number_in, succeeded
from ..errors import UserError, log
from ..ranging.sessions import RTT_COLUMNS
from ..rooms import Room
from ..text import some
from .fixes import Fix, row_of
from .geometry import Geometry
from .locate import Locator
from .readings import as_named
from .review import Review
from .room_filter import RoomFilter, away_after_s
from .room_finder import room_finder
from .site import Site
from .sweeps import Sweeps
from .track import WALKING, FixTrack, RangeTrack, is_long_pause, require_motion
from .watch import Watch

MAX_TAGS = 10_000  # at 6 KB each
FORGET_S = 600
QUIET_S = 3  # a scan to which nothing is added for so long is over, unless the tag proves slower
_MAX_READINGS = 256
_MAX_WARNINGS = 10
_LONGEST_QUIET_S = 30
_OVERTAKEN_S = 30


@dataclass(slots=True)
class _Tag:
    track: RangeTrack | FixTrack | None
    scan: Scan
    run: str | None
    room: RoomFilter
    sweeps: Sweeps = field(default_factory=Sweeps)
    heard_s: float = 0
    quiet_s: float = QUIET_S
    reported: bool = False  # whether the scan already has a position, as the tag fell silent
    suits_site: bool = False
    ended_s: float = -math.inf  # by its own clock
    is_timed: bool = True  # or else its scans are judged one by one
    present: PositionRow | None = None  # its latest position, until silence makes it away


class Tags:
    """Live positions of many tags, which the sessions' column `tag` tells apart.

    With a `Geometry` and tracking, each session gives a position at once, except that a tag that
    wakes may first range a few anchors. Otherwise each scan gives one, when the next begins or the
    tag falls silent. `now_s` is any monotonic clock, and stands in for a missing `time_s`.

    Args:
        locator: A `Geometry` of known anchors, or a `Site` that was fitted on a survey.
        track: Follow each tag through time with a Kalman filter.
        rooms: Drawn rooms. With these or a site's own, a tag that stays silent is once told away.
        motion: How a tracked tag moves: `still`, `walking` or `driving`.
    """

    def __init__(
        self,
        locator: Locator,
        track: bool = True,
        rooms: Sequence[Room] = (),
        motion: str = WALKING,
    ) -> None:
        self._motion = require_motion(motion)
        self._locator, self._track, self._finder = locator, track, room_finder(locator, rooms)
        self._has_drawn_rooms = bool(rooms)
        self._tags: dict[str, _Tag] = {}
        self._heard_once: OrderedDict[str, None] = OrderedDict()
        self._ended: list[tuple[_Tag, Scan]] = []
        self._watch = Watch(locator) if isinstance(locator, Geometry) else None
        self._warned: set[str] = set()
        self._unknown: set[str] = set()

    def named(self, row: Session) -> Session:
        return as_named(row, self._locator.macs)

    def add(self, row: Session, now_s: float) -> list[PositionRow]:
        """Take a session that arrived at `now_s`, and return the positions that it completes."""
        self.put(self.named(row), now_s)
        return self.positions()

    def put(self, row: Session, now_s: float) -> None:
        """`add` for a `named` row. It leaves the work to `positions`, which takes many at once."""
        if "from_anchor" in row:
            return
        name, run = row.get("tag", ""), row.get("run")
        if name in self._tags and self._tags[name].run != run:  # another walk starts anywhere
            self._end(self._forget(name))
        if not (tag := self._tag(name, run)):
            return
        if (
            number_in(row, "delay_s")
            and 0 < tag.ended_s - row.get("time_s", math.inf) < _OVERTAKEN_S
        ):
            return  # a later session came by a quicker route
        continues, silence_s, tag.heard_s = tag.scan.takes(row), now_s - tag.heard_s, now_s
        tag.is_timed, row = self._track or "time_s" in row, {"time_s": now_s, **row}
        reading, anchor = self._locator.reading(row), row.get("anchor", "")
        if reading and reading.anchor not in self._locator.macs:
            self._warn_of_anchor(anchor)
        elif not reading and succeeded(row) and not row.keys() & RTT_COLUMNS:
            self._warn_once("A tag gives no ranges. For RSSI alone, fit a site: `locate fit`.")
        if (
            not continues
            or (tag.reported and tag.scan.has_anchor_of(row))
            or silence_s > _LONGEST_QUIET_S
            or max(len(tag.scan.readings), len(tag.scan.anchors)) >= _MAX_READINGS
        ):
            self._end(tag)
        elif tag.reported:
            tag.reported, tag.quiet_s = False, min(2 * silence_s, _LONGEST_QUIET_S)
        tag.scan.add(row, reading)
        if isinstance(tag.track, RangeTrack):
            few = len(tag.scan.anchors) < min(4, len(self._locator.macs))
            if not (few and is_long_pause(row["time_s"] - tag.ended_s, self._motion)):
                self._end(tag)

    def positions(self) -> list[PositionRow]:
        """The positions of the scans that have ended since the last call."""
        review = self._reviewed(self._ended)
        ended, self._ended = [(tag, review.corrected(scan)) for tag, scan in self._ended], []
        complete = [scan for tag, scan in ended if not isinstance(tag.track, RangeTrack)]
        fixes, rows = iter(self._locator.locate(complete)), []
        for tag, scan in ended:
            if isinstance(track := tag.track, RangeTrack):
                fix = track.add(scan)
            else:
                fix = track.add(scan, next(fixes)) if track else next(fixes)
            rows.append(row := row_of(scan, fix := review.widened(fix)))
            if self._finder:
                row |= tag.room.add(self._finder(fix), row["time_s"] if tag.is_timed else None)
                tag.present = row
            if self._watch:
                self._watch.add_fix(scan, fix)
        return rows

    def tick(self, now_s: float) -> list[PositionRow]:
        """Call it about once a second, and with infinity when the sessions end."""
        for tag in self._tags.values():
            if now_s - tag.heard_s > tag.quiet_s and tag.scan.labels and not tag.reported:
                self._end(tag, for_now=not isinstance(tag.track, RangeTrack))
        rows = self.positions()
        for name, tag in [*self._tags.items()]:
            silence_s = now_s - tag.heard_s
            if tag.present and away_after_s(tag.present) < silence_s:
                rows += [_away(tag.present, silence_s)] if silence_s < math.inf else []
                tag.present = None
            if silence_s >= FORGET_S and not tag.present:
                self._forget(name)
        return rows

    def _tag(self, name: str, run: str | None) -> _Tag | None:
        """In a flood of names, those heard only once make room, so that real tags can join."""
        if name in self._tags:
            self._heard_once.pop(name, None)
            return self._tags[name]
        if len(self._tags) >= MAX_TAGS:
            self._warn_once(f"One process follows {MAX_TAGS:,} tags at most.")
            if not self._heard_once:
                return None
            self._forget(next(iter(self._heard_once)))
        track: RangeTrack | FixTrack | None = None
        if self._track:
            locator, motion = self._locator, self._motion
            track = (
                RangeTrack(locator, motion) if isinstance(locator, Geometry) else FixTrack(motion)
            )
        room = RoomFilter(is_smoothed=self._track and self._has_drawn_rooms)
        self._tags[name], self._heard_once[name] = _Tag(track, Scan(), run, room), None
        return self._tags[name]

    def _forget(self, name: str) -> _Tag:
        self._heard_once.pop(name, None)
        return self._tags.pop(name)

    def _end(self, tag: _Tag, for_now: bool = False) -> None:
        if tag.scan.labels and not tag.reported and self._has_inputs(tag):
            self._ended.append(
                (tag, Scan(tag.scan.labels, [*tag.scan.readings], {*tag.scan.anchors}))
            )
            tag.ended_s = tag.scan.labels["time_s"]
        tag.reported = for_now
        if not for_now:
            tag.scan = Scan()

    def _reviewed(self, ended: list[tuple[_Tag, Scan]]) -> Review:
        if not self._watch:
            return Review()
        for tag, scan in ended:
            if sweep := tag.sweeps.add(scan):
                self._watch.add_sweep(sweep, tag.heard_s)
        return self._watch.review

    def _has_inputs(self, tag: _Tag) -> bool:
        """A tag that never gives ranges, or RSSI, would be misplaced by a site that needs them."""
        if isinstance(self._locator, Site) and tag.scan.readings and not tag.suits_site:
            try:
                self._locator.require_inputs([tag.scan])
            except UserError as error:
                self._warn_once(f"A tag gets no position. {error}")
                return False
            tag.suits_site = True
        return True

    def _warn_of_anchor(self, anchor: str) -> None:
        if anchor not in self._unknown and len(self._unknown) < _MAX_WARNINGS:
            self._unknown.add(anchor)
            known = some([*self._locator.macs.values()])
            last = " No more will be named." * (len(self._unknown) == _MAX_WARNINGS)
            log.warning("Leaving out the unknown anchor %s. Known are %s.%s", anchor, known, last)

    def _warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            log.warning("%s", text)


def _away(last: PositionRow, silence_s: float) -> PositionRow:
    labels = {name: value for name, value in last.items() if name in ("run", "tag", "period_s")}
    labels["time_s"] = round(last["time_s"] + silence_s, 3)
    return row_of(Scan(labels), Fix()) | RoomFilter().add({})

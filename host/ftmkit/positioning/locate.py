"""Positions for a table of sessions, with or without tracking."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from statistics import median

from ftmtag.estimator import NEW_SITE
from ftmtag.locator import AMBIGUOUS, AMBIGUOUS_HEIGHT, NO_ANCHORS

from ..data.identity import mac_of
from ..data.messages import PositionRow
from ..data.scans import Reading, Scan, scans_of
from ..data.table import Session
from ..errors import UserError, log
from ..ranging import predict as ranging
from ..ranging.model import Model
from ..ranging.plausibility import require_possible
from ..rooms import Room
from ..text import counted, some
from .clock import is_too_fast, speed_m_s, unit_mistake
from .fixes import UNFAMILIAR, Fix, row_of
from .geometry import Geometry
from .readings import as_named, no_common_anchors
from .residuals import warn_of_residuals
from .review import Review, review
from .room_filter import RoomFilter
from .room_finder import RoomFinder, room_finder
from .site import Site
from .sweeps import sweeps_of
from .track import WALKING, FixTrack, RangeTrack, require_motion

Locator = Geometry | Site

FLAG_MEANINGS = {
    AMBIGUOUS: "ambiguous, with too few anchors, anchors in a line or two places that fit alike. "
    "The uncertainty_m of each reaches all that is possible",
    AMBIGUOUS_HEIGHT: "of ambiguous height, which takes four anchors. `height_m` fixes it",
    UNFAMILIAR: "unlike any in the survey, and perhaps from outside it",
    NO_ANCHORS: "left empty, as no known anchor was heard",
}
_RECENT_S = 3
_SHORTEST_WALK = 5  # scans


def locate(
    rows: Sequence[Session],
    locator: Locator,
    track: bool = False,
    model: Model | None = None,
    rooms: Sequence[Room] = (),
    motion: str = WALKING,
) -> list[PositionRow]:
    """A position for each scan, in the order of the scans. Flagged positions are warned of.

    Args:
        rows: Sessions, as `readers.read` gives them.
        locator: A `Geometry` of known anchors, or a `Site` that was fitted on a survey.
        track: Follow each tag through time with a Kalman filter. It needs `time_s`.
        model: A range model that corrects the ranges first. Only for a `Geometry`.
        rooms: Drawn rooms, for `est_room`. They take the place of those that a site has learned.
        motion: How a tracked tag moves: `still`, `walking` or `driving`.
    """
    if require_motion(motion) != WALKING and not track:
        raise UserError("`motion` is for tracking. Give `track` too.")
    finder = room_finder(locator, rooms)
    if model:
        if isinstance(locator, Site):
            raise UserError("A site corrects the ranges by itself. Leave out `model`.")
        rows = ranging.predict(rows, model, None)
        ranging.warn_of_flags(Counter(NEW_SITE for r in rows if r.get("own_flag") == NEW_SITE))
    scans = checked_scans(rows, locator, singly=track)  # a tracker answers after each session
    if mistake := unit_mistake(speed := speed_m_s(scans)):
        if track and is_too_fast(speed):  # the filter would be sure that the tag cannot move
            raise UserError(mistake)
        log.warning("%s", mistake)
    found = review([*sweeps_of(scans)], locator) if isinstance(locator, Geometry) else Review()
    found.tell(set())
    scans = [*map(found.corrected, scans)]
    if track:
        fixes = _tracked(scans, locator, motion)
    else:
        fixes = locator.locate(scans)
        if not any("scan" in scan.labels for scan in scans):
            log.info("The data have no column scan, so a scan ends where an anchor comes again.")
    if isinstance(locator, Geometry) and not found.warnings:
        warn_of_residuals(zip(scans, fixes, strict=True), locator)
    fixes = [*map(found.widened, fixes)]
    warn_of_flags(Counter(fix.flag for fix in fixes if fix.flag))
    positions = [*map(row_of, scans, fixes)]
    if finder:
        _add_rooms(positions, scans, fixes, finder, track and bool(rooms))
    return [{"scan": number, **row} for number, row in enumerate(positions)]


def warn_of_flags(flags: Mapping[str, int]) -> None:
    for flag, count in flags.items():
        verb = "is" if count == 1 else "are"
        log.warning("%s %s %s.", counted(count, "position"), verb, FLAG_MEANINGS[flag])


def checked_scans(rows: Sequence[Session], locator: Locator, singly: bool = False) -> list[Scan]:
    """The scans in `rows`. Raises if `locator` could use none of them."""
    rows = [as_named(row, locator.macs) for row in rows]
    scans = scans_of(rows, locator.reading, singly)
    heard = {reading.anchor for scan in scans for reading in scan.readings}
    if not heard:
        needs = "RSSI or ranges" if isinstance(locator, Site) else "ranges (for RSSI, fit a site)"
        raise UserError(f"No session in the data names an anchor and has {needs}.")
    names = {name: mac_of(name) for name in {row["anchor"]: 0 for row in rows if "anchor" in row}}
    unknown = [name for name, mac in names.items() if mac in heard and mac not in locator.macs]
    if not heard & locator.macs.keys():
        raise UserError(no_common_anchors(unknown, [*locator.macs.values()]))
    if unknown:
        log.warning("Left out %s: %s.", counted(len(unknown), "unknown anchor"), some(unknown))
    require_possible(rows)
    if isinstance(locator, Site):
        locator.require_inputs(scans)
    return scans


def _tracked(scans: list[Scan], locator: Locator, motion: str) -> list[Fix]:
    if timeless := sum("time_s" not in scan.labels for scan in scans):
        raise UserError(f"`track` needs time_s, which is missing in {counted(timeless, 'scan')}.")
    fixes = [Fix()] * len(scans)
    for indices in _walks(scans):
        walk = [scans[index] for index in indices]
        _require_a_clock(walk)
        if isinstance(locator, Geometry):
            found = map(RangeTrack(locator, motion).add, walk)
        else:
            found = map(FixTrack(motion).add, walk, locator.locate([*_with_recent(walk)]))
        for index, fix in zip(indices, found, strict=True):
            fixes[index] = fix
    return fixes


def _add_rooms(
    positions: list[PositionRow],
    scans: list[Scan],
    fixes: list[Fix],
    finder: RoomFinder,
    is_smoothed: bool,
) -> None:
    """Each walk passes through a filter of its own, and a scan with no time is judged alone."""
    untimed = ([index] for index, scan in enumerate(scans) if "time_s" not in scan.labels)
    for walk in chain(_walks(scans), untimed):
        room = RoomFilter(is_smoothed)
        for index in walk:
            positions[index] |= room.add(finder(fixes[index]), scans[index].labels.get("time_s"))


def _require_a_clock(walk: list[Scan]) -> None:
    """With no time between many sweeps, the filter would believe that the tag stood still."""
    sessions = Counter(
        (scan.labels["time_s"], each.anchor) for scan in walk for each in scan.readings[:1]
    )
    steps_s = [b - a for a, b in pairwise(sorted({time_s for time_s, _ in sessions}))]
    if sessions and median(sessions.values()) > 3 and median(steps_s or [math.inf]) > 5:
        raise UserError("`track` needs time_s to the second, and many scans in a row share one.")


def _walks(scans: list[Scan]) -> Iterator[list[int]]:
    """The timed scans of each run, tag and file, in the order in which they happened."""
    walks: dict[Hashable, list[int]] = defaultdict(list)
    for index, scan in enumerate(scans):
        if "time_s" in scan.labels:
            walks[scan.labels.get("run"), scan.labels.get("tag"), scan.key[-1]].append(index)
    for walk in walks.values():
        times_s = {index: scans[index].labels["time_s"] for index in walk}
        starts = [n + 1 for n, (a, b) in enumerate(pairwise(times_s.values())) if b < a]
        # Time goes back where a tag restarts, and where a table is sorted by something else.
        parts = [walk[start:end] for start, end in pairwise([0, *starts, len(walk)])]
        anchors = [{r.anchor for index in part for r in scans[index].readings} for part in parts]
        is_in_order = len(walk) >= _SHORTEST_WALK * len(parts) and max(map(len, anchors)) > 1
        yield walk if is_in_order else sorted(walk, key=times_s.__getitem__)


def _with_recent(walk: list[Scan]) -> Iterator[Scan]:
    """A fingerprint needs all anchors, so a lone row takes the latest readings of the others."""
    latest: dict[str, Reading] = {}
    for scan in walk:
        if "scan" not in scan.labels:
            now_s = scan.labels["time_s"]
            latest = {a: each for a, each in latest.items() if 0 <= now_s - each.time_s < _RECENT_S}
            latest |= {reading.anchor: reading for reading in scan.readings}
            scan = Scan(scan.labels, [*latest.values()])
        yield scan

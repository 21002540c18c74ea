"""From rows of the measurement table to scans: what one tag heard in one sweep."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from math import dist, inf, nan
from typing import NamedTuple

from ftmtag import estimator, features, multilateration
from ftmtag.model import OUTDOOR_BARS

from ..anchors import AXES
from ..data.identity import anchor_in, mac_of
from ..data.table import FILE, MAX_DISTANCE_M, SYNTHETIC, Row, succeeded
from ..ranging.predict import outdoor_low_m
from ..ranging.sessions import chip_m, session_of
from ..text import some

_LABELS = ("scan", "time_s", "run", "tag", *AXES, SYNTHETIC)
_LONGEST_SCAN_S = 120
_WIDEST_SCAN_M = 10


class Reading(NamedTuple):
    """One session. What it lacks is NaN."""

    anchor: str  # as `mac_of` spells it
    time_s: float
    range_m: float
    sigma_m: float
    rssi_dbm: float


@dataclass(slots=True)
class Scan:
    labels: Row = field(default_factory=dict)  # its id, time, run, tag and true position
    readings: list[Reading] = field(default_factory=list)
    file: int | None = None

    def add(self, row: Row, reading: Reading | None) -> None:
        """The latest row gives the time and the truth, as a position is known only then."""
        labels, self.file = {name: row[name] for name in _LABELS if name in row}, row.get(FILE)
        is_latest = row.get("time_s", inf) >= self.labels.get("time_s", -inf)
        self.labels = self.labels | labels if is_latest else labels | self.labels
        if reading:
            self.readings.append(reading)


Reader = Callable[[Row], Reading | None]


def estimated(row: Row) -> Reading | None:
    """For geometry: the row's own_est with its interval, or else the built-in estimate."""
    if not succeeded(row) or "anchor" not in row:
        return None
    if "own_est_m" not in row and "own_flag" not in row:
        row = row | _builtin(row)
    if "own_est_m" in row and abs(range_m := row["own_est_m"]) <= MAX_DISTANCE_M:
        low_m, high_m = _bar(range_m)
        sigma_m = multilateration.sigma_m(
            outdoor_low_m(row) or row.get("own_low_m", low_m),
            range_m,
            row.get("own_high_m", high_m),
        )
        return _reading(row, range_m, sigma_m, nan)
    if row.get("own_flag") == estimator.TOO_CLOSE:
        return _reading(row, *multilateration.TOO_CLOSE_M, nan)
    return None


def measured(row: Row) -> Reading | None:
    """For fingerprints: no model's range, so that a survey outlasts a change of the tag's model."""
    if not succeeded(row) or "anchor" not in row:
        return None
    range_m, rssi_dbm = chip_m(row), row.get("rssi_dbm", nan)
    if "frame_rtt_ps" in row or "frame_rssi_dbm" in row:
        (found := features.Features(native=False)).update(session_of(row))
        if found.values[features.RTT_EDGE_PS] != features.MISSING:
            range_m = estimator.builtin_mm(found.values) / 1000
        if found.values[features.RSSI_CDBM] != features.MISSING:
            rssi_dbm = found.values[features.RSSI_CDBM] / 100
    elif range_m != range_m:
        range_m = row.get("own_est_m", nan)
    range_m = range_m if abs(range_m) <= MAX_DISTANCE_M else nan
    rssi_dbm = rssi_dbm if -128 <= rssi_dbm < 0 else nan
    heard = range_m == range_m or rssi_dbm == rssi_dbm
    return _reading(row, range_m, nan, rssi_dbm) if heard else None


def scans_of(rows: Iterable[Row], reader: Reader) -> list[Scan]:
    """In the order of their first rows. A row with no `scan` is one by itself.

    A scan's rows may lie apart. An id is another scan's if it comes again with the same anchors,
    in another file, or at another time or place.
    """
    scans: list[Scan] = []
    latest: dict[Hashable, tuple[Scan, set[str]]] = {}
    for key, block in _blocks(rows):
        anchors = {row.get("anchor", "") for row in block}
        if key not in latest or latest[key][1] & anchors or _apart(latest[key][0].labels, block[0]):
            latest[key] = Scan(), set()
            scans.append(latest[key][0])
        scan, seen = latest[key]
        seen |= anchors
        for row in block:
            scan.add(row, reader(row))
        if key is None:
            del latest[key]
    return scans


def as_named(row: Row, macs: Mapping[str, str]) -> Row:
    """A tag gives MACs. An anchor that `macs` has by its network's name gets that name."""
    name = "anchor_name" in row and anchor_in(row, macs)
    return row | {"anchor": name} if name else row


def strangers(heard: list[str], known: list[str]) -> str:
    """What to say where the two lists of anchors have none in common."""
    return (
        f"The data name the anchors {some(heard)}, and the known ones are {some(known)}. "
        "Give each anchor the MAC or the network's name that the data have."
    )


def _blocks(rows: Iterable[Row]) -> Iterator[tuple[Hashable, list[Row]]]:
    """Neighbouring rows of one scan."""
    for key, group in groupby(rows, _scan_key):
        block: list[Row] = []
        for row in group:
            if block and (key is None or _apart(block[-1], row)):
                yield key, block
                block = []
            block.append(row)
        yield key, block


def _apart(a: Row, b: Row) -> bool:
    """Too far for one sweep. In data with no times, the tag stands still for it."""
    timed = "time_s" in a and "time_s" in b
    if timed and abs(a["time_s"] - b["time_s"]) > _LONGEST_SCAN_S:
        return True
    moved_m = dist(*[(row.get("x_m", nan), row.get("y_m", nan)) for row in (a, b)])
    return moved_m > (_WIDEST_SCAN_M if timed else 0.25)


def _scan_key(row: Row) -> Hashable:
    return tuple(map(row.get, ("run", "tag", "scan", SYNTHETIC, FILE))) if "scan" in row else None


def _reading(row: Row, range_m: float, sigma_m: float, rssi_dbm: float) -> Reading:
    return Reading(mac_of(row["anchor"]), row.get("time_s", nan), range_m, sigma_m, rssi_dbm)


def _builtin(row: Row) -> Row:
    (tag := estimator.Estimator(native=False)).update(session_of(row))
    if tag.own_est_mm is None or tag.low_mm is None or tag.high_mm is None:
        return {"own_flag": tag.flag}
    low_m, high_m = tag.low_mm / 1000, tag.high_mm / 1000
    return {"own_est_m": tag.own_est_mm / 1000, "own_low_m": low_m, "own_high_m": high_m}


def _bar(range_m: float) -> tuple[float, float]:
    """For an own_est that came without one."""
    below_mm, below, above_mm, above = OUTDOOR_BARS[0]
    return (
        range_m - below_mm / 1000 - range_m * below / 1024,
        range_m + above_mm / 1000 + range_m * above / 1024,
    )

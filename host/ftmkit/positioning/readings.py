"""What positioning reads from a session: a range with its standard deviation, or an RSSI."""

from collections.abc import Mapping
from functools import lru_cache
from math import nan
from typing import cast

from ftmtag import estimator, features, intervals
from ftmtag.model_loading import OUTDOOR_INTERVALS

from ..data.identity import anchor_in, mac_of
from ..data.scans import Reading
from ..data.table import MAX_DISTANCE_M, Session, succeeded
from ..ranging.predict import ESTIMATE_COLUMNS, outdoor_low_m
from ..ranging.sessions import RSSI_COLUMNS, RTT_COLUMNS, chip_m, session_of
from ..text import some

_RANGE_COLUMNS = (*ESTIMATE_COLUMNS, *RTT_COLUMNS, *RSSI_COLUMNS)  # all that `_range_m` reads


def estimated(row: Session) -> Reading | None:
    """For geometry: the row's own_est with its interval, or else the built-in estimate."""
    if not succeeded(row) or "anchor" not in row:
        return None
    if "frame_rtt_ps" in row or "frame_rssi_dbm" in row:
        found_m = _range_m(row)
    else:
        found_m = _frameless_range_m(*map(row.get, _RANGE_COLUMNS))
    return _reading(row, *found_m, nan) if found_m else None


@lru_cache(2**14)  # radios round their values, so they repeat
def _frameless_range_m(*values: object) -> tuple[float, float] | None:
    cells = zip(_RANGE_COLUMNS, values, strict=True)
    return _range_m(cast(Session, {name: value for name, value in cells if value is not None}))


def _range_m(row: Session) -> tuple[float, float] | None:
    """With its standard deviation."""
    if "own_est_m" not in row and "own_flag" not in row:
        row = row | _builtin(row)
    if "own_est_m" in row and abs(range_m := row["own_est_m"]) <= MAX_DISTANCE_M:
        low_m, high_m = _interval_m(range_m)
        low_m = outdoor_low_m(row) or row.get("own_low_m", low_m)
        ends_mm = [round(1000 * m) for m in (low_m, range_m, row.get("own_high_m", high_m))]
        return range_m, intervals.sigma_mm(*ends_mm) / 1000
    if row.get("own_flag") == estimator.TOO_CLOSE:
        return intervals.TOO_CLOSE_MM / 1000, intervals.TOO_CLOSE_SIGMA_MM / 1000
    return None


def measured(row: Session) -> Reading | None:
    """For fingerprints: the uncorrected range, so that a survey outlasts the tag's range model."""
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


def as_named(row: Session, macs: Mapping[str, str]) -> Session:
    """A tag gives MACs. An anchor that `macs` has by its network's name gets that name."""
    name = "anchor_name" in row and anchor_in(row, macs)
    return row | {"anchor": name} if name else row


def no_common_anchors(heard: list[str], known: list[str]) -> str:
    """The message for two lists of anchors that have none in common."""
    return (
        f"The data name the anchors {some(heard)}, and the known ones are {some(known)}. "
        "Give each anchor the MAC or the network's name that the data have."
    )


def _reading(row: Session, range_m: float, sigma_m: float, rssi_dbm: float) -> Reading:
    return Reading(mac_of(row["anchor"]), row.get("time_s", nan), range_m, sigma_m, rssi_dbm)


def _builtin(row: Session) -> Session:
    (tag := estimator.Estimator(native=False)).update(session_of(row))
    if tag.own_est_mm is None or tag.low_mm is None or tag.high_mm is None:
        return {"own_flag": tag.flag or ""}
    low_m, high_m = tag.low_mm / 1000, tag.high_mm / 1000
    return {"own_est_m": tag.own_est_mm / 1000, "own_low_m": low_m, "own_high_m": high_m}


def _interval_m(range_m: float) -> tuple[float, float]:
    """The prediction interval of an own_est that came without one."""
    below_mm, below, above_mm, above = OUTDOOR_INTERVALS[0]
    return (
        range_m - below_mm / 1000 - range_m * below / 1024,
        range_m + above_mm / 1000 + range_m * above / 1024,
    )

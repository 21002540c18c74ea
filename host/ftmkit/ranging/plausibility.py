"""Readings beside their truth: what no multipath explains is a wrong unit or a typing error."""

from collections.abc import Sequence

import numpy as np

from ..data.table import Session, is_synthetic, succeeded
from ..errors import UserError
from ..learning import Floats, Mask
from .sessions import M_PER_NS, chip_m

_SAMPLE = 10_000  # rows enough to tell
_COLUMNS = ("own_est_m", "true_m", "rssi_dbm")
_MOST = 1 / 3  # of the sessions. Fewer are glitches, or one placement's slip
# By how much a value in each unit is larger than in metres.
_UNITS = {"feet": 3.281, "inches": 39.37, "centimetres": 100, "millimetres": 1000}
_MOST_SHORT_M = 15
_USUAL_STRETCH = 1.3
_LOUDEST_AT_1_M_DBM = -5  # 20 dBm and 15 dB of antennas, less the 40 dB of the first metre


def too_short(read_m: Floats, true_m: Floats) -> Mask:
    """Multipath only lengthens. Some devices read 2 m short."""
    return np.asarray(true_m > 1.3 * np.maximum(read_m, 0) + 3.5)


def too_long(read_m: Floats, true_m: Floats) -> Mask:
    """Walls stretch a reading up to 6 times, and some boards add 40 m."""
    return np.asarray(read_m > 10 * true_m + 60)


def short_by_m(read_m: Floats, true_m: Floats) -> float:
    """What most readings lack alike at distances far apart, which no wrong unit explains. Or 0."""
    if not len(true_m) or not 0 < (usual_m := np.median(true_m - read_m)) <= _MOST_SHORT_M:
        return 0
    near_m, far_m = np.quantile(true_m, [0.1, 0.9])
    ends_m = [np.median((true_m - read_m)[each]) for each in (true_m <= near_m, true_m >= far_m)]
    return float(usual_m) * bool(far_m - near_m >= 2 and np.ptp(ends_m) < (far_m - near_m) / 4)


def require_possible(rows: Sequence[Session], added_m: float = 0) -> float:
    """Refuse rows whose readings cannot go with their true_m, or else with their RSSI.

    `added_m` is what the readings are known to lack, as is what own_est_m usually adds to them.
    It returns what they are found to lack.
    """
    some = [r for r in rows[:: len(rows) // _SAMPLE + 1] if succeeded(r) and not is_synthetic(r)]
    table = [(_read_m(r), *(r.get(name, np.nan) for name in _COLUMNS)) for r in some]
    read_m, own_m, true_m, rssi_dbm = np.array(table, dtype=float).reshape(-1, 4).T
    if len(raised_m := (own_m - read_m)[np.isfinite(own_m - read_m)]):
        added_m = max(added_m, float(np.median(raised_m)))
    lacking_m = require_pairs(read_m, true_m, added_m=added_m)
    # Frames are the driver's own. A range that has none may have been given in another unit.
    bare = np.array(["frame_rtt_ps" not in row for row in some], dtype=bool)
    bare &= (read_m > 0) & (rssi_dbm < 0) & (rssi_dbm > -128)
    read_m, rssi_dbm = read_m[bare], rssi_dbm[bare]
    beyond = read_m > 10 ** ((_LOUDEST_AT_1_M_DBM - rssi_dbm) / 20) + 60
    if beyond.sum() > max(1, _MOST * len(beyond)):
        at = _middle(read_m, beyond)
        raise UserError(
            f"A reading of {read_m[at]:g} m cannot have an RSSI of {rssi_dbm[at]:g} dBm, and "
            f"{beyond.mean():.0%} of the sessions are like that. {_range_remedy('centimetres')}"
        )
    return lacking_m


def require_pairs(
    read_m: Floats, true_m: Floats, truth: str = "true_m", added_m: float = 0
) -> float:
    """`truth` names the columns that the true distances come from. NaN is unknown."""
    known = (read_m > 0) & (true_m >= 0)
    read_m, true_m = read_m[known], true_m[known]
    added_m = max(added_m, short_by_m(read_m, true_m))
    short, long = too_short(read_m + added_m, true_m), too_long(read_m, true_m)
    odd = short if short.sum() > long.sum() else long
    if odd.sum() <= _MOST * len(odd):
        return added_m
    at = _middle(true_m, odd)
    found = f"The radio reads {read_m[at]:.1f} m at a true {true_m[at]:.4g} m"
    found += "" if odd.all() else f", and {odd.mean():.0%} of the sessions are as far off"
    if odd is long:
        unit = unit_of(np.median(read_m[odd] / np.maximum(true_m[odd], 0.1)) / _USUAL_STRETCH)
        raise UserError(f"{found}. No wall stretches a reading so. {_range_remedy(unit)}")
    unit = unit_of(np.median(true_m[odd] / read_m[odd]) * _USUAL_STRETCH)
    cause = f"in {unit}" if np.ptp(true_m[odd]) > 0.25 else f"mistyped, or in {unit}"
    other = " If a board has such an offset, add a second distance." * bool(np.ptp(true_m) <= 0.25)
    raise UserError(
        f"{found}. Multipath makes a reading long, never so short. Is {truth} {cause}? "
        f"Give metres.{other}"
    )


def _read_m(row: Session) -> float:
    if (read_m := chip_m(row)) == read_m or not row.get("frame_rtt_ps"):
        return read_m
    return float(np.median(row["frame_rtt_ps"])) / 1000 * M_PER_NS


def _middle(values: Floats, among: Mask) -> int:
    """The index of a typical one."""
    indices = np.flatnonzero(among)
    return int(indices[np.argsort(values[indices])[len(indices) // 2]])


def unit_of(factor: float) -> str:
    """The unit in which a length is about `factor` times its value in metres."""
    return min(_UNITS, key=lambda name: abs(np.log(_UNITS[name] / factor)))


def _range_remedy(unit: str) -> str:
    unit, short = ("millimetres", "mm") if unit == "millimetres" else ("centimetres", "cm")
    return (
        f"Is the range in {unit}? Convert it with "
        f'`ftmkit import DATA --column "dist_est_m=dist_est_m:{short}" -o TABLE.csv`.'
    )

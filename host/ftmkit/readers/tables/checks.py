"""Plausibility checks on a table's values, which catch mistakes such as a wrong unit."""

from collections.abc import Sequence
from statistics import median_low

from ...data.sheet import Values
from ...data.skips import Skips
from ...data.table import MAX_DISTANCE_M, READINGS, Cells, Session, succeeded
from ...errors import UserError
from .. import units
from .specs import ColumnSpec

_SAMPLE = 10_000  # rows enough to tell the size of a column's values
_SMALLEST = 0.05  # in m or ns: no radio resolves less
_OTHER_DISTANCE = {"dist_est_m": "true_m", "true_m": "dist_est_m"}
_LARGEST_RATIO = 30  # centimetres can pass for metres, but not beside a column in metres


def check(rows: Sequence[Session], specs: Sequence[ColumnSpec], skips: Skips) -> None:
    """A column whose unit is not stated is held to tighter bounds."""
    if specs and not any(map(succeeded, rows)) and any(r.get("dist_est_m") for r in rows):
        raise UserError(
            f"every row has a status such as {rows[0]['status']!r}, which counts as a failure. "
            "Success is 0, ok or success. Change the values, or delete that column."
        )
    sample = [*filter(succeeded, rows[:: len(rows) // _SAMPLE + 1])]
    if specs and median_low([row.get("rssi_dbm", 0) for row in sample] or [0]) > 0:
        raise UserError("rssi_dbm would be above 0. Map a column that is in dBm, or none.")
    for spec in specs:
        if not (quantity := units.quantity_of(spec.ours)):
            continue
        size, remedy = _size(sample, spec.ours), spec.remedy(quantity.unit)
        other = _OTHER_DISTANCE.get(spec.ours, "")
        about = f"{spec.ours} would be about {size:g} {quantity.unit}, which is"
        doubt = f"{remedy}, or :{quantity.unit} if it is that."
        if size > quantity.possible:
            raise UserError(f"{about} impossible. {remedy}.")
        if not spec.unit and size > quantity.likely:
            raise UserError(f"{about} too large to be likely. {doubt}")
        if not spec.unit and size > _LARGEST_RATIO * _size(sample, other) > 0:
            raise UserError(f"{about} far above {other}. {doubt}")
        if quantity in (units.DISTANCE, units.RTT) and 0 < size < _SMALLEST:
            raise UserError(f"{about} too small to be likely. Check unit and thousands separators.")
    if (
        sample[1:] and (size := _size(sample, "dist_est_m")) > MAX_DISTANCE_M
    ):  # not just one outlier
        how = ColumnSpec("dist_est_m", "dist_est_m").remedy("m")
        skips.remarks.add(f"dist_est_m is about {size:g} m, which gives no estimate. {how}")


def confirm_successes(rows: list[Session]) -> None:
    """Before an import is saved: with a status, no value is taken for a placeholder again."""
    good = [*filter(succeeded, rows)]
    if good and all(map(READINGS.isdisjoint, good)):
        raise UserError("No session has a reading. Say which column holds it, with `columns`.")
    for row in good:
        row["status"] = "ok"


def check_frames(row: Values, skips: Skips) -> None:
    rtts, rssis = len(row.get("frame_rtt_ps", ())), len(row.get("frame_rssi_dbm", ()))
    if rtts > rssis == 1 and "rssi_dbm" in row:
        skips.remarks.add("a spreadsheet has summed frame_rssi_dbm, so rssi_dbm is used")
        del row["frame_rssi_dbm"]
    elif rtts and rssis and rtts != rssis:
        counts = f"frame_rtt_ps has {rtts} values and frame_rssi_dbm has {rssis}"
        raise UserError(f"{counts}. If the line is cut, delete it.")


def _size(sample: Sequence[Cells], name: str) -> float:
    return float(median_low([abs(row[name]) for row in sample if row.get(name)] or [0]))

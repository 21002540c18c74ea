"""Values that cannot be right, such as millimetres read as metres."""

from collections.abc import Sequence
from statistics import median_low

from ..data.skips import Skips
from ..data.table import MAX_DISTANCE_M, Session, succeeded
from ..errors import UserError
from . import units
from .column_option import Request

_SAMPLE = 10_000  # rows enough to tell the size of a column's values
_SMALLEST = 0.05  # in m or ns: no radio resolves less
_OTHER_DISTANCE = {"dist_est_m": "true_m", "true_m": "dist_est_m"}
_LARGEST_RATIO = 30  # centimetres can pass for metres, but not beside a column in metres


def check(rows: Sequence[Session], requests: Sequence[Request], skips: Skips) -> None:
    """Each of `requests` has its unit, where the user or the title gives one."""
    if requests and not any(map(succeeded, rows)) and any(r.get("dist_est_m") for r in rows):
        raise UserError(
            f"every row has a status such as {rows[0]['status']!r}, which counts as a failure. "
            "Success is 0, ok or success. Change the values, or delete that column."
        )
    sample = [*filter(succeeded, rows[:: len(rows) // _SAMPLE + 1])]
    if requests and median_low([row.get("rssi_dbm", 0) for row in sample] or [0]) > 0:
        raise UserError("rssi_dbm would be above 0. Map a column that is in dBm, or none.")
    for request in requests:
        if not (quantity := units.quantity_of(request.ours)):
            continue
        size, remedy = _size(sample, request.ours), request.remedy(quantity.unit)
        other = _OTHER_DISTANCE.get(request.ours, "")
        about = f"{request.ours} would be about {size:g} {quantity.unit}, which is"
        doubt = f"{remedy}, or :{quantity.unit} if it is that."
        if size > quantity.possible:
            raise UserError(f"{about} impossible. {remedy}.")
        if not request.unit and size > quantity.likely:
            raise UserError(f"{about} too large to be likely. {doubt}")
        if not request.unit and size > _LARGEST_RATIO * _size(sample, other) > 0:
            raise UserError(f"{about} far above {other}. {doubt}")
        if quantity in (units.DISTANCE, units.RTT) and 0 < size < _SMALLEST:
            raise UserError(f"{about} too small to be likely. Check unit and thousands separators.")
    if sample[1:] and (size := _size(sample, "dist_est_m")) > MAX_DISTANCE_M:  # no one glitch
        how = Request("dist_est_m", "dist_est_m").remedy("m")
        skips.remarks.add(f"dist_est_m is about {size:g} m, which gives no estimate. {how}")


def check_frames(row: Session, skips: Skips) -> None:
    rtts, rssis = len(row.get("frame_rtt_ps", ())), len(row.get("frame_rssi_dbm", ()))
    if rtts > rssis == 1 and "rssi_dbm" in row:
        skips.remarks.add("a spreadsheet has summed frame_rssi_dbm, so rssi_dbm is used")
        del row["frame_rssi_dbm"]
    elif rtts and rssis and rtts != rssis:
        counts = f"frame_rtt_ps has {rtts} values and frame_rssi_dbm has {rssis}"
        raise UserError(f"{counts}. If the line is cut, delete it.")


def _size(sample: list[Session], name: str) -> float:
    return float(median_low([abs(row[name]) for row in sample if row.get(name)] or [0]))

"""Values that cannot be in their column's unit, such as millimetres read as metres."""

from collections.abc import Mapping, Sequence
from statistics import median_low

from ..data.table import COLUMNS, MAX_DISTANCE_M, Row, succeeded
from ..errors import UserError
from . import units
from .column_option import Request
from .measurement_table import LIKE_RANGE, MEASURED
from .skips import Skips

_SAMPLE = 10_000  # rows enough to tell the size of a column's values
_SMALLEST = 0.05  # in m or ns: no radio resolves less
_OTHER_DISTANCE = {"dist_est_m": "true_m", "true_m": "dist_est_m"}
_LARGEST_RATIO = 30  # centimetres can pass for metres, but not beside a column in metres
_SLIPS = {
    "m": ("mm", "millimetres or centimetres (:cm)"),
    "ns": ("ps", "picoseconds"),
    "s": ("ms", "milliseconds"),
}


def check_mapped(rows: Sequence[Row], stated: Mapping[Request, str | None]) -> None:
    """`stated` has each column's unit, where the user or the title gives one."""
    if not any(map(succeeded, rows)) and any(map(_has_range, rows)):
        raise UserError(
            f"every row has a status such as {rows[0]['status']!r}, which counts as a failure. "
            "Success is 0, ok or success. Change the values, or delete that column."
        )
    sample = _sample(rows)
    for request, unit in stated.items():
        quantity = units.quantity_of(request.ours)
        if not quantity or quantity is units.FRAME_RTT:
            continue
        size = _size(sample, request.ours)
        other = _OTHER_DISTANCE.get(request.ours, "")
        about = f"{request.ours} would be about {size:g} {quantity.unit}, which is"
        doubt = f"{remedy(request, quantity.unit)}, or :{quantity.unit} if it is that."
        if size > quantity.possible:
            raise UserError(f"{about} impossible. {remedy(request, quantity.unit)}.")
        if not unit and size > quantity.likely:
            raise UserError(f"{about} too large to be likely. {doubt}")
        if not unit and size > _LARGEST_RATIO * _size(sample, other) > 0:
            raise UserError(f"{about} far above {other}. {doubt}")
        if quantity in (units.DISTANCE, units.RTT) and 0 < size < _SMALLEST:
            raise UserError(
                f"{about} too small to be likely. Check the unit, and remove thousands separators."
            )


def check_unmapped(rows: Sequence[Row], skips: Skips) -> None:
    """A table with some of our titles may be someone else's all the same."""
    sample = _sample(rows)
    if len(sample) > 1 and (size := _size(sample, "dist_est_m")) > MAX_DISTANCE_M:  # no one glitch
        how = remedy(Request("dist_est_m", "dist_est_m"), "m")
        skips.remarks.add(f"dist_est_m is about {size:g} m, which gives no estimate. {how}")
    names = {name: None for row in sample for name in row}
    theirs = [name for name in names if name not in COLUMNS and LIKE_RANGE.search(name)]
    if theirs and not names.keys() & MEASURED - {"rssi_dbm"}:
        skips.remarks.add(
            f'{theirs[0]} is kept as text. For a range: import --column "dist_est_m={theirs[0]}"'
        )


def remedy(request: Request, unit: str) -> str:
    other, word = _SLIPS[unit]
    return (
        f"It may be in another unit, such as {word}. "
        f"State the unit, like {request.with_unit(other)}"
    )


def _has_range(row: Row) -> bool:
    return bool(row.get("dist_est_m") or row.get("rtt_raw_ns"))


def _sample(rows: Sequence[Row]) -> list[Row]:
    return list(filter(succeeded, rows[:: len(rows) // _SAMPLE + 1]))


def _size(sample: list[Row], name: str) -> float:
    return float(median_low([abs(row[name]) for row in sample if row.get(name)] or [0]))

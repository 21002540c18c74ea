"""From a row of the table to the session that the firmware would have held."""

from array import array
from math import nan

from ftmtag.features import RTT_BITS
from ftmtag.session import FAIL, STATUSES
from ftmtag.session import Session as TagSession

from ..data.table import Session, succeeded

M_PER_NS = 0.15  # the chip's own factor
RTT_COLUMNS = {"frame_rtt_ps", "rtt_raw_ns", "rtt_est_ns", "dist_est_m"}
RSSI_COLUMNS = {"rssi_dbm", "frame_rssi_dbm"}
_CHIP_COLUMNS = (("dist_est_m", 1), ("rtt_est_ns", M_PER_NS), ("rtt_raw_ns", M_PER_NS))


def session_of(row: Session) -> TagSession:
    session = TagSession()
    if not succeeded(row):
        session.status = STATUSES.index(row["status"]) if row["status"] in STATUSES else FAIL
        return session
    session.rtt_ps = array("I", row.get("frame_rtt_ps", ()))
    session.rtt_count = len(session.rtt_ps)
    session.rssi_dbm = array("b", row.get("frame_rssi_dbm", ()))
    if len(session.rssi_dbm) == session.rtt_count > 0:
        session.rssi_count = session.rtt_count
    elif "rssi_dbm" in row:
        session.mean_rssi_cdbm = round(100 * row["rssi_dbm"])
    elif session.rssi_dbm:
        session.mean_rssi_cdbm = round(100 * sum(session.rssi_dbm) / len(session.rssi_dbm))

    # Each of the chip's values follows from another where the table lacks it.
    if (rtt_ns := _rtt_est_ns(row)) is not None:
        session.rtt_est_ns = round(rtt_ns)
        session.rtt_raw_ns = round(row.get("rtt_raw_ns", rtt_ns))
        session.dist_est_cm = round(100 * row.get("dist_est_m", rtt_ns * M_PER_NS))
    return session


def chip_m(row: Session) -> float:
    """The chip's distance, or NaN."""
    return next((float(row[name] * unit) for name, unit in _CHIP_COLUMNS if name in row), nan)


def _rtt_est_ns(row: Session) -> float | None:
    for name, ns_per_unit in (("rtt_est_ns", 1), ("dist_est_m", 1 / M_PER_NS), ("rtt_raw_ns", 1)):
        if name in row:
            return float(row[name] * ns_per_unit)
    valid = [rtt_ps for rtt_ps in row.get("frame_rtt_ps", ()) if rtt_ps >> RTT_BITS == 0]
    return sum(valid) // len(valid) // 1000 if valid else None

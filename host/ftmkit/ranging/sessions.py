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
    return row.get("dist_est_m", row.get("rtt_est_ns", row.get("rtt_raw_ns", nan)) * M_PER_NS)


def _rtt_est_ns(row: Session) -> float | None:
    from_distance = row["dist_est_m"] * (1 / M_PER_NS) if "dist_est_m" in row else None
    for rtt_ns in (row.get("rtt_est_ns"), from_distance, row.get("rtt_raw_ns")):
        if rtt_ns is not None:
            return rtt_ns
    valid = [rtt_ps for rtt_ps in row.get("frame_rtt_ps", ()) if rtt_ps >> RTT_BITS == 0]
    return sum(valid) // len(valid) // 1000 if valid else None

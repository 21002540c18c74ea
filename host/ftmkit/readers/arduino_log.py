"""The lines of Arduino's example FTM_Initiator: one a session, with no anchor, RSSI or frames."""

import re

from ftmtag.session import STATUSES

from ..data.table import Session

NAME = "Arduino's FTM example"

_ESTIMATE = re.compile(r"FTM Estimate: Distance: (-?\d{1,9}\.\d+) m, Return Time: (\d{1,10}) ns")
_ERROR = re.compile(r"FTM Error: (?!.*FTM E)(.*)")
_REQUEST = re.compile(r"Initiating FTM session with Frame Count (\d{1,3}) ")


def recognises(line: str) -> bool:
    return result(line) is not None


def result(line: str) -> Session | None:
    if match := _ESTIMATE.search(line):
        return {"status": "ok", "dist_est_m": float(match[1]), "rtt_est_ns": int(match[2])}
    if not (match := _ERROR.search(line)):
        return None
    word = match[1].strip().lower()
    if word == "initiate session failed":
        return {"status": "start_failed"}
    # The example has words for the first five codes only, and prints stray memory for the others.
    return {"status": word if word in STATUSES[1:] else "fail"}


def set_up(line: str) -> Session:
    """The settings that the example prints once, at its start."""
    return {"frames_requested": int(match[1])} if (match := _REQUEST.search(line)) else {}

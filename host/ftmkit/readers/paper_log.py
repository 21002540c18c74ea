"""The lines of the paper's tag, which ftmkit's firmware can write too:

mac,rtt_est,rtt_raw,dist_est[,own_est],n    and then n times    ,rtt,rssi,t1,t2,t3,t4
"""

import re

from ftmtag.session import MAX_FRAMES

from ..data.skips import Skips
from ..data.table import Session
from .frames import STAMPS, frame_columns

NAME = "the paper's tag"

_FRAME = ("rtt", "rssi", *STAMPS)
_MAC = re.compile(r"([0-9a-f]{2}:){5}[0-9a-f]{2}", re.IGNORECASE)
_MAC_LENGTH = 17
_FRAGMENT = re.compile(r":[0-9a-fA-F]{2}, ?-?\d+(, ?-?\d|,?\s*$)|,-?\d+(,-?\d+){5}")


def recognises(line: str) -> bool:
    return has_fragment(line) and session(line, Skips()) is not None


def is_bare(line: str) -> bool:
    """Whether it is a session with no frames: a MAC, three numbers and a 0, like many CSV rows."""
    return (row := session(line, Skips())) is not None and "frame_rtt_ps" not in row


def has_fragment(line: str) -> bool:
    """Whether `line` holds a piece of one of these lines."""
    return _FRAGMENT.search(line) is not None


def before_session(line: str) -> str:
    """What precedes the MAC: a terminal's time stamp, or a truncated line."""
    return line[: max(0, line.rfind(":") + 3 - _MAC_LENGTH)]


def session(line: str, skips: Skips) -> Session | None:
    """The session at the end of `line`, if it is complete."""
    mac, _, rest = line[len(before_session(line)) :].partition(",")
    if not _MAC.fullmatch(mac):
        return None
    try:
        numbers = [*map(int, rest.rstrip().removesuffix(",").split(","))]
        count, extra = divmod(len(numbers) - 4, len(_FRAME))
        if not (0 <= count <= MAX_FRAMES and extra <= 1 and numbers[3 + extra] == count):
            return None
        if max(map(abs, numbers[: 3 + extra])) >= 2**32:
            return None
        frames = {name: numbers[4 + extra + i :: len(_FRAME)] for i, name in enumerate(_FRAME)}
        row: Session = {"anchor": mac.lower(), "status": "ok", **frame_columns(frames, skips)}
    except (ValueError, OverflowError):
        return None
    row |= {"rtt_est_ns": numbers[0], "rtt_raw_ns": numbers[1], "dist_est_m": numbers[2] / 100}
    return row | {"own_est_m": numbers[3] / 100} if extra else row

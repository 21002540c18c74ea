"""Terminal captures with a line for each frame, as in the ESP32-S3 bike data:

session, token, rtt ps, t1, t2, t3, t4, rssi, rtt_raw ns, rtt_est ns, dist_est cm
"""

import re
from collections.abc import Iterable, Iterator
from statistics import multimode
from typing import NamedTuple

from ftmtag.features import RTT_BITS
from ftmtag.session import MAX_FRAMES

from ..data.skips import CUT, Skips
from ..data.table import Session
from .frames import frame_columns
from .terminal import chip_in, plain

DESCRIPTION = "a terminal capture with eleven numbers on a line for each frame"

_FRAME = re.compile(
    r"(?:\D*|\[[^]]*\]\s*|[\d:.]+ -> )"  # a prompt, or the terminal's own time stamp
    r"(\d{1,9}), *(\d{1,3}), *(-?\d{1,10}), *"
    r"(\d{1,20}), *(\d{1,20}), *(\d{1,20}), *(\d{1,20}), *(-?\d{1,3}), *"
    r"(\d{1,10}), *(\d{1,10}), *(\d{1,10})\s*"
)
_FRAGMENT = re.compile(r"^\s*\d+(,|\s*$)|\d, +-?\d+")
_BURST_PS = 20 * 10**9  # a burst's frames are some 3 ms apart, and sessions much further


class _Frame(NamedTuple):
    line_number: int
    session: int
    token: int
    rtt_ps: int
    adds_up: bool  # whether the RTT is that of the time stamps
    t2_ps: int
    rssi_dbm: int
    summary: tuple[int, ...]  # rtt_raw, rtt_est and dist_est, repeated on each line


def recognises(line: str) -> bool:
    return _FRAME.fullmatch(plain(line)) is not None


def read(lines: Iterable[str], skips: Skips) -> Iterator[Session]:
    frames: list[_Frame] = []
    set_up: Session = {}
    for number, raw in enumerate(lines, 1):
        line = plain(raw)
        if frame := _frame(line, number):
            if frames and not _continues(frames, frame):
                yield _row(frames, skips) | set_up
                frames = []
            if frames or line.endswith("\n"):
                frames.append(frame)
            else:  # the file ends here, and no other line can confirm the last number
                skips.add(CUT, number)
        elif _FRAGMENT.search(line):
            skips.add(CUT, number)
        elif chip := chip_in(line):
            set_up = {"chip": chip}
    if frames:
        yield _row(frames, skips) | set_up


def _frame(line: str, number: int) -> _Frame | None:
    if not (match := _FRAME.fullmatch(line)):
        return None
    session, token, rtt_ps, t1, t2, t3, t4, rssi_dbm, *summary = map(int, match.groups())
    if not -128 <= rssi_dbm <= 127 or rtt_ps >= 2**32:
        return None
    adds_up = rtt_ps in (stamped_ps := (t4 - t1) - (t3 - t2), max(0, stamped_ps))
    return _Frame(number, session, token, rtt_ps % 2**32, adds_up, t2, rssi_dbm, tuple(summary))


def _continues(frames: list[_Frame], frame: _Frame) -> bool:
    """The session number starts again with each command. Tokens rise, and wrap after 255."""
    last = frames[-1]
    rises = 0 < (frame.token - last.token) % 256 < 128
    # Where the session number or the token has lost a digit, the time stamps still show it.
    in_burst = frame.summary == last.summary and 0 < frame.t2_ps - last.t2_ps < _BURST_PS
    return (in_burst or (frame.session == last.session and rises)) and len(frames) < MAX_FRAMES


def _row(frames: list[_Frame], skips: Skips) -> Session:
    # A line that lost digits disagrees with the others, and in a tie is the smaller.
    summary = max(multimode(frame.summary for frame in frames))
    # Not every firmware prints the time stamps that its RTTs come from.
    stamped = 2 * sum(frame.adds_up for frame in frames) > len(frames)
    valid = []
    for frame in frames:
        measured = frame.rtt_ps >> RTT_BITS == 0
        if frame.summary != summary or (measured and stamped and not frame.adds_up):
            skips.add(CUT, frame.line_number)
        elif measured:
            valid.append(frame)
    row: Session = {"time_s": round(frames[0].t2_ps / 1e12, 3), "status": "ok"}
    row |= {"rtt_raw_ns": summary[0], "rtt_est_ns": summary[1], "dist_est_m": summary[2] / 100}
    columns = {"rtt": [f.rtt_ps for f in valid], "rssi": [f.rssi_dbm for f in valid]}
    return row | (frame_columns(columns, skips) if valid else {"status": "no_valid_msmt"})

"""The log of ESP-IDF's FTM example and of its Wi-Fi driver, in old and new wordings.

A session is spread over several records, and any of them may be absent.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ftmtag.session import FAIL, MAX_FRAMES, STATUSES, USER_TERM

from ..data.skips import Skips
from ..data.table import Session
from .frames import STAMPS, frame_columns

NAME = "ESP-IDF's FTM example"

_MAC = r"(?:[0-9a-f]{2}:){5}[0-9a-f]{2}"
_RECORDS = {
    "peer": rf"Starting FTM with ({_MAC}) on channel (\d{{1,3}})\s",
    "request": r"(?:Requesting FTM session|Starting FTM Initiator) with "
    r"(?:Frm Count\D+)?(\d{1,3})(?: frames)?,",
    "start": rf"Starting FTM session (?:with ({_MAC})|in )",  # an ASAP session has no delay
    "summary": r"FTM session ends with (\d{1,3}) valid readings out of \d+(?: readings received)?, "
    r"Avg raw RTT: (\d{1,9})\.(\d{1,3}) nSec"
    r"(?:, Avg RSSI: (-?\d{1,3}))?(?:\s|(?<=-[2-9]\d)$)",  # at a file's end, -6 may be a cut -61
    "nothing_valid": r"No valid FTM Measurements",
    "estimate": r"Estimated RTT - (-?\d{1,10}) nSec, Estimated Distance - (-?\d{1,9}\.\d\d) meters",
    "failure": rf"FTM procedure with Peer\(({_MAC})\) failed! \(Status - (\d{{1,3}})\)",
    "given_up": r"(FTM procedure failed|FTM procedure timed out|Failed to start FTM session)",
    "too_late": r"Start time delay for FTM too high",
    "no_initiator": r"FTM Initiator mode not supported",
}
_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _RECORDS.items()}
_OPENING = {"peer", "request", "start"}
_BEGINNING = {*_OPENING, "too_late"}
_GIVEN_UP = {"FTM procedure timed out": "timeout", "Failed to start FTM session": "start_failed"}
_CANNOT_INITIATE = (
    "this chip cannot initiate FTM sessions, as an ESP32-C6 before revision v0.2 cannot. "
    "Make it a responder, and range with another board"
)
_COMPLAINT = re.compile(r"[EW] \(\d+\) wifi: ?+(?!Mode|FTM report)(.*FTM.*)")
_PREFIX = re.compile(r"[EWID] \((\d{1,12})\) ")
_FRAGMENT = re.compile(r"FTM session ends|raw RTT|Estimated (RTT|Dist)|Peer\(|Starting FTM s")
_TITLES = re.compile(r"\|(?: *(?:Diag|RTT|T[1-4]|RSSI|(?i:ppm)) *\|)+\s*")
_CELLS = re.compile(r"\| *(-?\d+|INVALID) *(\||$)")
_CONNECTED = re.compile(rf"BSSID: ({_MAC}), Channel: (\d{{1,3}})\)")
_LIMITS = {"rssi": range(-128, 128)} | dict.fromkeys(STAMPS, range(2**64))
_INVALID = "-1"
_MOST_REMARKS = 5
_SAME_REPORT_S = 0.5  # a report's records follow each other at once, and sessions take longer
_REPORT_DUE_S = 3


def is_driver_error(line: str) -> bool:
    """The records that MicroPython's log level lets through."""
    return any(_PATTERNS[kind].search(line) for kind in ("nothing_valid", "no_initiator"))


def recognises(line: str) -> bool:
    return ("FTM" in line or "RTT" in line) and any(p.search(line) for p in _PATTERNS.values())


@dataclass
class _Session:
    row: Session = field(default_factory=Session)
    kinds: set[str] = field(default_factory=set)
    frames: list[list[int]] = field(default_factory=list)


class Parser:
    """Calls `emit` with each session once it is complete, and `skip` for each damaged record."""

    def __init__(
        self, emit: Callable[[Session], None], skip: Callable[[], None], skips: Skips
    ) -> None:
        self._emit, self._skip, self._skips = emit, skip, skips
        self._session = _Session()
        self._titles: list[str] = []
        self._limits: list[tuple[int, range]] = []  # of the columns that have any
        self._channels: dict[str, int] = {}
        self._anchors: set[str] = set()  # enough of them to tell whether there is only one
        self._repeats = {"failure"}  # the records that may yet repeat how the last session ended
        self._time_s: float | None = None  # of the latest record
        self._has_estimates = False
        self._quiet_since_s: float | None = None  # by the host's clock

    def feed(self, line: str) -> None:
        # A cut record has no end, so the next one follows on its line.
        text, *stamped = _PREFIX.split(line)
        if not stamped:
            self._time_s = None
        for time_ms, following in zip(stamped[::2], stamped[1::2], strict=True):
            before_s, self._time_s = self._time_s, int(time_ms) / 1000
            if text and (_FRAGMENT.search(text) or _CELLS.search(text)):
                self._skip()
                if before_s is None or not 0 <= self._time_s - before_s < _SAME_REPORT_S:
                    self.finish()  # what follows may belong to another anchor
            text = following
        if (bar := text.find("|")) >= 0:
            self._table_line(text[bar:])
        elif not self._record(text):
            self.pass_on(line)

    def pass_on(self, line: str) -> None:
        """Quote an error or a warning of the driver that is no known record."""
        if (said := _COMPLAINT.search(line)) and len(self._skips.remarks) < _MOST_REMARKS:
            words = re.sub(r"\d+", "N", said[1].strip())
            self._skips.remarks.add(f'the driver says "{words[:80]}"')

    def pause(self, now_s: float) -> None:
        """With only the driver's records, a session is complete once the port has gone quiet."""
        if self._quiet_since_s is None:
            self._quiet_since_s = now_s
        due_s = _REPORT_DUE_S if self._has_estimates else _SAME_REPORT_S
        if "status" in self._session.row and now_s - self._quiet_since_s > due_s:
            self.finish()

    def conclude(self, result: Session) -> None:
        """End the session with what the application says of it."""
        self._has_estimates = True
        if not self._session.kinds:
            self._emit(result)
            return
        self._session.row |= result
        self.finish()

    def give_way(self, anchor: str | None) -> None:
        """On a line of ftmkit's firmware: drop the open session, unless it is another anchor's."""
        if self._session.row.get("anchor") not in (None, anchor):
            self.finish()
        elif self._session.kinds:
            self._session = _Session()

    def finish(self) -> None:
        session, self._session = self._session, _Session()
        row = session.row
        if "status" not in row:
            if session.kinds:
                self._skips.unfinished += 1
            return
        if row["status"] == "ok" and session.frames:
            columns = zip(self._titles, zip(*session.frames, strict=True), strict=True)
            row |= frame_columns(dict(columns), self._skips)
        if row.get("anchor") in self._channels:
            row.setdefault("channel", self._channels[row["anchor"]])
        if "anchor" in row and len(self._anchors) < 2:
            self._anchors.add(row["anchor"])
        self._repeats = {"failure"} if row["status"] == "ok" else {"failure", "given_up"}
        self._emit(row)

    def _record(self, text: str) -> bool:
        """Parse a record. False if `text` is neither a record nor a fragment of one."""
        for kind, pattern in _PATTERNS.items():
            if match := pattern.search(text):
                self._add(kind, match.groups())
                return True
        if is_piece := bool(_FRAGMENT.search(text)):
            self._skip()
            if "Starting" in text or "Estimated" in text:
                self.finish()
        elif connected := _CONNECTED.search(text):
            self._channels[connected[1]] = int(connected[2])
        return is_piece

    def _add(self, kind: str, values: tuple[str, ...]) -> None:
        kinds = self._session.kinds
        if kind == "no_initiator":
            self._skips.remarks.add(_CANNOT_INITIATE)
            return
        if not kinds and kind in self._repeats and _is_repeat(kind, values):
            self._repeats.remove(kind)
            return
        if kind in kinds or (kind in _BEGINNING and not kinds <= _OPENING):
            self.finish()
        self._note(kind)
        row = self._session.row
        if self._time_s is not None and "status" not in row:
            row["time_s"] = self._time_s
        row |= _columns(kind, values, row)
        if kind == "too_late" and len(self._anchors) == 1:  # no record names its anchor
            row.setdefault("anchor", min(self._anchors))
        self._has_estimates |= kind in ("request", "estimate")
        if kind in ("estimate", "failure", "given_up"):
            self.finish()

    def _note(self, kind: str) -> None:
        self._session.kinds.add(kind)
        self._quiet_since_s = None

    def _table_line(self, text: str) -> None:
        if _CELLS.match(text):
            if frame := self._frame(text):
                self._note("frame")
                self._session.frames.append(frame)
            else:
                self._skip()
        elif _TITLES.fullmatch(text):
            if self._session.frames:
                self.finish()
            titles = text.lower().replace("|", " ").split()
            is_intact = set(STAMPS) <= set(titles) or set(STAMPS).isdisjoint(titles)
            self._titles = titles if is_intact else []
            self._limits = [(at, _LIMITS[t]) for at, t in enumerate(titles) if t in _LIMITS]

    def _frame(self, text: str) -> list[int] | None:
        cells = text.replace("INVALID", _INVALID).split("|")[1:-1]
        if len(cells) != len(self._titles) or len(self._session.frames) == MAX_FRAMES:
            return None
        try:
            frame = [*map(int, cells)]
        except ValueError:
            return None
        for at, limits in self._limits:
            if frame[at] not in limits:
                return None
        return frame


def _is_repeat(kind: str, values: tuple[str, ...]) -> bool:
    """Whether the record may only repeat how a session ended."""
    if kind == "failure":
        return int(values[1]) == USER_TERM
    return kind == "given_up" and values[0] not in _GIVEN_UP


def _columns(kind: str, values: tuple[str, ...], so_far: Session) -> Session:
    match kind, values:
        case "peer", (mac, channel):
            return {"anchor": mac, "channel": int(channel)}
        case "request", (frames,):
            return {"frames_requested": int(frames)}
        case "start", (mac,) if mac:
            return {"anchor": mac}
        case "summary", (valid, ns, ps, rssi_dbm) if int(valid):
            # The picoseconds are not padded: 102.83 is 102.083 ns.
            row: Session = {"status": "ok", "rtt_raw_ns": (1000 * int(ns) + int(ps)) / 1000}
            return row | {"rssi_dbm": int(rssi_dbm)} if rssi_dbm else row
        case "summary" | "nothing_valid", _:
            return {"status": "no_valid_msmt"}
        case "too_late", _:
            return {"status": "fail"}
        case "estimate", (rtt_ns, dist_m):
            status = so_far.get("status", "ok")
            return {"status": status, "rtt_est_ns": int(rtt_ns), "dist_est_m": float(dist_m)}
        case "failure", (mac, code):
            status = STATUSES[int(code) if 0 < int(code) <= USER_TERM else FAIL]
            return {"anchor": mac, "status": status}
        case "given_up", (words,):
            known = so_far.get("status", "ok")
            return {"status": _GIVEN_UP.get(words, "fail" if known == "ok" else known)}
    return {}

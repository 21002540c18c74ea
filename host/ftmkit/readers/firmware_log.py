"""The lines of ftmkit's own firmware, from a saved log or a live port."""

import re
from binascii import crc32
from functools import lru_cache
from typing import Any, cast

from ftmtag.lines import PROTOCOL, SEQ_MODULUS

from ..data.messages import Hello, Message, PositionRow, columns_in
from ..data.skips import CUT, Skips
from ..data.table import COLUMNS, Session
from ..errors import UserError

_START = re.compile(r"(ftm|hello|note|position|radio) seq=([0-9]{1,6}) ")
_END = re.compile(r" \*([0-9a-f]{8})\b")
_FRAGMENT = re.compile(r"^ftm s|seq=|_(m|ns|ps|dbm)=|\*[0-9a-f]{8}\s*$")
_POSITION_NUMBERS = [name for name, of in PositionRow.__annotations__.items() if of in (int, float)]
_PARSERS = dict.fromkeys(_POSITION_NUMBERS, COLUMNS["x_m"]) | COLUMNS
_PARSERS["period_s"] = str  # of a greeting, as its other settings are


class OtherProtocol(UserError):
    """The firmware is of a version whose lines this one may misread."""


def recognises(line: str) -> bool:
    return _START.search(line) is not None


def may_hold_message(line: str) -> bool:
    """Whether `line` is one of the firmware's, or a piece of one."""
    if "=" not in line and "*" not in line:  # much quicker than the pattern
        return line.startswith("ftm s")
    return "seq=" in line or _FRAGMENT.search(line) is not None


class Decoder:
    """Checks lines in their order, and tallies in `skips` those damaged or lost."""

    def __init__(self, skips: Skips, joined_late: bool = False) -> None:
        self.skips = skips
        self._excused_lines = 1 if joined_late else 0  # a port opens in the middle of a line
        self.line_number = 0
        self._next_seq: int | None = None
        self._damaged = 0  # since the last good line
        self.set_up: Session = {}
        self._board_scan: object = None
        self._scan = -1

    def rejoin(self) -> None:
        """The port was opened again, perhaps in the middle of a line."""
        self._excused_lines = self.line_number + 1

    def decode(self, line: str) -> Message | None:
        """The line's message. None for a damaged line and for other text, such as boot messages."""
        self.line_number += 1
        limit = line.rfind(" seq=") + len(" seq=999999 ")  # the pattern is slow on the frames
        starts = list(_START.finditer(line, 0, limit))
        for _ in starts[:-1]:  # a cut line has no end, so the next one follows at once
            self._skip(CUT)
        if not starts or not (end := _END.search(line, starts[-1].end())):
            if starts:
                self._skip(CUT)
            elif _FRAGMENT.search(line):
                self.skip_fragment()
            return None
        start = starts[-1]
        if crc32(line[start.start() : end.start()].encode()) != int(end[1], 16):
            self._skip("with a wrong checksum")
            return None
        bulk = " data=" if start[1] == "radio" else " frame_"
        few, start_of_frames, frames = line[start.end() - 1 : end.start()].partition(bulk)
        try:
            fields: Any = dict(map(field_of, few.split()))
            fields.update(map(_field, (start_of_frames + frames).split()))
        except ValueError:
            self._skip("with a value out of range")
            return None
        self._check_sequence(int(start[2]), booted="boot" in fields)
        if start[1] == "ftm":
            return "ftm", self._session(fields)
        if start[1] == "hello":
            self._on_hello(fields)
        elif start[1] == "position":
            fields = self._position(fields)
        return cast(Message, (start[1], fields))

    def skip_fragment(self) -> None:
        """The present line holds a piece of another, as the first from a port may well do."""
        if self.line_number > self._excused_lines:
            self._skip(CUT)

    def _skip(self, reason: str) -> None:
        self.skips.add(reason, self.line_number)
        self._damaged += 1

    def _check_sequence(self, seq: int, booted: bool) -> None:
        gap = 0 if self._next_seq is None else (seq - self._next_seq) % SEQ_MODULUS
        if booted or gap > SEQ_MODULUS // 2:  # a step back is a restart whose hello was missed
            self._board_scan = None
        else:
            self.skips.lost += max(0, gap - self._damaged)
        self._next_seq, self._damaged = seq + 1, 0

    def _on_hello(self, hello: Hello) -> None:
        if hello.get("protocol") != str(PROTOCOL):
            raise OtherProtocol(
                f"Firmware {hello.get('version')} writes lines of protocol "
                f"{hello.get('protocol')}, and this ftmkit reads {PROTOCOL}. Upgrade ftmkit, "
                "or give the board this version's firmware with `ftmkit flash`."
            )
        self.set_up = columns_in(hello)

    def _session(self, fields: Session) -> Session:
        # The board counts sweeps from 0 at each start, and a table needs each number once.
        if self._board_scan is None or fields.get("scan") != self._board_scan:
            self._board_scan, self._scan = fields.get("scan"), self._scan + 1
        return {"status": "ok", **self.set_up, **fields, "scan": self._scan}

    def _position(self, fields: PositionRow) -> PositionRow:
        """With the number that its sweep's sessions got, if there were any."""
        if fields.pop("scan", -1) == self._board_scan:
            fields = {"scan": self._scan, **fields}
        return {**fields, "tag": self.set_up["tag"]} if "tag" in self.set_up else fields


def _field(word: str) -> tuple[str, Any]:
    key, _, text = word.partition("=")
    return key, _PARSERS.get(key, str)(text.replace(",", " "))


field_of = lru_cache(4096)(_field)  # most values repeat, but frames do not

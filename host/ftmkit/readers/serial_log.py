"""What a board writes to its serial port, whichever firmware it has: saved in a log, or live."""

import re
from collections.abc import Iterable, Iterator
from typing import Final, cast

from ..data.messages import Message
from ..data.skips import Skips
from ..data.table import Session
from . import arduino_log, firmware_log, idf_log, paper_log
from .anchor_names import AnchorNames
from .radio_log import Receiver
from .terminal import chip_in, plain

_FORMATS = (firmware_log, idf_log, arduino_log, paper_log)

DESCRIPTION = f"a log of ftmkit's firmware, {idf_log.NAME}, {arduino_log.NAME} or {paper_log.NAME}"

_OF_A_FAILURE: Final = ("time_s", "anchor")
_COMMA_NUMBER = re.compile(r", ?-?\d")
_ARDUINO = re.compile(r"FTM E(stimate|rror)")


def recognises(line: str) -> bool:
    line = plain(line)
    return any(kind.recognises(line) for kind in _FORMATS)


def read(lines: Iterable[str], skips: Skips) -> Iterator[Session]:
    parser, receiver = Parser(skips), Receiver()
    for line in lines:
        for message in parser.feed(line):
            if message[0] == "ftm" or message[0] == "other":
                yield message[1]
            elif message[0] == "radio":
                yield from (
                    each[1] for _, each in receiver.messages(message[1]) if each[0] == "ftm"
                )
    skips.lost += receiver.lost.total()
    yield from (message[1] for message in parser.finish() if message[0] == "other")


class Parser:
    """Hands each line to the reader of its format. A board may be flashed in the middle of a log.

    `writer` names the firmware whose format the latest session of kind "other" had.
    """

    def __init__(self, skips: Skips, joined_late: bool = False) -> None:
        self.writer = ""
        self._skips = skips
        self._own = firmware_log.Decoder(skips, joined_late)
        self._idf = idf_log.Parser(self._emit, self._own.skip_fragment, skips)
        self._set_up: Session = {}
        self._sweeps = 0
        self._swept: set[str | None] = set()  # the anchors of the present one
        self._tracks = False  # whether a position follows each session, and so parts no sweeps
        self._names = AnchorNames()
        self._is_own = False  # whether the latest firmware to speak was ftmkit's
        self._ready: list[Message] = []

    def rejoin(self) -> None:
        """The port was opened again, so what follows may belong to another session."""
        self._idf.finish()
        self._own.rejoin()

    def feed(self, line: str) -> list[Message]:
        """The messages that this line completes."""
        if firmware_log.may_hold_message(line):
            self._own_line(line)
        else:
            self._own.line_number += 1
            self._other_line(plain(line))
        return self._take()

    def pause(self, now_s: float) -> list[Message]:
        """For a moment in which a port has no line: the messages that time has completed."""
        self._idf.pause(now_s)
        return self._take()

    def finish(self) -> list[Message]:
        self._idf.finish()
        return self._take()

    def _own_line(self, line: str) -> None:
        self._is_own = self._is_own or firmware_log.recognises(line)
        if not (message := self._own.decode(line)):
            return
        match message:
            case "ftm", session:
                self._names.add_to(session)
                self._idf.give_way(session.get("anchor"))
            case "note", note:
                if "anchor" in note and "name" in note:  # a tag names each anchor as it finds it
                    is_found = note.get("text") == "anchor_found"
                    self._names.note(note["anchor"], note["name"] if is_found else None)
                self._idf.give_way(note.get("anchor"))
            case "hello", hello:
                if "boot" in hello:
                    self._idf.finish()
                    self._names.clear()
                    self._tracks = False
                self._idf.give_way(None)
                self._set_up = self._own.set_up.copy()
                if "site" in hello:
                    self._set_up["scan"] = self._sweeps
            case "position", position:  # among the paper's lines, these separate the sweeps
                self._idf.give_way(None)
                self._tracks |= "est_vx_m_s" in position
                if not self._tracks:
                    self._next_sweep()
        self._ready.append(message)
        if message[0] == "note" and (note := message[1]).get("text") == "no_distance":
            self.writer = paper_log.NAME  # whose lines cannot report a failure
            known = {name: note[name] for name in _OF_A_FAILURE if name in note}
            self._emit(cast(Session, known | {"status": note.get("reason", "fail")}))

    def _other_line(self, line: str) -> None:
        has_numbers = "," in line and _COMMA_NUMBER.search(line)
        if "FTM E" in line and (pieces := len(_ARDUINO.findall(line))):
            result = arduino_log.result(line)
            if pieces > bool(result):
                self._own.skip_fragment()
            if result:
                self.writer = arduino_log.NAME
                self._idf.conclude(result)  # the driver's lines, where shown, add to it
        elif has_numbers and (row := paper_log.session(line, self._skips)):
            if paper_log.has_fragment(paper_log.before_session(line)):
                self._own.skip_fragment()
            self.writer = paper_log.NAME
            self._emit(row)
        elif has_numbers and paper_log.has_fragment(line):
            self._own.skip_fragment()
        elif "esp32" in line and (chip := chip_in(line)):
            self._set_up, self._is_own = {"chip": chip}, False
            self._idf.finish()
        elif "Frame Count" in line:
            self._set_up = self._set_up | arduino_log.set_up(line)
        elif "|" in line or "FTM" in line or "RTT" in line or "BSSID" in line:
            if self._is_own and (idf_log.is_driver_error(line) or not idf_log.recognises(line)):
                if not idf_log.is_driver_error(line):  # which the firmware reports itself
                    self._idf.pass_on(line)
                return
            self._is_own = False
            self.writer = self.writer if self.writer == arduino_log.NAME else idf_log.NAME
            self._idf.feed(line)

    def _next_sweep(self) -> None:
        self._set_up["scan"] = self._sweeps = self._sweeps + 1
        self._swept.clear()

    def _emit(self, row: Session) -> None:
        if self._tracks and row.get("anchor") in self._swept:
            self._next_sweep()
        self._swept.add(row.get("anchor"))
        self._names.add_to(row := self._set_up | row)
        self._ready.append(("other", row))

    def _take(self) -> list[Message]:
        ready, self._ready = self._ready, []
        return ready

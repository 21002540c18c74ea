"""The tag's main loop: find responders, range each in turn, write one line a session."""

import select
import sys
import time

from . import VERSION, model
from .estimator import Estimator
from .lines import ASK_HELLO, PROTOCOL, SEQ_MODULUS, LineWriter, session_fields
from .session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    class Radio(Protocol):
        board: str
        frames_requested: int | None

        def scan(self) -> list[tuple[str, int | None]]:
            """The responders in reach, each as its MAC and channel."""

        def measure(self, mac: str, channel: int | None, session: Session) -> None:
            """Run one session and fill `session` with its result or its failure."""


_IDLE_MS = 1000


class Initiator:
    def __init__(self, radio: "Radio", sweeps_per_scan: int) -> None:
        self.lines = LineWriter()
        self._radio = radio
        self._sweeps_per_scan = sweeps_per_scan
        self._session = Session()
        self._sweep = 0
        self._ticks_ms = time.ticks_ms()
        self._uptime_s = 0
        self._console = select.poll()
        self._console.register(sys.stdin, select.POLLIN)
        self._model_error: str | None = None
        try:
            self._estimator = Estimator(model.load())
        except Exception as error:  # whatever is wrong with the model, the tag goes on ranging
            self._estimator = Estimator()
            self._model_error = "_".join((str(error) or repr(error)).split())

    def run(self) -> None:
        self._hello(boot=True)
        while True:
            responders = self._radio.scan()
            if responders:
                for _ in range(self._sweeps_per_scan):
                    self._range_each(responders)
            else:
                self._answer_console()
                self.lines.write("note", [("time_s", self._time_s()), ("text", "no_responders")])
                time.sleep_ms(_IDLE_MS)

    def _range_each(self, responders: list[tuple[str, int | None]]) -> None:
        for mac, channel in responders:
            self._radio.measure(mac, channel, self._session)
            self._estimator.update(self._session)
            self._answer_console()
            where: list[tuple[str, object]] = [
                ("time_s", self._time_s()),
                ("scan", self._sweep),
                ("anchor", mac),
                ("channel", channel),
            ]
            self.lines.write("ftm", where + session_fields(self._session, self._estimator))
        self._sweep = (self._sweep + 1) % SEQ_MODULUS

    def _hello(self, boot: bool) -> None:
        loaded = self._estimator.model
        self.lines.write(
            "hello",
            [
                ("protocol", PROTOCOL),
                ("version", VERSION),
                ("board", self._radio.board),
                ("role", "initiator"),
                ("model", loaded.name if loaded else "builtin"),
                ("model_error", self._model_error),
                ("frames_requested", self._radio.frames_requested),
                ("boot", 1 if boot else None),
            ],
        )

    def _answer_console(self) -> None:
        asked = False
        while self._console.poll(0):
            # Bytes, since reading text would wait for the rest of a stray UTF-8 sequence.
            byte = sys.stdin.buffer.read(1)
            if not byte:
                break
            asked = asked or byte == ASK_HELLO
        if asked:
            self._hello(boot=False)

    def _time_s(self) -> str:
        """Seconds since the start. Whole seconds are carried over, as the ticks wrap."""
        elapsed_ms = time.ticks_diff(time.ticks_ms(), self._ticks_ms)
        self._uptime_s += elapsed_ms // 1000
        self._ticks_ms = time.ticks_add(self._ticks_ms, elapsed_ms - elapsed_ms % 1000)
        return "%d.%03d" % (self._uptime_s, elapsed_ms % 1000)

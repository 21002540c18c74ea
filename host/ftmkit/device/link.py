"""The serial link to a board, real or virtual."""

import math
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from ftmtag.lines import ASK_HELLO, GOODBYE, KEEPALIVE
from ftmtag.settings import RESPONDER

from ..data.messages import Hello, Message
from ..data.skips import Skips
from ..errors import log
from ..readers.serial_log import Parser
from .ports import Port, PortError, close

_READ_S = 0.05
_BATCH_BYTES, _BATCH_S = 2048, 0.002
_ASK_EVERY_S = 2
_KEEPALIVE_S = 0.5
_SILENCE_S = 10
_RESEND_S = 8  # ESP-IDF's example takes about 6 s to scan and to give up on a session
# ftmkit's firmware ignores the backspace. On another firmware's console, it erases the question.
_ASK = ASK_HELLO + b"\b"
_LONGEST_LINE = 8192
_CRASH = re.compile(r"^\w+Error\b|Guru Meditation|Brownout")


class Link:
    """An open port, which opens again when it has been unplugged.

    `skips` tallies the lines that were damaged or lost on the way. `command` is typed at the start
    and after each session, for a firmware that ranges only when told to. With a `roll_call`, four
    letters, a responder is made a gateway for as long as its messages are read.
    """

    def __init__(
        self,
        port: Port | str,
        wait_s: float = 0,
        quiet: bool = False,
        command: str | None = None,
        roll_call: bytes | None = None,
    ) -> None:
        self.port = port if isinstance(port, Port) else Port(port)
        self.skips = Skips()
        self.hello: Hello = {}  # the latest
        self.other_text: deque[str] = deque(maxlen=5)  # the latest, such as a traceback
        self.crash: str | None = None  # what the board has said of one since its last message
        self.period_s = 0.0  # the longest that the tags behind a gateway have announced
        self._quiet, self._roll_call, self._keepalive_at = quiet, roll_call, 0.0
        self._parser = Parser(self.skips, joined_late=True)
        self._prompt = f"{command}\r\n".encode() if command else _ASK
        self._commands = bool(command)
        self._retries = False  # whether to ask again when no greeting comes
        self._transport = self.port.open(_READ_S, wait_s)
        self._ask_at = 0.0
        self._unread: deque[bytes] = deque()
        self._partial = b""

    @property
    def writer(self) -> str:
        """The firmware whose format the latest session had, if that is not ftmkit's."""
        return self._parser.writer

    @property
    def is_gateway(self) -> bool:
        return self.hello.get("role") == RESPONDER and "uplink" in self.hello

    def close(self) -> None:
        if self._roll_call and self.is_gateway:  # or it would print the tags' backlogs to nobody
            with suppress(OSError):
                self._transport.serial.write(KEEPALIVE + GOODBYE)
        close(self._transport)

    def listen(self, duration_s: float) -> Iterator[Message]:
        """Ask for a greeting, and pass on what comes in that time."""
        self._ask_at, self._retries, deadline = 0, True, time.monotonic() + duration_s
        return self.messages(lambda: time.monotonic() < deadline, drain=False)

    def greeting(self, within_s: float) -> Hello:
        """The board's greeting. It is empty if none comes in time."""
        greeted = any(kind == "hello" for kind, _ in self.listen(within_s))
        return self.hello if greeted else {}

    def messages(
        self, alive: Callable[[], bool] = lambda: True, drain: bool = True
    ) -> Iterator[Message]:
        """The board's messages until it is not `alive`, and with `drain` until all are read."""
        heard_at = time.monotonic()
        for line in self._lines(alive, drain):
            messages = self._parser.feed(line) if line else self._parser.pause(time.monotonic())
            for message in messages:
                self._schedule_prompt(message)
                yield message
                heard_at, self.crash = time.monotonic(), None
            if messages:
                continue
            if _CRASH.search(line):
                self.crash = line.strip()[:200]
            if line.strip():
                self.other_text.append(line.strip())
            if (silent_s := time.monotonic() - heard_at) > self._longest_silence_s():
                heard_at = math.inf
                self._warn_of_silence(silent_s)

    def _schedule_prompt(self, message: Message) -> None:
        """Decide when to write next. Outside `listen`, unknown firmware is asked only once."""
        if message[0] == "hello":
            self.hello, self._ask_at = message[1], math.inf
        elif message[0] == "other":
            self._ask_at = 0 if self._commands else self._ask_at
        elif not self.hello and not self._retries:
            self._ask_at, self._retries = time.monotonic() + _ASK_EVERY_S, True

    def _ask(self) -> None:
        again_s = _RESEND_S if self._commands else _ASK_EVERY_S if self._retries else math.inf
        self._ask_at = time.monotonic() + again_s
        self._transport.serial.write(self._prompt)

    def _warn_of_silence(self, silent_s: float) -> None:
        if self.is_gateway:
            remedy = "One on battery may be asleep. `ftmkit doctor` lists the boards."
            return self._warn(
                f"No tag has reported through {self.port} for {silent_s:.0f} s. {remedy}"
            )
        remedy = "Is the firmware running? `ftmkit doctor` finds out."
        if self._commands:
            remedy = "Check the command of `send`, or press the board's RESET button."
        elif not self.hello:
            remedy = f"A tag on battery may be asleep. If not: {remedy}"
            remedy += ' ESP-IDF\'s example waits for a command: `send` "ftm -I -s NAME".'
        said = f"It last said: {self.other_text[-1][:100]}" if self.other_text else ""
        self._warn(
            f"No ftmkit line or session from {self.port} for {silent_s:.0f} s. {remedy} {said}"
        )

    def _longest_silence_s(self) -> float:
        session_s = 16 * float(self.hello.get("burst_period_ms", 0)) / 1000
        return _SILENCE_S + float(self.hello.get("period_s", self.period_s)) + session_s

    def _lines(self, alive: Callable[[], bool], drain: bool) -> Iterator[str]:
        """Whole lines, and an empty one for each moment of silence."""
        while True:
            while self._unread:
                yield self._unread.popleft().decode(errors="replace")
            ended = not alive()  # asked before the read, so that its last words are not missed
            port = self._transport.serial
            try:
                if time.monotonic() >= self._ask_at:
                    self._ask()
                if self._roll_call and self.is_gateway and time.monotonic() >= self._keepalive_at:
                    self._keepalive_at = time.monotonic() + _KEEPALIVE_S
                    port.write(KEEPALIVE + self._roll_call)
                if port.in_waiting < _BATCH_BYTES:  # a read for each piece of a line is costly
                    time.sleep(_BATCH_S)
                chunk = port.read(port.in_waiting or 1)
            except OSError:
                self._partial = chunk = b""
                if not self._reconnect(alive):
                    return
            *lines, self._partial = (self._partial[-_LONGEST_LINE:] + chunk).split(b"\n")
            self._unread.extend([line + b"\n" for line in lines] or [b""])
            if ended and not (chunk and drain):
                return

    def _reconnect(self, alive: Callable[[], bool]) -> bool:
        self.close()
        asleep = "battery" in self.hello  # native USB goes off in deep sleep
        if not asleep:
            self._warn(f"{self.port} is gone. Waiting for the board to come back; Ctrl-C stops.")
        while alive():
            time.sleep(0.1)
            with suppress(PortError):
                self._transport = self.port.open(_READ_S)
                self._parser.rejoin()
                self._ask_at = 0
                if not asleep and not self._quiet:
                    log.info("The board is back, on %s.", self.port)
                return True
        return False

    def _warn(self, text: str) -> None:
        if not self._quiet:
            log.warning("%s", text.strip())

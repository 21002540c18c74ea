"""The serial link to a board, real or virtual."""

import logging
import math
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from ftmtag.lines import ASK_HELLO

from ..readers.firmware_log import Decoder, Message
from ..readers.skips import Skips
from ..table import Row
from .ports import Port, PortError, close

log = logging.getLogger(__name__)

_READ_S = 0.05
_ASK_EVERY_S = 2
_SILENCE_S = 10
_LONGEST_LINE = 8192
_CRASH = re.compile(r"^\w+Error\b|Guru Meditation|Brownout")


class Link:
    """An open port, which opens again when it has been unplugged.

    `skips` tallies the lines that were damaged or lost on the way.
    """

    def __init__(self, port: Port | str, wait_s: float = 0, quiet: bool = False) -> None:
        self.port = port if isinstance(port, Port) else Port(port)
        self.skips = Skips()
        self.hello: Row = {}  # the latest
        self.other_text: deque[str] = deque(maxlen=5)  # the latest, such as a traceback
        self.crash: str | None = None  # what the board has said of one since its last message
        self._quiet = quiet
        self._decoder = Decoder(self.skips, joined_late=True)
        self._transport = self.port.open(_READ_S, wait_s)
        self._ask_at = 0.0
        self._unread: deque[bytes] = deque()
        self._unended = b""

    def close(self) -> None:
        close(self._transport)

    def listen(self, duration_s: float) -> Iterator[Message]:
        """Ask for a greeting, and pass on what comes in that time."""
        self._ask_at, deadline = 0, time.monotonic() + duration_s
        return self.messages(lambda: time.monotonic() < deadline, drain=False)

    def messages(
        self, alive: Callable[[], bool] = lambda: True, drain: bool = True
    ) -> Iterator[Message]:
        """The board's messages until it is not `alive`, and with `drain` until all are read."""
        heard_at = time.monotonic()
        for line in self._lines(alive, drain):
            if line and (message := self._decoder.decode(line)):
                heard_at = time.monotonic()
                if message.kind == "hello":
                    self.hello, self._ask_at = message.fields, math.inf
                yield message
                self.crash = None
                continue
            if _CRASH.search(line):
                self.crash = line.strip()[:200]
            if line.strip():
                self.other_text.append(line.strip())
            if (silent_s := time.monotonic() - heard_at) > self._longest_silence_s():
                heard_at = math.inf
                said = f"It last said: {self.other_text[-1][:100]}" if self.other_text else ""
                self._warn(
                    f"No ftmkit line from {self.port} for {silent_s:.0f} s. "
                    f"Is the firmware running? `ftmkit doctor` finds out. {said}"
                )

    def _longest_silence_s(self) -> float:
        session_s = 16 * float(self.hello.get("burst_period_ms", 0)) / 1000
        return _SILENCE_S + float(self.hello.get("period_s", 0)) + session_s

    def _lines(self, alive: Callable[[], bool], drain: bool) -> Iterator[str]:
        """Whole lines, and an empty one for each moment of silence."""
        while True:
            while self._unread:
                yield self._unread.popleft().decode(errors="replace")
            ended = not alive()  # asked before the read, so that its last words are not missed
            port = self._transport.serial
            try:
                if time.monotonic() >= self._ask_at:
                    self._ask_at = time.monotonic() + _ASK_EVERY_S
                    port.write(ASK_HELLO)
                chunk = port.read(port.in_waiting or 1)
            except OSError:
                self._unended = chunk = b""
                if not self._reconnect(alive):
                    return
            *lines, self._unended = (self._unended[-_LONGEST_LINE:] + chunk).split(b"\n")
            self._unread.extend(lines or [b""])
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
                self._decoder.rejoin()
                self._ask_at = 0
                if not asleep and not self._quiet:
                    log.info("The board is back, on %s.", self.port)
                return True
        return False

    def _warn(self, text: str) -> None:
        if not self._quiet:
            log.warning("%s", text.strip())

"""The serial link to a board, real or virtual."""

import errno
import logging
import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

import serial
from serial.tools.list_ports import comports

from ftmtag.lines import ASK_HELLO

from ..errors import UserError
from ..readers.firmware_log import Decoder, Message
from ..readers.skips import Skips

log = logging.getLogger(__name__)

BAUD = 115_200
_SILENCE_S = 10
_LONGEST_LINE = 4096
_CRASH = re.compile(r"^\w+Error\b|Guru Meditation|Brownout")


def only_port() -> str:
    ports = sorted(port for port in comports() if port.vid is not None)
    if not ports:
        raise UserError(
            "No USB serial port found. Plug the board in or give --port. "
            "With no board, try --simulate or --replay DATA."
        )
    if len(ports) > 1:
        listed = ", ".join(f"{port.device} ({port.description})" for port in ports)
        raise UserError(f"There are several ports: {listed}. Choose one with --port.")
    return ports[0].device


class Link:
    """An open port. `skips` tallies the lines that were damaged or lost on the way."""

    def __init__(self, port: str) -> None:
        self.port = port
        self.skips = Skips()
        self.other_text: deque[str] = deque(maxlen=5)  # the latest, such as a traceback
        self.crash: str | None = None  # what the board has said of one since its last message
        try:
            self._serial = serial.serial_for_url(
                port, BAUD, timeout=0.05, write_timeout=1, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise UserError(f"Cannot open {port}: {_reason(error)}.") from None

    def close(self) -> None:
        self._serial.close()

    def messages(self, alive: Callable[[], bool] = lambda: True) -> Iterator[Message]:
        """The board's messages, from a greeting on, until it is not `alive` and all are read."""
        decoder = Decoder(self.skips, joined_late=True)
        with suppress(OSError):  # a port that cannot be written to may still be read
            self._serial.write(ASK_HELLO)
        warn_at: float | None = time.monotonic() + _SILENCE_S
        for line in self._lines(alive):
            if line and (message := decoder.decode(line)):
                warn_at = time.monotonic() + _SILENCE_S
                yield message
                self.crash = None
                continue
            if _CRASH.search(line):
                self.crash = line.strip()[:200]
            if line.strip():
                self.other_text.append(line.strip())
            if warn_at and time.monotonic() > warn_at:
                warn_at = None
                heard = f"It last said: {self.other_text[-1][:100]}" if self.other_text else ""
                log.warning(
                    "No ftmkit line from %s for %d s. Is the firmware running? %s",
                    self.port,
                    _SILENCE_S,
                    heard,
                )

    def _lines(self, alive: Callable[[], bool]) -> Iterator[str]:
        """Whole lines, and an empty one for each moment of silence."""
        pending = b""
        while True:
            ended = not alive()  # asked before the read, so that its last words are not missed
            try:
                chunk = self._serial.read(self._serial.in_waiting or 1)
            except OSError:
                raise UserError(f"{self.port} is gone. Was the board unplugged?") from None
            if ended and not chunk:
                return
            *lines, pending = (pending[-_LONGEST_LINE:] + chunk).split(b"\n")
            yield from (line.decode(errors="replace") for line in lines or [b""])


def _reason(error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number in (errno.EAGAIN, errno.EBUSY):
        return "another program is using it"
    if number == errno.EACCES:
        return "permission denied (on Linux, join the group that owns it, often dialout)"
    return os.strerror(number) if number else str(error)

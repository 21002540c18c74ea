"""The serial console: it writes the lines, and answers the host while the firmware waits."""

import select
import sys
import time

from . import VERSION
from .clock import Clock
from .lines import ASK_HELLO, KEEPALIVE, PROTOCOL, LineWriter, decimal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .lines import Fields
    from .second_uart import SecondUart
    from .uplink import Uplink

_STEP_MS = 100


class Console(LineWriter):
    """`facts` are the fields of the greeting. An uplink does its work in place of the sleeps."""

    uplink: "Uplink | None" = None
    second_uart: "SecondUart | None" = None
    on_keepalive: "Callable[[bytes], None] | None" = None

    def __init__(self, feed_watchdog: "Callable[[], None]" = lambda: None) -> None:
        super().__init__()
        self.clock = Clock()
        self.facts: dict[str, object] = {}
        self.after_asked: Callable[[], None] = lambda: None
        self.sleep_ms: Callable[[int], None] = time.sleep_ms
        self._typed = b""
        self._feed_watchdog = feed_watchdog
        self._input = select.poll()
        self._input.register(sys.stdin, select.POLLIN)

    def greeting(self) -> "Fields":
        versions: Fields = [("protocol", PROTOCOL), ("version", VERSION)]
        return versions + sorted(self.facts.items())

    def greet(self, *more: tuple[str, object]) -> None:
        self.write("hello", self.greeting() + list(more))

    def write(self, kind: str, fields: "Fields") -> None:
        if self.second_uart:  # first, as the console's write waits for its own line to go out
            self.second_uart.offer(kind, fields)
        self.write_to(sys.stdout, kind, fields)

    def report(self, kind: str, fields: "Fields") -> None:
        """By radio too."""
        if self.uplink:
            self.uplink.report(kind, fields)
        self.write(kind, fields)

    def note(self, text: str, **details: object) -> None:
        self.report("note", [self.time(), ("text", text)] + sorted(details.items()))

    def time(self) -> tuple[str, object]:
        return "time_s", decimal(self.clock.now_ms(), 3)

    def wait(self, duration_ms: int) -> None:
        """Every wait goes through here and is finite, so only a hang starves the watchdog."""
        while True:
            self._feed_watchdog()
            self._answer()
            if duration_ms <= 0:
                return
            self.sleep_ms(min(duration_ms, _STEP_MS))
            duration_ms -= _STEP_MS

    def _answer(self) -> None:
        asked = False
        for _ in range(256):  # a floating RX pin must not hold the tag up
            # Bytes, since reading text would wait for the rest of a stray UTF-8 sequence.
            byte = self._input.poll(0) and sys.stdin.buffer.read(1)
            if not byte:
                break
            asked = asked or byte == ASK_HELLO
            self._typed = self._typed[-5:] + byte
            if self.on_keepalive and len(self._typed) == 6 and self._typed[:2] == KEEPALIVE:
                self.on_keepalive(self._typed[2:])
        if asked:
            self.greet()
            self.after_asked()

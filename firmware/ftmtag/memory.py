"""What a board remembers through deep sleep and crashes. It costs the flash no wear."""

import json

import machine

from .model import LEFT_OUT, NO_ROOM

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MARK = "ftmkit3"
# A crash adds this to the debt, and each good sweep takes one off.
_CRASH_DEBT = 100
_DEBT_LIMIT = 2 * _CRASH_DEBT
# What a tag does without when its heap is short, in this order.
SITE, MODEL = 1, 2
_FOR_ROOM = "memory"


class Memory:
    """Why the board started, and what it knew before.

    The memory is marked while the firmware runs, and `forget` clears it on the way to the REPL.
    So a reset that finds the mark is a crash, and one that the user asked for is not.
    """

    def __init__(self) -> None:
        cause, content = machine.reset_cause(), machine.RTC().memory()
        self.restart: str | None = None
        self.before_sleep: Any = None
        self._debt = self._shed = 0
        crashes = {machine.WDT_RESET: "watchdog", machine.HARD_RESET: "crash"}
        marked = content.startswith(('["%s"' % _MARK).encode())
        if marked and (cause in crashes or cause == machine.DEEPSLEEP_RESET):
            try:
                _, self._debt, self._shed, before_sleep = json.loads(content)
            except ValueError:
                before_sleep = None
            if before_sleep == _FOR_ROOM:
                self.restart = _FOR_ROOM
            elif cause in crashes:
                self.restart = crashes[cause]
                self._debt = min(self._debt, _DEBT_LIMIT) + _CRASH_DEBT
            else:
                self.before_sleep = before_sleep
        self.keep(None)

    def crashed_repeatedly(self) -> bool:
        return self._debt > _DEBT_LIMIT

    def refusal(self, part: int) -> str | None:
        """Why the SITE or the MODEL is not to be loaded."""
        return LEFT_OUT if self.crashed_repeatedly() else NO_ROOM if part <= self._shed else None

    def shed(self) -> bool:
        """Have the next start do with less, unless nothing is left to do without."""
        if self._shed == MODEL:
            return False
        self._shed += 1
        self.keep(_FOR_ROOM)
        return True

    def credit_sweep(self) -> None:
        if self._debt:
            self._debt -= 1
            self.keep(None)

    def keep(self, before_sleep: object) -> None:
        # The mark is inside the list, as the heap may have no room for a copy of the text.
        machine.RTC().memory(json.dumps([_MARK, self._debt, self._shed, before_sleep]).encode())


def forget() -> None:
    machine.RTC().memory(b"")

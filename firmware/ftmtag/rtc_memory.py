"""The RTC's memory, which lasts through deep sleep and crashes, and does not wear the flash."""

import json

import machine

from .model_loading import LEFT_OUT, NO_ROOM

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_MARK = "ftmkit3"
# A crash adds this to the score, and each good sweep takes one off.
_CRASH_POINTS = 100
_SCORE_LIMIT = 2 * _CRASH_POINTS
# What a tag does without when its heap is short, in this order.
SITE, MODEL = 1, 2
_OUT_OF_MEMORY = "memory"
_BYTES = 2048


class Memory:
    """Why the board started, and what it knew before.

    The memory is marked while the firmware runs, and `forget` clears it on the way to the REPL.
    So a reset that finds the mark is a crash, and one that the user asked for is not.
    """

    def __init__(self) -> None:
        cause = machine.reset_cause()
        content, _, self.tail = machine.RTC().memory().partition(b"\n")
        self.restart: str | None = None
        self.before_sleep: Any = None
        self._score = self._dropped = 0
        crashes = {machine.WDT_RESET: "watchdog", machine.HARD_RESET: "crash"}
        marked = content.startswith(('["%s"' % _MARK).encode())
        if marked and (cause in crashes or cause == machine.DEEPSLEEP_RESET):
            try:
                _, self._score, self._dropped, before_sleep = json.loads(content)
            except ValueError:
                before_sleep = None
            if before_sleep == _OUT_OF_MEMORY:
                self.restart = _OUT_OF_MEMORY
            elif cause in crashes:
                self.restart = crashes[cause]
                self._score = min(self._score, _SCORE_LIMIT) + _CRASH_POINTS
            else:
                self.before_sleep = before_sleep
        self.save(None)

    def crashed_repeatedly(self) -> bool:
        return self._score > _SCORE_LIMIT

    def refusal(self, part: int) -> str | None:
        """Why the SITE or the MODEL is not to be loaded."""
        return LEFT_OUT if self.crashed_repeatedly() else NO_ROOM if part <= self._dropped else None

    def drop_next(self) -> bool:
        """Have the next start leave out the site, or then the model. False if both are out."""
        if self._dropped == MODEL:
            return False
        self._dropped += 1
        self.save(_OUT_OF_MEMORY)
        return True

    def credit_sweep(self) -> None:
        if self._score:
            self._score -= 1
            self.save(None)

    def save(self, before_sleep: object, tail: "Callable[[int], bytes] | None" = None) -> None:
        """`tail` gives bytes for the room that is left."""
        # The mark is inside the list, as the heap may have no room for a copy of the text.
        content = json.dumps([_MARK, self._score, self._dropped, before_sleep]).encode()
        if tail:
            content = b"\n".join((content, tail(_BYTES - 1 - len(content))))
        machine.RTC().memory(content)


def forget() -> None:
    machine.RTC().memory(b"")

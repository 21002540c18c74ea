"""Time since the start. Unlike time.ticks_ms(), it does not wrap."""

import time


class Clock:
    def __init__(self, start_ms: int = 0) -> None:
        self._seconds, rest_ms = divmod(start_ms, 1000)
        self._ticks_ms = time.ticks_add(time.ticks_ms(), -rest_ms)

    def now_ms(self) -> int:
        """Whole seconds are carried over, as the ticks wrap."""
        passed_ms: int = time.ticks_diff(time.ticks_ms(), self._ticks_ms)
        seconds, rest_ms = divmod(passed_ms, 1000)
        self._seconds += seconds
        self._ticks_ms = time.ticks_add(self._ticks_ms, 1000 * seconds)
        return 1000 * self._seconds + rest_ms

"""Time since the start, for longer than the ticks last."""

import time


class Clock:
    def __init__(self, start_ms: int = 0) -> None:
        self._whole_s, rest_ms = divmod(start_ms, 1000)
        self._ticks_ms = time.ticks_add(time.ticks_ms(), -rest_ms)

    def now_ms(self) -> int:
        """Whole seconds are carried over, as the ticks wrap."""
        passed_ms: int = time.ticks_diff(time.ticks_ms(), self._ticks_ms)
        whole_s, rest_ms = divmod(passed_ms, 1000)
        self._whole_s += whole_s
        self._ticks_ms = time.ticks_add(self._ticks_ms, 1000 * whole_s)
        return 1000 * self._whole_s + rest_ms

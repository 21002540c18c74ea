"""What main.py runs on a real board: the firmware under a watchdog."""

import gc
import sys
import time

import machine

from . import NoLookUps, rtc_memory, unload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# The longest that the firmware goes without a wait is a scan, of a few seconds.
_WATCHDOG_MS = 30_000
# The watchdog cannot be stopped, only put off: by 11 days, just short of what its timer holds.
_PUT_OFF_MS = 1_000_000_000
# Time for Ctrl-C, and for a USB port to come back, in a board that keeps crashing.
_PAUSE_MS = 2000
# Collecting this often packs what lasts at the bottom of the heap, and keeps the rest in one piece.
_COLLECT_BYTES = 4096


def main() -> None:
    try:
        watchdog = machine.WDT(timeout=_WATCHDOG_MS)
        remembered = rtc_memory.Memory()
        if remembered.restart:
            time.sleep_ms(_PAUSE_MS)
        gc.threshold(_COLLECT_BYTES)
        try:
            _prepared(watchdog, remembered)()
        except MemoryError:
            # Only a restart gives Wi-Fi back what the heap has taken.
            if remembered.drop_next():
                machine.reset()
            raise
    except Exception as error:
        sys.print_exception(error)
        time.sleep_ms(_PAUSE_MS)
        machine.reset()
    finally:  # Ctrl-C. The watchdog comes first, where a second Ctrl-C cannot get before it.
        machine.WDT(timeout=_PUT_OFF_MS)
        rtc_memory.forget()


def _prepared(watchdog: machine.WDT, remembered: rtc_memory.Memory) -> "Callable[[], None]":
    with NoLookUps():
        from . import console, role

        run = role.prepare(console.Console(watchdog.feed), remembered)
    unload("role")
    return run

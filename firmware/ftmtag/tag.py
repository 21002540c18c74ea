"""The initiator role on a real board: sweep after sweep, awake or asleep between them."""

import gc
import time

import machine

from . import driver, model, unload
from .console import Console
from .estimator import Estimator
from .initiator import Initiator
from .memory import Memory
from .radios import FtmRadio, RssiRadio

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Settings

# A sleeping chip hears no Ctrl-C, so after a reset it stays awake this long.
_GRACE_MS = 20_000
_AFTER_FAILURE_MS = 1000
_NOT_NEEDED_TO_SLEEP = "correction driver estimator features initiator lines model paper radios"


class Tag:
    def __init__(self, console: Console, settings: "Settings", memory: Memory) -> None:
        self._console, self._settings, self._memory = console, settings, memory
        # Machine code comes before Wi-Fi, which leaves little executable RAM.
        trusted = not memory.crashed_repeatedly()
        loaded, fault = model.try_load() if trusted else (None, model.LEFT_OUT)
        chosen = [settings[key] for key in ("format", "timestamps", "window_s")]
        self._initiator = Initiator(console, Estimator(loaded, trusted), fault, *chosen)
        self._radio = (FtmRadio if driver.HAS_FTM else RssiRadio)(console, settings)
        self._radio.start()
        console.after_asked = self._tell_state
        console.facts.update({key: settings[key] for key in ("period_s", "window_s", "format")})
        console.facts["battery"] = 1 if settings["battery"] else None
        console.facts["tag"] = driver.mac_of(driver.station())
        if driver.HAS_FTM:
            console.facts["frames_requested"] = settings["frames"]
            console.facts["burst_period_ms"] = settings["burst_period_ms"]
        if memory.before_sleep:
            from . import deep_sleep

            deep_sleep.restore(memory, self._initiator, self._radio.roster)
            unload("deep_sleep")
        self._initiator.load_site(driver.HAS_FTM, trusted)  # last, in the heap that is left
        self._radio.locator = self._initiator.locator

    def run(self) -> None:
        try:
            self._sweep_for_ever()
        except MemoryError:
            if not self._radio.locator:
                raise
        self._drop_site()
        self._initiator.sweeps += 1
        self._console.greet()
        self._sweep_for_ever()

    def _drop_site(self) -> None:
        if self._radio.locator:
            from . import siting

            self._radio.locator = None
            siting.drop(self._initiator)

    def _sweep_for_ever(self) -> None:
        clock, period_ms = self._console.clock, round(1000 * self._settings["period_s"])
        woke = bool(self._memory.before_sleep)
        awake_until_ms = 0 if woke else clock.now_ms() + _GRACE_MS
        begun_ms = clock.now_ms() - (time.ticks_ms() if woke else 0)  # waking is part of the period
        while True:
            next_ms = begun_ms + period_ms
            if self._initiator.sweep(self._radio):
                self._memory.credit_sweep()
            else:
                next_ms = max(next_ms, begun_ms + _AFTER_FAILURE_MS)
            if self._settings["battery"] and next_ms > awake_until_ms:
                if next_ms > clock.now_ms():
                    self._console.wait(awake_until_ms - clock.now_ms())
                    self._sleep(next_ms)
                self._console.note("no_time_to_sleep")
            self._console.wait(next_ms - clock.now_ms())
            begun_ms = clock.now_ms()

    def _tell_state(self) -> None:
        self._radio.list_anchors()
        if self._initiator.last_sweep:
            self._console.note("last_sweep", **self._initiator.last_sweep)

    def _sleep(self, until_ms: int) -> None:
        driver.stop()
        sweeps, at_site = self._initiator.sweeps, self._initiator.estimator.at_site
        self._drop_site()
        roster = self._radio.roster
        del self._initiator, self._radio  # these make room for the text that is kept
        for name in _NOT_NEEDED_TO_SLEEP.split():
            unload(name)
        gc.collect()
        from . import deep_sleep

        filters = self._settings["window_s"] > self._settings["period_s"]
        state = until_ms, self._console.seq, sweeps, at_site
        deep_sleep.save(self._memory, state, roster, filters)
        machine.deepsleep(max(1, until_ms - self._console.clock.now_ms()))

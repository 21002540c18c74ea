"""The initiator role on a real board: sweep after sweep, awake or asleep between them."""

import gc
import time

import machine
import network

from . import NoLookUps, driver, heap, model_loading, unload
from .console import Console
from .estimator import Estimator
from .initiator import Initiator
from .radios import Radio
from .rtc_memory import MODEL, SITE, Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .battery import Battery
    from .settings import Settings

# A sleeping chip hears no Ctrl-C, so after a reset it stays awake this long.
_GRACE_MS = 20_000
_AFTER_FAILURE_MS = 1000
_SWEEP_BYTES = 5000  # of the heap, without which not even a few anchors can be ranged
_NOT_NEEDED_TO_SLEEP = (
    "driver estimator features initiator lines lines_paper model_adapter model_loading radios"
)


class Tag:
    def __init__(
        self, console: Console, settings: "Settings", memory: Memory, key: bytes | None
    ) -> None:
        self._console, self._settings, self._memory = console, settings, memory
        # Machine code comes before Wi-Fi, which leaves little executable RAM.
        loaded, fault = model_loading.try_load(memory.refusal(MODEL))
        estimator = Estimator(loaded, not memory.crashed_repeatedly())
        if estimator.features.native:
            model_loading.load_tracker()
        from . import presets

        presets.complete(settings, loaded.trained_on if loaded else None)
        unload("presets")
        self._initiator = Initiator(console, estimator, fault, settings)
        self._radio = Radio(console, settings)
        try:
            self._radio.start()
        except driver.ERRORS:
            if heap.has_grown():
                raise MemoryError  # noqa: B904
            raise
        console.after_asked = self._tell_state
        for each in ("period_s", "motion", "window_s", "format"):
            console.facts[each] = settings[each]
        console.facts["battery"] = 1 if settings["battery"] else None
        mac = driver.mac_of(driver.station())
        console.facts.update(
            {"tag": settings["name"] or mac, "mac": (settings["name"] and mac) or None}
        )
        self._battery = self._battery_at(settings["battery_pin"])
        if settings["uart_pin"] is not None:
            from . import second_uart

            second_uart.attach(console, settings)
        if key:
            from .uplink import Uplink

            Uplink(console, key, network.STA_IF, settings["name"])
        if driver.HAS_FTM:
            console.facts["preset"] = settings["preset"]
            console.facts["frames_requested"] = settings["frames"]
            console.facts["burst_period_ms"] = settings["burst_period_ms"]
        if memory.before_sleep:
            from . import deep_sleep

            deep_sleep.restore(memory, self._initiator, self._radio.roster)
            unload("deep_sleep")
        gc.collect()  # so that the site fills the gaps
        self._initiator.load_site(driver.HAS_FTM, memory.refusal(SITE))  # last, in what is left
        self._radio.locator = self._initiator.locator
        gc.collect()
        self._check_heap(_SWEEP_BYTES)

    def _battery_at(self, pin: int | None) -> "Battery | None":
        if pin is not None:
            from .battery import Battery

            try:
                return Battery(pin, self._settings["battery_divider"])
            except ValueError:
                self._console.facts["settings_error"] = "the_pin_of_the_battery_has_no_ADC"
        return None

    def run(self) -> None:
        clock, period_ms = self._console.clock, round(1000 * self._settings["period_s"])
        woke = bool(self._memory.before_sleep)
        awake_until_ms = 0 if woke else clock.now_ms() + _GRACE_MS
        begun_ms = clock.now_ms() - (time.ticks_ms() if woke else 0)  # waking is part of the period
        while True:
            next_ms = begun_ms + period_ms
            self._initiator.battery_v = self._battery.volts() if self._battery else None
            if self._initiator.sweep(self._radio):
                self._memory.credit_sweep()
            else:
                next_ms = max(next_ms, begun_ms + _AFTER_FAILURE_MS)
            self._check_heap(0)
            if self._console.uplink:
                self._console.uplink.flush(self._settings["battery"])
            if self._settings["battery"] and next_ms > awake_until_ms:
                if next_ms > clock.now_ms():
                    self._console.wait(awake_until_ms - clock.now_ms())
                    self._sleep(next_ms)
                self._console.note("no_time_to_sleep")
            self._console.wait(next_ms - clock.now_ms())
            begun_ms = clock.now_ms()

    def _check_heap(self, spare_bytes: int) -> None:
        if not self._memory.refusal(MODEL):  # else no restart would give more room
            heap.check(spare_bytes)

    def _tell_state(self) -> None:
        self._radio.list_anchors()
        if self._initiator.last_sweep:
            self._console.note("last_sweep", **self._initiator.last_sweep)

    def _sleep(self, until_ms: int) -> None:
        driver.stop()
        if self._console.second_uart:
            self._console.second_uart.flush()
        sweeps, at_site = self._initiator.sweeps, self._initiator.estimator.at_site
        if self._radio.locator:
            from . import site_loading

            self._radio.locator = None
            site_loading.drop(self._initiator)
        roster = self._radio.roster
        del self._initiator, self._radio  # these make room for the text that is kept
        for name in _NOT_NEEDED_TO_SLEEP.split():
            unload(name)
        gc.collect()
        with NoLookUps():
            from . import deep_sleep

        filters = self._settings["window_s"] > self._settings["period_s"]
        state = until_ms, self._console.seq, sweeps, at_site
        deep_sleep.save(self._memory, state, roster, filters, self._console.uplink)
        machine.deepsleep(max(1, until_ms - self._console.clock.now_ms()))

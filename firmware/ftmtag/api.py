"""FTM in your own MicroPython program, as the module `ftm`. docs/micropython.md describes it."""

import time
from collections import namedtuple

from . import driver, driver_responder, model_loading, presets, settings
from .clock import Clock
from .estimator import Estimator
from .features import FRAME_COUNT, MISSING, RSSI_CDBM
from .lines import valid_frames
from .range_filter import TIME_MASK, RangeFilter, new_history
from .session import NO_VALID_MSMT, OK, STATUSES, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    from typing import Any

    from .anchors import Anchor
    from .api_track import Track
    from .locator import Fix, Locator
    from .native import ptr32

_MOST_RESPONDERS = 32

Reading = namedtuple(
    "Reading",
    (
        "status",
        "own_est_m",
        "own_flag",
        "dist_est_m",
        "rssi_dbm",
        "frames",
        "own_low_m",
        "own_high_m",
        "own_filtered_m",
        "own_filtered_low_m",
        "own_filtered_high_m",
        "bandwidth_mhz",
    ),
)
POSITION_FIELDS = ("x_mm", "y_mm", "z_mm", "uncertainty_mm", "flag", "anchors")
Position = namedtuple("Position", POSITION_FIELDS)  # type: ignore[misc]
Frame = namedtuple("Frame", ("rtt_ps", "rssi_dbm", "stamps_ps"))


class Ranger:
    """Loads the board's model, and starts Wi-Fi. `model_error` says why a model was refused."""

    def __init__(
        self,
        frames: int | None = None,
        burst_period_ms: int = 200,
        timestamps: bool = False,
        window_s: float | None = None,
        preset: str = presets.DEFAULT,
        motion: str | None = None,
    ) -> None:
        _require_ftm()
        settings.check(preset=preset, burst_period_ms=burst_period_ms)
        loaded, self.model_error = model_loading.try_load()
        self.frames = presets.frames_of(frames, loaded.trained_on if loaded else None, preset)
        self._motion = presets.motion_of(motion, preset)
        settings.check(motion=self._motion)
        window_s = presets.window_of(window_s, self._motion)
        settings.check(frames=self.frames, window_s=window_s)
        self.estimator = Estimator(loaded)
        model_loading.load_tracker()
        self._filter = RangeFilter(self.estimator.features.kernels, window_s)
        self._histories: dict[str, ptr32] = {}
        self.clock = Clock()
        self._session = Session(timestamps)
        self._request = (self._session, self.frames, burst_period_ms)
        self._lock: asyncio.Lock | None = None
        self._locator: Locator | None = None
        driver.station().active(True)

    def scan(self, channel: int = 0) -> list[driver.AccessPoint]:
        """The responders in reach, the strongest first. It blocks, for seconds on all channels."""
        found = driver.scan(lambda each: bool(each.responder), _MOST_RESPONDERS, channel)
        if not self.estimator.at_site or not channel:  # one channel cannot show that it has left
            self.estimator.check_site(macs := [each.mac for each in found], macs)
        return found

    def measure(self, responder: driver.AccessPoint) -> Reading:
        with driver.Measurement(responder, *self._request) as measurement:
            while not measurement.done():
                time.sleep_ms(driver.POLL_MS)
        return self._reading(responder.mac)

    async def measure_async(self, responder: "driver.AccessPoint | Anchor") -> Reading:
        """Tasks take turns at the radio. Cancelling a task cancels its session."""
        import asyncio

        self._lock = self._lock or asyncio.Lock()
        async with self._lock:
            with driver.Measurement(responder, *self._request) as measurement:
                while not measurement.done():
                    await asyncio.sleep_ms(driver.POLL_MS)
            return self._reading(responder.mac)

    def locate(self, responders: list[driver.AccessPoint]) -> Position:
        """One session with each of them that the board's site has, and the position from those."""
        (locator := self._site()).track(False)
        locator.begin(responders)
        for responder in sorted(responders, key=lambda each: each.mac):  # as the firmware does
            if locator.key(responder):
                status = STATUSES.index(self.measure(responder).status)
                locator.add(responder, status, self.estimator, 0)
        return Position(*position_of(locator.fix(locator.locate(0))))

    def track(self, responders: list[driver.AccessPoint]) -> "Track":
        """For `async for`: it ranges them in turn without end, with a position after each."""
        from .api_track import Track

        return Track(self, self._site(), responders)

    def _site(self) -> "Locator":
        from .locator import Locator

        self._locator = self._locator or Locator(self._motion)
        return self._locator

    def _reading(self, mac: str) -> Reading:
        session, estimator = self._session, self.estimator
        if session.status != OK:
            return _failed(session.status, None)
        if not estimator.at_site:
            estimator.check_site([mac], [mac])
        estimator.update(session, mac)
        if estimator.features.values[FRAME_COUNT] == 0:  # as in the firmware's lines
            return _failed(NO_VALID_MSMT, estimator.flag)
        rssi_cdbm = estimator.features.values[RSSI_CDBM]
        stamps_ps = session.stamps_ps
        return Reading(
            STATUSES[OK],
            _metres(estimator.own_est_mm),
            estimator.flag,
            (session.dist_est_cm or 0) / 100,
            None if rssi_cdbm == MISSING else rssi_cdbm / 100,
            [
                Frame(
                    session.rtt_ps[i],
                    session.rssi_dbm[i],
                    stamps_ps and tuple(stamps_ps[4 * i : 4 * i + 4]),
                )
                for i in valid_frames(session)
            ],
            _metres(estimator.low_mm),
            _metres(estimator.high_mm),
            *self._filtered_m(mac),
            session.bandwidth_mhz,
        )

    def _filtered_m(self, mac: str) -> tuple[float | None, float | None, float | None]:
        if self.estimator.own_est_mm is None:
            return None, None, None
        if mac not in self._histories and self.estimator.is_time_of_flight:
            if len(self._histories) == _MOST_RESPONDERS:
                self._histories.clear()
            self._histories[mac] = new_history()
        now_ms = self.clock.now_ms() & TIME_MASK
        self._filter.update(self._histories.get(mac), now_ms, self.estimator)
        mm = self._filter.result_mm
        return _metres(mm[0]), _metres(mm[1]), _metres(mm[2])


def respond(
    name: str = "", channel: int = 1, bandwidth_mhz: int = 20, offset_cm: int = 0
) -> driver_responder.Responder:
    """Restart Wi-Fi as a responder, which answers in the background from then on."""
    _require_ftm()
    settings.check(name=name, channel=channel, bandwidth_mhz=bandwidth_mhz, offset_cm=offset_cm)
    return driver_responder.start(name, channel, bandwidth_mhz, offset_cm)


def position_of(fix: "Fix") -> "tuple[Any, ...]":
    return (tuple(fix[0]) + (None,) * 3)[:3] + fix[1:4]


def _failed(status: int, flag: str | None) -> Reading:
    return Reading(STATUSES[status], None, flag, None, None, [], None, None, None, None, None, None)


def _metres(mm: int | None) -> float | None:
    return None if mm is None else mm / 1000


def _require_ftm() -> None:
    if not driver.HAS_FTM:
        raise OSError("this MicroPython has no FTM: flash ftmkit's image")

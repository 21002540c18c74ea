"""The Wi-Fi driver, through the C module. Stock MicroPython has none, and can only scan."""

import gc
import os
import time
from binascii import hexlify, unhexlify
from collections import namedtuple

import network

from . import FTM_API
from . import session as s

try:
    import _ftm
except ImportError:
    _ftm = None  # type: ignore[assignment]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .anchors import Anchor

IMAGE_API = getattr(_ftm, "API", None)
HAS_FTM = IMAGE_API == FTM_API
# How often to ask whether a session has ended. Below the 10 ms tick, a sleep spins the CPU.
POLL_MS = 20
# A busy responder is asked again after a random number of polls, below this.
_BACK_OFF_POLLS = 4
# 8 frames are one ASAP burst, which a responder refuses while it has any session. Among slower tags
# that may be always. So a tag that has waited longer than any one session lasts answers its next
# few refusals by asking for two bursts, and keeps the first. Any sooner, and the longer sessions
# would make other fast tags do the same, without end.
_ASAP_FRAMES = 8
_ASAP_PATIENCE_MS = 1600
_LONGER_SESSIONS = 12
# What network.WLAN raises for a driver's error.
ERRORS = (OSError, RuntimeError)

AccessPoint = namedtuple(
    "AccessPoint", ("ssid", "mac", "channel", "rssi_dbm", "bandwidth_mhz", "responder")
)


def station() -> network.WLAN:
    return network.WLAN(network.STA_IF)


def access_point() -> network.WLAN:
    return network.WLAN(network.AP_IF)


def stop() -> None:
    access_point().active(False)
    station().active(False)


def mac_of(interface: network.WLAN) -> str:
    return _spelled(interface.config("mac"))


def scan(wanted: "Callable[[AccessPoint], int]", most: int, channel: int = 0) -> list[AccessPoint]:
    """The strongest of the `wanted` access points, in that order. One wanted more comes first."""
    found: list[AccessPoint] = []
    ranks: list[int] = []

    def take(ssid: bytes, mac: bytes, *rest: object) -> None:
        heard = AccessPoint(ssid, _spelled(mac), *rest)
        if priority := wanted(heard):
            rank, at = 256 * priority + heard.rssi_dbm, len(ranks)
            while at and ranks[at - 1] < rank:
                at -= 1
            if at == most:
                return
            if len(found) == most:  # first, or the lists would grow to twice their size
                del found[-1], ranks[-1]
            ranks.insert(at, rank)
            found.insert(at, heard)

    gc.collect()  # or the records would lie scattered among garbage, and split the heap
    if HAS_FTM:
        _ftm.scan(channel, take)
    else:
        records = station().scan()
        while records:
            ssid, mac, channel, rssi_dbm = records.pop()[:4]
            take(ssid, mac, channel, rssi_dbm, None, False)
    return found


def longest_session_ms(burst_period_ms: int) -> int:
    """Twice what eight bursts take. The driver has been seen to plan a session an hour ahead."""
    return 16 * burst_period_ms + 500


class Measurement:
    """One session, which fills `session`. Ask `done()` until it is, within a `with` block.

    It ends with the driver's report, the driver's refusal (`error` has its name), the time-out, a
    later Measurement taking the radio, or an exception such as Ctrl-C that leaves the block.
    A responder that is busy with other tags is asked again, for up to half of the time-out.
    """

    _owner: "Measurement | None" = None
    _longer_sessions = 0  # still to come

    def __init__(
        self, anchor: "Anchor | AccessPoint", session: s.Session, frames: int, burst_period_ms: int
    ) -> None:
        self.error: str | None = None
        self._session = session
        self._mac, self._channel = unhexlify(anchor.mac.replace(":", "")), anchor.channel
        self._frames = self._frames_asked = frames
        self._period_100ms = burst_period_ms // 100
        self._bandwidth_mhz = anchor.bandwidth_mhz or 20
        self._polls_to_start = 0  # below 0 once it runs
        self._limit_ms = longest_session_ms(burst_period_ms)
        self._started_ms: int | None = None

    def __enter__(self) -> "Measurement":
        Measurement._owner = self
        return self

    def __exit__(self, *_: object) -> None:
        if Measurement._owner is self:
            _ftm.cancel()

    def done(self) -> bool:
        status = self._advance()
        if status is not None:
            self._session.status = status
        return status is not None

    def _advance(self) -> int | None:
        if Measurement._owner is not self:
            return s.USER_TERM
        if self._polls_to_start >= 0:
            return self._start()
        session = self._session
        result = _ftm.result(session.rtt_ps, session.rssi_dbm, session.stamps_ps)
        passed_ms = time.ticks_diff(time.ticks_ms(), self._started_ms)
        if result is None:
            return s.TIMEOUT if passed_ms > self._limit_ms else None
        status, session.rtt_raw_ns, session.rtt_est_ns, session.dist_est_cm, count = result
        if self._frames_asked != self._frames:
            count = min(count, self._frames - 1)
        session.rtt_count = session.rssi_count = count
        if status == s.CONF_REJECTED and passed_ms < self._limit_ms // 2:
            self._back_off(passed_ms)
            return None
        if status == s.OK and count == 0:  # its dist_est would pass for a measurement
            return s.NO_VALID_MSMT
        return status if status <= s.USER_TERM else s.FAIL

    def _back_off(self, passed_ms: int) -> None:
        self._polls_to_start = os.urandom(1)[0] % _BACK_OFF_POLLS
        if self._frames_asked == _ASAP_FRAMES:
            if passed_ms > _ASAP_PATIENCE_MS:
                Measurement._longer_sessions = _LONGER_SESSIONS
            if Measurement._longer_sessions:
                Measurement._longer_sessions -= 1
                self._frames_asked = 2 * _ASAP_FRAMES

    def _start(self) -> int | None:
        if not self._polls_to_start:
            try:
                own_mhz = _ftm.set_bandwidth(network.STA_IF, self._bandwidth_mhz)
                if not _ftm.start(self._mac, self._channel, self._frames_asked, self._period_100ms):
                    return None
            except OSError as error:
                self.error, self._session.bandwidth_mhz = str(error), None
                return s.START_FAILED
            self._session.bandwidth_mhz = min(own_mhz, self._bandwidth_mhz)
            if self._started_ms is None:
                self._started_ms = time.ticks_ms()
        self._polls_to_start -= 1
        return None


def _spelled(mac: bytes) -> str:
    return hexlify(mac, ":").decode()


if not HAS_FTM:  # a stock board has its firmware in the heap, and little room for a site
    del Measurement

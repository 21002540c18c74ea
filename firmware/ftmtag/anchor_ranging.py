"""A responder ranges the other anchors on its channel, for as long as a host may want that."""

import os

from . import NAME_PREFIX, driver
from .anchors import MAX_ANCHORS, matches
from .estimator import Estimator
from .lines import QUIET, session_fields, word
from .session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .console import Console
    from .lines import Fields
    from .relay import Relay

FRAMES, BURST_PERIOD_MS = 16, 200  # a default tag's
_SWEEPS = 5  # in a round
_ROUND_MS = 1_800_000
_SOONEST_MS = 60_000  # from one round's start to the next, whatever the roll calls
# After a session, and up to as much again. It leaves the anchors free for tags most of the time.
_PAUSE_MS = 1000
_WAITING_BYTES = 1024


class AnchorRanging:
    """A round follows each roll call, which a host makes when it starts, and each half hour."""

    def __init__(self, console: "Console", relay: "Relay") -> None:
        self._console, self._relay = console, relay
        self._estimator, self._session = Estimator(None, False), Session()
        self._to_do: list[tuple[int, driver.AccessPoint]] = []
        self._roll_call = relay.roll_call
        self._sweeps = self._next_ms = 0
        self._round_ms = -_ROUND_MS

    def step(self) -> None:
        """Run the session or the scan that is due, if one is."""
        now_ms, relay = self._console.clock.now_ms(), self._relay
        if now_ms < self._next_ms or not relay.has_route() or relay.roll_call.startswith(QUIET):
            return
        if relay.is_congested or relay.backlog.size > _WAITING_BYTES:  # tags come first
            return
        is_called = relay.roll_call != self._roll_call
        if self._to_do:
            self._range(*self._to_do.pop(0))
        elif now_ms - self._round_ms >= (_SOONEST_MS if is_called else _ROUND_MS):
            self._roll_call, self._round_ms = relay.roll_call, now_ms
            self._plan()
        else:
            return
        self._next_ms = self._console.clock.now_ms() + _PAUSE_MS * (256 + os.urandom(1)[0]) // 256

    def _plan(self) -> None:
        def wanted(heard: driver.AccessPoint) -> bool:
            return bool(heard.responder) and matches(heard, [NAME_PREFIX + "*"])

        try:
            driver.station().active(True)
            found = driver.scan(wanted, MAX_ANCHORS, self._relay.packets.channel())
        except driver.ERRORS:
            self._roll_call = b""  # so that it is soon tried again
            return
        self._to_do = [(self._sweeps + sweep, each) for sweep in range(_SWEEPS) for each in found]
        self._sweeps += _SWEEPS

    def _range(self, sweep: int, anchor: driver.AccessPoint) -> None:
        session = self._session
        with driver.Measurement(anchor, session, FRAMES, BURST_PERIOD_MS) as measurement:
            while not measurement.done():
                self._console.wait(driver.POLL_MS)
        self._estimator.update(session)
        fields: Fields = [
            self._console.time(),
            ("scan", sweep),
            ("anchor", anchor.mac),
            ("name", word(anchor.ssid)),
            ("from_anchor", driver.mac_of(driver.access_point())),
            ("channel", anchor.channel),
            ("bandwidth_mhz", session.bandwidth_mhz),
            ("frames_requested", FRAMES),
        ]
        self._relay.report_session(fields + session_fields(session, self._estimator, ()))

"""A real board's radio: FTM with ftmkit's image, and RSSI alone with stock MicroPython."""

from . import driver
from .anchors import MAX_ANCHORS, Anchor, Roster, anchor_of, matches
from .console import Console
from .lines import word
from .session import CONF_REJECTED, OK, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .locator import Locator
    from .settings import Settings

# So many failures with no success between them point at the driver and not at an anchor.
_FAILURES_TO_RESTART = 5
_MAX_RSSI_ANCHORS = 64
# Native USB is not served during a scan. So there is a pause after one, and more after one in vain.
_PAUSE_MS = 500
_IDLE_MS = 2500


class _Radio:
    can_skip = True

    def __init__(self, console: Console, settings: "Settings") -> None:
        self.locator: Locator | None = None  # its anchors need no filter, and come first
        self.roster = Roster(settings["rescan_sweeps"], settings["max_backoff"])
        self._console = console
        self._settings = settings
        self._failures = self._next_scan_ms = 0
        self._why_none: dict[str, object] | None = None

    def start(self) -> None:
        """Start Wi-Fi afresh. A router that boot.py has joined would cut sessions to one burst."""
        station = driver.station()
        if station.active():
            station.disconnect()  # or MicroPython would join again
        driver.stop()
        station.active(True)
        self._failures = 0

    def _recover(self) -> None:
        if self._failures >= _FAILURES_TO_RESTART:
            self._console.note("wifi_restarted")
            self.start()

    def _scan(self, most: int) -> list[driver.AccessPoint] | None:
        """The strongest of those that the filter admits and that can be measured."""
        patterns = self._settings["anchors"]
        counts = {"usable": 0, "filtered": 0, "unflagged": 0}
        left_out: list[str] = []

        def usable(heard: driver.AccessPoint) -> int:
            key = self.locator and self.locator.key(heard)
            # Some routers answer without saying so, hence a MAC in the filter is tried in any case.
            able = (
                heard.responder or heard.mac in patterns or heard.mac == key or not driver.HAS_FTM
            )
            admitted = 2 if key else matches(heard, patterns)
            if able or admitted:
                counts["unflagged" if not able else "usable" if admitted else "filtered"] += 1
            if able and not admitted and len(left_out) < 4:
                left_out.append(word(heard.ssid) or heard.mac)
            return admitted if able else 0

        clock = self._console.clock
        self._console.wait(self._next_scan_ms - clock.now_ms())
        try:
            found = driver.scan(usable, most)
        except driver.ERRORS as error:
            self._failures += 1
            self._console.note("scan_failed", error=word(str(error)))
            return None
        self._next_scan_ms = clock.now_ms() + (_PAUSE_MS if found else _IDLE_MS)
        if (heard := counts.pop("usable")) > most:
            self._console.note("too_many_anchors", heard=heard, used=most)
        self._why_none = None
        if not found and not self.roster.anchors:
            self._why_none = dict(counts, such_as="|".join(left_out) or None)
            self._console.note("no_responders", **self._why_none)
        return found

    def list_anchors(self) -> None:
        if self._why_none:
            self._console.note("no_responders", **self._why_none)
        for anchor in self.roster.anchors:
            self._tell("anchor_found", anchor)

    def _tell(self, text: str, anchor: Anchor) -> None:
        self._console.note(text, anchor=anchor.mac, name=anchor.name, channel=anchor.channel)


class FtmRadio(_Radio):
    def due(self) -> list[Anchor]:
        self._recover()
        heard = self._scan(MAX_ANCHORS) if self.roster.needs_scan() else None
        if heard is not None:
            found, lost = self.roster.update(map(anchor_of, heard))
            for anchor in lost:
                self._tell("anchor_lost", anchor)
            for anchor in found:
                self._tell("anchor_found", anchor)
        return self.roster.due()

    def measure(self, anchor: Anchor, session: Session) -> None:
        frames, burst_period_ms = self._settings["frames"], self._settings["burst_period_ms"]
        with driver.Measurement(anchor, session, frames, burst_period_ms) as measurement:
            while not measurement.done():
                self._console.wait(driver.POLL_MS)
        if measurement.error:
            self._console.note("start_failed", error=word(measurement.error))
        self.roster.record(anchor, session.status)
        # A refusal shows that the driver works.
        self._failures = 0 if session.status in (OK, CONF_REJECTED) else self._failures + 1


class RssiRadio(_Radio):
    """Each sweep is a scan, and each session one of its results."""

    def due(self) -> list[driver.AccessPoint]:
        self._recover()
        return self._scan(_MAX_RSSI_ANCHORS) or []

    def measure(self, anchor: driver.AccessPoint, session: Session) -> None:
        session.mean_rssi_cdbm = 100 * anchor.rssi_dbm
        self._failures = 0


Radio = FtmRadio if driver.HAS_FTM else RssiRadio
del FtmRadio, RssiRadio  # the other's code would take heap

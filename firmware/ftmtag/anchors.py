"""Which anchors to range, and when to look for them again."""

from . import NAME_PREFIX
from .lines import word
from .session import CONF_REJECTED, OK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from .driver import AccessPoint

# So many fit the RTC memory, which lasts through deep sleep.
MAX_ANCHORS = 16


class Anchor:
    history: "Any" = None  # the range filter's, from the first estimate on

    def __init__(
        self,
        mac: str,
        channel: int | None,
        bandwidth_mhz: int | None = None,
        name: str | None = None,
        failures: int = 0,  # in a row
        backoff: int = 0,  # sweeps for which it is still skipped
    ) -> None:
        self.mac, self.channel, self.bandwidth_mhz, self.name = mac, channel, bandwidth_mhz, name
        self.failures, self.backoff = failures, backoff

    def arguments(self) -> "list[Any]":
        return [self.mac, self.channel, self.bandwidth_mhz, self.name, self.failures, self.backoff]


def anchor_of(heard: "AccessPoint") -> Anchor:
    return Anchor(heard.mac, heard.channel, heard.bandwidth_mhz, word(heard.ssid) or None)


def key_of(name: str | bytes) -> str:
    """What all spellings of a network's name share: as the lines show it, and without `ftm_`."""
    key = word(name).lower()
    return key[len(NAME_PREFIX) :] if key.startswith(NAME_PREFIX) else key


def matches(heard: "AccessPoint", patterns: list[str]) -> bool:
    """A pattern is a MAC or a name. A final `*` stands for any ending."""
    texts = (heard.mac, heard.mac.replace(":", ""), key_of(heard.ssid))
    for pattern in patterns:
        if pattern[-1] == "*":
            start = word(pattern.rstrip("*")).lower()
            for text in (heard.mac, texts[2], word(heard.ssid).lower()):
                if text.startswith(start):
                    return True
        elif key_of(pattern) in texts:
            return True
    return False


class Roster:
    """The anchors in use. One that keeps failing is skipped, with exponential backoff."""

    def __init__(self, rescan_sweeps: int, max_backoff: int) -> None:
        self.anchors: list[Anchor] = []
        self.sweeps_to_scan: int | None = 0  # None for never
        self._rescan_sweeps, self._max_backoff = rescan_sweeps, max_backoff

    def needs_scan(self) -> bool:
        return not self.anchors or self.sweeps_to_scan == 0

    def update(self, heard: "Iterable[Anchor]") -> tuple[list[Anchor], list[Anchor]]:
        """Take a scan's anchors, the strongest first. Return those new or moved, and those lost."""
        known = {anchor.mac: anchor for anchor in self.anchors}
        current, found = [], []
        for anchor in heard:
            before = known.pop(anchor.mac, None)
            if before and before.arguments()[:4] == anchor.arguments()[:4]:
                anchor = before
            else:
                found.append(anchor)
            current.append(anchor)
        # A scan often misses a beacon, so an anchor that still answers stays.
        answering = [anchor for anchor in known.values() if not anchor.failures]
        self.anchors = sorted((current + answering)[:MAX_ANCHORS], key=lambda anchor: anchor.mac)
        self.sweeps_to_scan = self._rescan_sweeps or None
        return found, [anchor for anchor in known.values() if anchor not in self.anchors]

    def due(self) -> list[Anchor]:
        """The anchors of the next sweep. If all are backing off, all are due."""
        ready = [anchor for anchor in self.anchors if not anchor.backoff]
        for anchor in self.anchors:
            anchor.backoff = max(0, anchor.backoff - 1)
        if self.sweeps_to_scan:
            self.sweeps_to_scan -= 1
        return ready or self.anchors

    def record(self, anchor: Anchor, status: int) -> None:
        anchor.failures = failures = 0 if status == OK else min(anchor.failures + 1, 16)
        anchor.backoff = min((1 << failures >> 1) - 1, self._max_backoff) if failures else 0
        if failures > 1 and status != CONF_REJECTED:  # it may have changed its channel
            self.sweeps_to_scan = 0

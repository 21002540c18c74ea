"""The virtual board's radio, which reads from a pipe what it is to have measured.

First come the anchors of a sweep, then one session for each. A message is JSON after two bytes of
its length, since a file has no buffer and readline() makes a system call for each byte. A session's
frames follow it as the bytes of their arrays.
The data may be of many runs and tags, so the host also tells each session's time, its history for
the range filter, whether it is from the model's site, and whether it starts another track.
"""

import gc
import json
import sys

from . import model_loading
from .anchors import Anchor
from .console import Console
from .estimator import Estimator
from .initiator import Initiator
from .range_filter import new_history
from .session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .locator import Locator
    from .settings import Settings


class VirtualRadio:
    can_skip = False

    def __init__(self, descriptor: int) -> None:
        self._feed: Any = open(descriptor, "rb")

    def due(self) -> list[Anchor]:
        return [Anchor(mac, channel, name=name) for mac, channel, name in self._receive()]

    def measure(self, anchor: Anchor, session: Session) -> None:
        (
            session.status,
            session.rtt_raw_ns,
            session.rtt_est_ns,
            session.dist_est_cm,
            session.mean_rssi_cdbm,
            session.rtt_count,
            session.rssi_count,
            self.context,
        ) = self._receive()
        self._feed.readinto(session.rtt_ps, 4 * session.rtt_count)
        self._feed.readinto(session.rssi_dbm, session.rssi_count)

    def _receive(self) -> "Any":
        length = self._feed.read(2)
        if not length:
            sys.exit()
        return json.loads(self._feed.read(int.from_bytes(length, "little")))


class Replay(VirtualRadio):
    """It is the board's clock too."""

    estimator: Estimator
    locator: "Locator | None" = None  # if it is to track

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor)
        self._time_ms = 0
        self._histories: dict[int, Any] = {}

    def measure(self, anchor: Anchor, session: Session) -> None:
        super().measure(anchor, session)
        self._time_ms, number, restart, self.estimator.at_site, is_timed, is_new = self.context
        if self.locator:
            self.locator.track(is_timed)
            if is_new:
                self.locator.clear()
        if restart:
            self._histories[number] = new_history()
        anchor.history = self._histories[number]

    def now_ms(self) -> int:
        return self._time_ms


def main(radio: Replay, settings: "Settings") -> None:
    """The host completes the settings, so that their rules need no room in this heap."""
    console: Any = Console()
    console.clock = radio
    loaded, fault = model_loading.try_load()
    radio.estimator = Estimator(loaded)
    initiator = Initiator(console, radio.estimator, fault, settings)
    initiator.load_site()
    if initiator.locator and initiator.locator.tracks:
        radio.locator = initiator.locator
    console.facts.update({"board": "virtual", "role": "initiator"})
    console.greet(("boot", 1))
    # Frequent collection takes a third of a replay's time. Only a site leaves so little of the heap
    # that fragments matter.
    if not initiator.locator:
        gc.threshold(32_768)  # type: ignore[attr-defined]
    while True:
        initiator.sweep(radio)

"""The virtual board's radio, which reads from a pipe what it is to have measured.

Each message is a line of JSON: first the responders that a scan finds, then one session for each.
"""

import json
import sys

from .initiator import Initiator
from .session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class VirtualRadio:
    board = "virtual"
    frames_requested: int | None = None

    def __init__(self, descriptor: int) -> None:
        self._feed = open(descriptor, "rb")

    def scan(self) -> list[tuple[str, int | None]]:
        return [(mac, channel) for mac, channel in self._receive()]

    def measure(self, mac: str, channel: int | None, session: Session) -> None:
        summary, rtt_ps, rssi_dbm = self._receive()
        (
            session.status,
            session.rtt_raw_ns,
            session.rtt_est_ns,
            session.dist_est_cm,
            session.mean_rssi_cdbm,
        ) = summary
        session.rtt_count, session.rssi_count = len(rtt_ps), len(rssi_dbm)
        for i, value in enumerate(rtt_ps):
            session.rtt_ps[i] = value
        for i, value in enumerate(rssi_dbm):
            session.rssi_dbm[i] = value

    def _receive(self) -> "Any":
        line = self._feed.readline()
        if not line:
            sys.exit()
        return json.loads(line)


def main(descriptor: int) -> None:
    # A scan before every sweep lets the feed decide who is ranged, and in what order.
    Initiator(VirtualRadio(descriptor), sweeps_per_scan=1).run()

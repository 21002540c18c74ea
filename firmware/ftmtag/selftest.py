"""What the driver does on this board, for `ftmkit doctor --report`. It names no network."""

import time

from . import driver, heap
from .presets import SWEEP_S
from .session import STATUSES, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_MOST_ANCHORS = 2
_BURST_PERIOD_MS = 200


def findings(macs: list[str]) -> "Iterator[dict[str, object]]":
    """A scan, and then a session of each length with the strongest of these anchors."""
    driver.stop()  # the firmware may have been stopped in the middle of a session
    driver.station().active(True)
    flags = []

    def is_ours(heard: driver.AccessPoint) -> bool:
        flags.append(heard.responder)
        return heard.mac in macs

    began_ms = time.ticks_ms()
    anchors = driver.scan(is_ours, _MOST_ANCHORS)
    yield {
        "scan_ms": time.ticks_diff(time.ticks_ms(), began_ms),
        "networks": len(flags),
        "responders": sum(flags),
        "wifi_heap_bytes": heap.wifi_bytes(),
        "least_wifi_heap_bytes": heap.wifi_bytes(least=True),
    }
    for number, anchor in enumerate(anchors):
        for frames in sorted(SWEEP_S):
            session, began_ms = Session(), time.ticks_ms()
            with driver.Measurement(anchor, session, frames, _BURST_PERIOD_MS) as measurement:
                while not measurement.done():
                    time.sleep_ms(2)
            yield {
                "anchor": number + 1,
                "channel": anchor.channel,
                "anchor_mhz": anchor.bandwidth_mhz,
                "session_mhz": session.bandwidth_mhz,
                "frames": frames,
                "status": measurement.error or STATUSES[session.status],
                "ms": time.ticks_diff(time.ticks_ms(), began_ms),
                "readings": session.rtt_count,
                "dist_est_cm": session.dist_est_cm,
                "least_rtt_ps": min(session.rtt_ps[: session.rtt_count], default=None),
                "rssi_dbm": anchor.rssi_dbm,
            }

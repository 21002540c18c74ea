"""The state that a tag keeps through deep sleep. This module is loaded only to save or restore."""

import time
from binascii import a2b_base64, b2a_base64

from .anchors import Anchor
from .clock import Clock
from .range_filter import new_history

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .anchors import Roster
    from .initiator import Initiator
    from .rtc_memory import Memory
    from .uplink import Uplink


def save(
    memory: "Memory",
    state: tuple[int, ...],
    roster: "Roster",
    filters: bool,
    uplink: "Uplink | None",
) -> None:
    """`state` is the time of waking, the counts of lines and sweeps, and whether it is at the site.

    It empties `roster`, to make room for the text.
    """
    anchors, histories, tail = [], [], uplink.kept if uplink else None
    while roster.anchors:
        anchors.append((anchor := roster.anchors.pop(0)).arguments())
        if filters:
            histories.append(b2a_base64(anchor.history or b"")[:-1].decode())
    while True:
        try:
            return memory.save([state, roster.sweeps_to_scan, anchors, histories], tail)
        except (MemoryError, ValueError):  # the heap, or the RTC's 2 KB, has no room for them all
            if not histories:
                raise
            histories.pop()


def restore(memory: "Memory", initiator: "Initiator", roster: "Roster") -> None:
    state, roster.sweeps_to_scan, anchors, histories = memory.before_sleep
    woke_ms, initiator.console.seq, initiator.sweeps, at_site = state
    initiator.console.clock = Clock(woke_ms + time.ticks_ms())
    roster.anchors = [Anchor(*arguments) for arguments in anchors]
    for anchor, kept in zip(roster.anchors, histories):
        anchor.history = new_history(a2b_base64(kept))
    if at_site:
        initiator.estimator.site_macs = [anchor.mac for anchor in roster.anchors]
    if initiator.console.uplink and memory.tail:
        initiator.console.uplink.restore(memory.tail)
    memory.tail = b""
    anchors.clear()
    histories.clear()

"""What the logs of Wi-Fi cards share: packets of several kinds, an RSSI and a 32-bit clock."""

from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ...errors import UserError
from ..capture import Complexes, Floats

MAX_BYTES = 50_000_000
SUBCARRIER_HZ = 312_500.0
CUT = "cut short or garbled"

# These logs have no checksum, and an RSSI this far out shows a garbled packet.
_MAX_RSSI_SWING_DB = 30


class Packet(NamedTuple):
    kind: Hashable  # packets of one kind measure the same antennas and subcarriers
    csi: Complexes  # antenna, subcarrier
    rssi_dbm: float
    clock_us: int


def csiread() -> Any:
    try:
        import csiread
    except ImportError:
        raise UserError("reading it needs csiread. To get it: pip install '.[csi]'") from None
    return csiread


def stacked(packets: list[Packet], dropped: Counter[str]) -> tuple[Any, Complexes, Floats]:
    """The commonest kind, its packets in √mW, and their times. The rest is added to `dropped`."""
    if not packets:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in (+dropped).items())
        raise UserError(
            f"it has no complete packet that ftmkit can use ({reasons}). Record it again."
        )
    [(kind, count)] = Counter(packet.kind for packet in packets).most_common(1)
    dropped["of another shape or channel than most"] += len(packets) - count
    packets = [packet for packet in packets if packet.kind == kind]
    usual_dbm = sorted(packet.rssi_dbm for packet in packets)[(count - 1) // 2]
    packets = [p for p in packets if abs(p.rssi_dbm - usual_dbm) <= _MAX_RSSI_SWING_DB]
    dropped[f"with an RSSI over {_MAX_RSSI_SWING_DB} dB from the median"] += count - len(packets)

    csi = np.array([packet.csi for packet in packets])
    power = np.vecdot(csi, csi).real.sum(axis=1) / csi.shape[2]
    rssi_mw = 10 ** (np.array([packet.rssi_dbm for packet in packets]) / 10)
    csi *= np.sqrt(rssi_mw / np.where(power, power, 1))[:, None, None]
    clock_us = np.array([packet.clock_us % 2**32 for packet in packets], float)
    return kind, csi, np.unwrap(clock_us, period=2**32) / 1e6

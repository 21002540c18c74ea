"""The features of a session: the one definition, for training and for the chip.

Every intermediate value stays below 2**30, so it fits a machine word in viper and a small integer
in bytecode, and nothing is allocated. The arithmetic is in kernels.py.
"""

from array import array

from . import installed
from .native import const, ptr32
from .session import MAX_FRAMES, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

# A model records this. Raise it with any change to an existing feature or to the built-in estimate.
# A new feature needs no new version.
FEATURE_VERSION = 1

# Only ever append: the out-of-distribution bounds of a model on a board hold these indices.
NAMES = (
    "rtt_raw_ns",
    "dist_est_cm",
    "rssi_cdbm",
    "rssi_range",
    "frame_count",
    "rtt_min_ps",
    "rtt_p10_ps",
    "rtt_p25_ps",
    "rtt_p50_ps",
    "rtt_spread_ps",
    "rtt_edge_ps",
)
RTT_RAW_NS = const(0)
DIST_EST_CM = const(1)
RSSI_CDBM = const(2)
RSSI_RANGE = const(3)
FRAME_COUNT = const(4)
RTT_MIN_PS = const(5)
RTT_P10_PS = const(6)
RTT_P25_PS = const(7)
RTT_P50_PS = const(8)
RTT_SPREAD_PS = const(9)
RTT_EDGE_PS = const(10)
# The statistics of the frames. They are MISSING in a session that has no valid frame.
_OF_FRAMES = const((RTT_MIN_PS, RTT_P10_PS, RTT_P25_PS, RTT_P50_PS, RTT_SPREAD_PS, RTT_EDGE_PS))

MISSING = const(-1_000_000_000)

FULL_TRUST = const(32)  # a model's weight where the features are in distribution

# 2**24 ps is 2.5 km. Anything longer, such as the driver's UINT32_MAX, is no measurement.
RTT_BITS = const(24)
_MAX_RTT_NS = const(16_777)
_MAX_DIST_CM = const(251_500)
_MAX_RSSI_CDBM = const(12_800)


class Features:
    """The feature vector `values`, in the order of NAMES. What a session lacks is MISSING.

    If `native` is asked for, the kernels are machine code where the board can load it.
    """

    def __init__(self, native: bool = True) -> None:
        self.values = array("i", bytes(4 * len(NAMES)))
        self._tree = array("i", bytes(8 * MAX_FRAMES))
        self._losers = array("i", bytes(4 * MAX_FRAMES))
        kernels = machine_code("kernels_native") if native else None
        self.native = kernels is not None
        if kernels is None:
            from . import kernels
        self.kernels: Any = kernels

    def update(self, session: Session) -> ptr32:
        """Fill `values`, and return it."""
        # One variable serves throughout: with more, each call would put its frame on the heap.
        values = self.values
        value = session.rtt_raw_ns
        if value is None or not -_MAX_RTT_NS <= value <= _MAX_RTT_NS:
            value = MISSING
        values[RTT_RAW_NS] = value
        value = session.dist_est_cm
        if value is None or not -_MAX_DIST_CM <= value <= _MAX_DIST_CM:
            value = MISSING
        values[DIST_EST_CM] = value

        if value := session.rssi_count:
            value = self.kernels.mean_rssi_cdbm(value, session.rssi_dbm, session.rtt_ps)
        else:
            value = session.mean_rssi_cdbm
            if value is None or not -_MAX_RSSI_CDBM <= value <= _MAX_RSSI_CDBM:
                value = MISSING
        values[RSSI_CDBM] = value
        values[RSSI_RANGE] = self.kernels.rssi_range(value)

        value = self.kernels.rank(session.rtt_count, 0, session.rtt_ps, self._tree, self._losers)
        if value:
            values[FRAME_COUNT] = value
            self.kernels.summarise(self._tree, values, value)
        else:
            values[FRAME_COUNT] = 0 if session.rtt_count else MISSING
            for value in _OF_FRAMES:
                values[value] = MISSING
        return values


def need_frames(names: "Sequence[str]") -> bool:
    """Whether any of these features comes from the frames."""
    return any(name == NAMES[FRAME_COUNT] or NAMES.index(name) in _OF_FRAMES for name in names)


def machine_code(name: str) -> "Any":
    """None if it is not installed, is for another MicroPython, or finds no executable RAM."""
    try:
        return installed(name)  # on a board the name ends in a checksum
    except (ImportError, ValueError, MemoryError):
        return None

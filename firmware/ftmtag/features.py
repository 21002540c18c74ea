"""The features of a session: the one definition, for training and for the chip.

Every intermediate value stays below 2**30, so it fits a machine word in viper and a small integer
in bytecode, and nothing is allocated.
"""

from array import array

from .native import const, micropython, ptr8, ptr32
from .session import MAX_FRAMES, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

# A model records this. Raise it with any change to a feature or to the built-in estimate.
FEATURE_VERSION = 1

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
FRAME_COUNT = const(4)  # this and all that follow come from the frames
RTT_MIN_PS = const(5)
RTT_P10_PS = const(6)
RTT_P25_PS = const(7)
RTT_P50_PS = const(8)
RTT_SPREAD_PS = const(9)
RTT_EDGE_PS = const(10)

MISSING = const(-1_000_000_000)

# 2**24 ps is 2.5 km. Anything longer, such as the driver's UINT32_MAX, is no measurement.
RTT_BITS = const(24)
_MAX_RTT_NS = const(16_777)
_MAX_DIST_CM = const(251_500)

# Echoes only delay a frame, so one that is 3 m early and far outside the spread is a glitch.
_EARLY_PS = const(20_000)
# So are zeros and a lone frame, if the next frame is twice as long and 1.5 m more.
_STRAY_PS = const(10_000)


class Features:
    """The feature vector `values`, in the order of NAMES. What a session lacks is MISSING."""

    def __init__(self) -> None:
        self.values = array("i", bytes(4 * len(NAMES)))
        self._sorted_ps = array("i", bytes(4 * MAX_FRAMES))

    def update(self, session: Session) -> None:
        values = self.values
        values[RTT_RAW_NS] = _bounded(session.rtt_raw_ns, _MAX_RTT_NS)
        values[DIST_EST_CM] = _bounded(session.dist_est_cm, _MAX_DIST_CM)

        rssi_cdbm = _bounded(session.mean_rssi_cdbm, 12_800)
        if session.rssi_count:
            rssi_cdbm = mean_rssi_cdbm(session.rssi_dbm, session.rtt_ps, session.rssi_count)
        values[RSSI_CDBM] = rssi_cdbm
        values[RSSI_RANGE] = MISSING if rssi_cdbm == MISSING else _rssi_range(rssi_cdbm)

        count = _sort_valid(session.rtt_ps, session.rtt_count, self._sorted_ps)
        values[FRAME_COUNT] = count if session.rtt_count else MISSING
        if count:
            _summarise(self._sorted_ps, count, values)
        else:
            for index in range(RTT_MIN_PS, RTT_EDGE_PS + 1):
                values[index] = MISSING


def need_frames(names: "Sequence[str]") -> bool:
    """Whether any of these features comes from the frames."""
    return any(NAMES.index(name) >= FRAME_COUNT for name in names)


def _bounded(value: int | None, limit: int) -> int:
    return MISSING if value is None or not -limit <= value <= limit else value


def _rssi_range(rssi_cdbm: int) -> int:
    """100 * 10**(-RSSI / 40 dB) within 1%: a distance, were the path-loss exponent 4."""
    octaves_q8 = max(0, -rssi_cdbm) * 871 >> 12
    fraction_q8 = octaves_q8 & 255
    power_q16 = 65_536 + fraction_q8 * (168 + (88 * fraction_q8 >> 8))  # a parabola for 2**x
    return ((100 * power_q16 >> 10) << (octaves_q8 >> 8)) >> 6


@micropython.viper
def mean_rssi_cdbm(rssi_dbm: ptr8, rtt_ps: ptr32, count: int) -> int:
    """The mean over the valid frames, rounded to hundredths of a dBm."""
    total = 0
    valid = 0
    for i in range(count):
        if rtt_ps[i] >> RTT_BITS == 0:
            total += (rssi_dbm[i] + 128) & 255  # viper reads bytes unsigned
            valid += 1
    if valid == 0:
        return int(MISSING)
    return (100 * total + (valid >> 1)) // valid - 12_800


@micropython.viper
def _sort_valid(rtt_ps: ptr32, count: int, out: ptr32) -> int:
    """Shell-sort the valid frames into `out`, and return their number."""
    valid = 0
    for i in range(count):
        # A shift, not a comparison: ptr32 is signed on the chips and unsigned on x64.
        if rtt_ps[i] >> RTT_BITS == 0:
            out[valid] = rtt_ps[i]
            valid += 1
    gap = 13
    while gap > 0:
        for i in range(gap, valid):
            value = out[i]
            j = i
            while j >= gap and out[j - gap] > value:
                out[j] = out[j - gap]
                j -= gap
            out[j] = value
        gap //= 3
    return valid


def _summarise(sorted_ps: ptr32, count: int, values: ptr32) -> None:
    last = count - 1
    p25_ps = sorted_ps[last >> 2]
    spread_ps = sorted_ps[3 * last >> 2] - p25_ps
    first = _glitches(sorted_ps, last >> 2, spread_ps)
    values[RTT_MIN_PS] = sorted_ps[first]
    values[RTT_P10_PS] = sorted_ps[max(first, last // 10)]
    values[RTT_P25_PS] = p25_ps
    values[RTT_P50_PS] = sorted_ps[last >> 1]
    values[RTT_SPREAD_PS] = spread_ps
    values[RTT_EDGE_PS] = _edge_ps(sorted_ps[first], sorted_ps[last >> 1], count)


def _glitches(sorted_ps: ptr32, quartile: int, spread_ps: int) -> int:
    """How many of the earliest frames are no measurement. All lie before the index `quartile`."""
    count = 0
    while count < quartile and (count == 0 or sorted_ps[count] == 0):
        count += 1
    if count and sorted_ps[count] <= 2 * sorted_ps[count - 1] + _STRAY_PS:
        count = 0
    while sorted_ps[count] < sorted_ps[quartile] - 2 * spread_ps - _EARLY_PS:
        count += 1
    return count


def _edge_ps(min_ps: int, median_ps: int, count: int) -> int:
    """Where the smallest of 64 frames would lie, given the smallest of `count`.

    Each doubling of the count lowers the minimum by about a quarter of its gap to the median.
    A few scattered frames would so lead to 0, which they do not show, hence no more than half.
    """
    doublings_q4 = 16
    while count <= 32:
        count <<= 1
        doublings_q4 += 16
    doublings_q4 -= (count - 32) >> 1  # the last doubling, in part
    return max(min_ps >> 1, min_ps - (((median_ps - min_ps) >> 2) * doublings_q4 >> 4))

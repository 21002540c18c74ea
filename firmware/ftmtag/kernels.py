"""The loops of an estimate. A board has this file as machine code and as bytecode.

Viper is quick only while it looks up no global and calls nothing. It keeps a function's first two
variables in registers, so those are the busiest, even where the caller has only a 0 for them.
"""

from . import features as f
from .native import const, micropython, ptr8, ptr32

_25_BITS = const(0x1FF_FFFF)
_30_BITS = const(0x3FFF_FFFF)
_LAST_KEY = const(_30_BITS)

# Multipath only delays a frame, so one that is 3 m early and far outside the spread is an outlier.
_EARLY_PS = const(20_000)
# So are zeros and a lone frame, if the next frame is twice as long and 1.5 m more.
_STRAY_PS = const(10_000)

# The filter's window has 64 ticks, in 8 slots. A history starts with the shortest reading of each
# slot, the newest slot first: 8 * (mm + 1), plus the ticks from it to its slot's end. 0 is empty.
_SLOTS = const(8)
_TICK = const(8)  # of the last reading
# An outlier is below so many mm. The low five bits hold for how many more slots one is accepted.
_OUTLIER_BELOW_MM = const(9)
_ACCEPT_NEXT = const(31)  # in those bits after a first reading, which may itself be long
_EXCESS_MM = const(10)  # of recent readings over the shortest, as a running mean
_RISES = const(11)  # in a row, of readings that came over a slot apart
_OUTLIER_MM = const(2000)
_MOST_SCATTER_MM = const(4000)
_NOISE_MM = const(750)
_LEAST_RISE_MM = const(1750)


@micropython.viper
def mean_rssi_cdbm(count: int, rssi_dbm: ptr8, rtt_ps: ptr32) -> int:
    """The mean over the valid frames, rounded to hundredths of a dBm."""
    total = 0
    valid = count
    while count:
        count -= 1
        # A shift, not a comparison: ptr32 is signed on the chips and unsigned on x64.
        if not rtt_ps[count] >> f.RTT_BITS:
            total = ((rssi_dbm[count] + 128) & 255) + total  # viper reads bytes unsigned
        else:
            valid -= 1
    if not valid:
        return f.MISSING
    return (100 * total + (valid >> 1)) // valid - 12_800


@micropython.viper
def rssi_range(rssi_cdbm: int) -> int:
    """100 * 10**(-RSSI / 40 dB) within 1%: a distance, were the path-loss exponent 4."""
    if rssi_cdbm == f.MISSING:
        return f.MISSING
    octaves_q8 = rssi_cdbm * -871 >> 12 if rssi_cdbm < 0 else 0
    fraction_q8 = octaves_q8 & 255
    power_q16 = 65_536 + fraction_q8 * (168 + (88 * fraction_q8 >> 8))  # a parabola for 2**x
    return ((100 * power_q16 >> 10) << (octaves_q8 >> 8)) >> 6


@micropython.viper
def rank(node: int, key: int, rtt_ps: ptr32, tree: ptr32, losers: ptr32) -> int:
    """Count the valid ones of `node` frames, and sort the lower three quarters to `tree`'s start.

    It is a tournament sort. Each winner leaves, and only its own matches are played again, so
    no order of 64 frames takes more than 64 + 48 * 5 comparisons.
    """
    # The leaves are the frames. A key is a frame's RTT, with its index in the low six bits.
    leaves = valid = node
    while node:
        node -= 1
        key = rtt_ps[node]
        if not key >> f.RTT_BITS:
            key = key << 6 | node
        else:
            key = _LAST_KEY
            valid -= 1
        tree[node + leaves] = key

    # The winners of the nodes 2n and 2n + 1 meet at node n.
    node = leaves
    tree[0] = _LAST_KEY  # so that the loop can end at 0, which is the quickest test
    while node:
        node -= 1
        other = tree[2 * node + 1]
        key = tree[2 * node]
        if key > other:
            losers[node] = key
            key = other
        else:
            losers[node] = other
        tree[node] = key

    place = 0
    places = (3 * valid + 1) >> 2
    while place != places:
        node = ((key & 63) + leaves) >> 1
        key >>= 6
        tree[place] = key
        place += 1
        key = losers[node]  # the winner's first opponent goes through unopposed
        losers[node] = _LAST_KEY
        while node := node >> 1:
            other = losers[node]
            if key > other:
                losers[node] = key
                key = other
    return valid


@micropython.viper
def summarise(sorted_ps: ptr32, values: ptr32, count: int) -> int:
    """Put the statistics of one frame or more among the features. Return how many are outliers."""
    last = count - 1
    quartile = last >> 2
    p25_ps = sorted_ps[quartile]
    median_ps = sorted_ps[last >> 1]
    spread_ps = sorted_ps[3 * last >> 2] - p25_ps

    # The frames before `first` are outliers. All lie before the quartile.
    first = 0
    if quartile:
        first = 1
        while first < quartile and not sorted_ps[first]:
            first += 1
        if sorted_ps[first] <= 2 * sorted_ps[first - 1] + _STRAY_PS:
            first = 0
    earliest_ps = p25_ps - 2 * spread_ps - _EARLY_PS
    while sorted_ps[first] < earliest_ps:
        first += 1
    min_ps = sorted_ps[first]
    decile = last // 10

    # The edge is where the smallest of 64 frames would lie. Each doubling of the count lowers the
    # minimum by about a quarter of its gap to the median.
    doublings_q4 = 16
    while count <= 32:
        count <<= 1
        doublings_q4 += 16
    doublings_q4 -= (count - 32) >> 1  # the last doubling, in part
    edge_ps = min_ps - (((median_ps - min_ps) >> 2) * doublings_q4 >> 4)
    if edge_ps < min_ps >> 1:  # a few scattered frames would lead to 0, which they do not show
        edge_ps = min_ps >> 1

    values[f.RTT_MIN_PS] = min_ps
    values[f.RTT_P10_PS] = sorted_ps[decile] if decile > first else min_ps
    values[f.RTT_P25_PS] = p25_ps
    values[f.RTT_P50_PS] = median_ps
    values[f.RTT_SPREAD_PS] = spread_ps
    values[f.RTT_EDGE_PS] = edge_ps
    return first


@micropython.viper
def gather(values: ptr32, indices: ptr8, inputs: ptr32) -> bool:
    """Copy a model's inputs from the features. False if one is MISSING."""
    count = indices[0]  # the indices come after their number
    while count:
        value = values[indices[count]]
        if value & _30_BITS == f.MISSING & _30_BITS:  # less the sign, which x64 loses
            return False
        count -= 1
        inputs[count] = value
    return True


@micropython.viper
def trust(bounds: ptr32, values: ptr32, steps: int) -> int:
    """The model's weight, from 0 to FULL_TRUST, at a distance of `steps` times 256 mm.

    `bounds` are the out-of-distribution bounds: a count of numbers, and then a low and a high line
    for each feature. A line is the feature's index, a padding, an intercept and a slope per step.
    The weight rises from a low line to twice that, and falls from a high line to twice that.
    """
    at = bounds[0]
    least = f.FULL_TRUST
    while at:
        at -= 4
        value = (values[bounds[at + 1]] + bounds[at + 2] & _25_BITS) << 5
        value = value // (bounds[at + 4] * steps + bounds[at + 3]) - f.FULL_TRUST
        if at & 4:
            value = f.FULL_TRUST - value
        if value < least:
            least = value
    return least if least > 0 else 0


@micropython.viper
def smooth(slot: int, history: ptr32, result: ptr32, own_mm: int, low_mm: int, high_mm: int) -> int:
    """Enter an estimate in `history`, and put the filtered one and its interval in `result`.

    `slot` is at first the time in ms, and `result[3]` a tick's length. It returns the slots in use.
    """
    slot //= result[3]
    passed = (slot >> 3) - (history[_TICK] >> 3)
    if slot < history[_TICK]:
        passed = _SLOTS
    history[_TICK] = slot
    now = 7 - (slot & 7)
    rises = history[_RISES] + 1 if passed > 1 else 0

    # Age the slots, and find the shortest.
    shortest = _30_BITS
    age = 0
    slot = _SLOTS
    while slot:
        slot -= 1
        value = 0
        if slot >= passed:
            value = history[slot - passed]
        history[slot] = value
        if value and value <= shortest:
            shortest = value
            age = slot

    # A reading far below a settled history is left out, unless the window has had another.
    slot = history[_OUTLIER_BELOW_MM]
    accepted = (slot & 31) - passed
    value = (own_mm + 1) << 3 | now
    if shortest == _30_BITS:
        accepted = _ACCEPT_NEXT
        history[_EXCESS_MM] = 0
    elif own_mm | 31 < slot:
        if accepted <= 0:
            value = _30_BITS
        accepted = _SLOTS
    elif accepted < 0 or accepted > _SLOTS:
        accepted = 0
    if value < (history[0] or _30_BITS):
        history[0] = value
    if value <= shortest:
        shortest = value
        age = 0
    age = age << 3 | shortest & 7  # in ticks from here on
    shortest >>= 3

    # Unless the interval leans far to the short side, a small excess is noise, and is averaged.
    excess = own_mm + 1 - shortest
    high_mm -= own_mm
    own_mm -= low_mm  # now these two are how far the interval reaches above and below
    value = (3 * high_mm - own_mm) >> 2
    if excess > value:
        excess = value
    if excess < 0:
        excess = 0
    # The rise a tick of the steepest line from a little under the shortest, with none below it.
    rise = 3 * result[3]
    count = later = scatter = 0
    slot = 8 * _SLOTS
    while slot:
        slot -= 8
        if value := history[slot >> 3]:
            passed = age - slot - (value & 7)
            value = (value >> 3) - shortest
            count += 1
            scatter += value if value < _MOST_SCATTER_MM else _MOST_SCATTER_MM
            if passed > 0:
                later += 1
                value += _NOISE_MM
                if value < rise * passed:
                    rise = value // passed
    shortest -= 1
    slot = shortest - _OUTLIER_MM - scatter // count
    history[_OUTLIER_BELOW_MM] = (slot >> 5 << 5 if slot > 0 else 0) | accepted
    history[_EXCESS_MM] = excess = (history[_EXCESS_MM] * count + excess) // (count + 1)

    # A rise counts doubly where it is over 0.25 m/s, once three slots or readings have shown it.
    age -= now
    rise = rise * age - _NOISE_MM if later else 0
    slot = 2 * (rise - (result[3] >> 2) * age)
    if 3 * low_mm <= own_mm:  # with no calibration, readings are long enough to allow some lag
        slot -= 2 * _LEAST_RISE_MM
    history[_RISES] = rises = rises if slot > 0 else 0
    if later < 3 and rises < 3:
        slot = 0
    if slot > rise:
        slot = rise
    if slot < excess:
        slot = excess
    result[0] = shortest + slot
    result[2] = shortest + high_mm + (rise if rise > slot else slot)
    slot += shortest - (high_mm if high_mm < own_mm else own_mm)
    if slot > low_mm:
        slot = low_mm
    result[1] = slot if slot > 0 else 0
    return count

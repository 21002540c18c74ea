"""The steps of the tracker's extended Kalman filter. A board has them as machine code and bytecode.

All values stay below 2**30, so viper, bytecode and CPython agree, and nothing is allocated. A
variance enters a product in units of 1024 mm², and a fraction in 1024ths. docs/methods.md has the
model.
"""

from . import kalman_layout as k
from .native import const, micropython, ptr32

# Most of these were tuned on real walks and in simulations.
_MOST_SPEED = const(30_000)
_MOST_SPEED_VARIANCE = const(16_384)
_MANOEUVRE = const(48)  # sixteenths of the squared speed, by which the velocity may change more
_OFFSET_VARIANCE = const(1_600_000)
_OFFSET_DRIFT = const(25)  # sixteenths of a mm² each ms
_MOST_ERROR = const(23_000)
_TEMPER = const(121)  # sixteenths. Successive errors are correlated, so each counts for less
_DOUBT = const(27)  # sixteenths of the variance that a doubtful range adds in theory
_MOST_DOUBT = const(600)  # 1024ths of what a good range would take away
_TAIL = const(24)  # the further loss of an outlier that reads 16 m long
_MOST_TRUST = const(1000)  # so that rounding cannot make a variance negative
_FIX_OFFSET_VARIANCE = const(630_000)
_FIX_OFFSET_KEPT = const(1)  # sixteenths, from one pass to the next
_LOOSEN = const(3)  # the factor by which the covariance grows between them
# Walls make a range read long, and the more often the farther the anchor is.
_ODDS = const(392)
_OPEN = const(43)  # the odds for each square of the range with no walls
_WALLS = const(63)
_LONG = const(2009)  # an error that speaks of walls
_FARTHEST = const(20_000)
_SHORT_SHARE = const(18)  # 1024ths of those odds
# The filter ignores errors that last, so its covariance is widened, and more if ranges fit badly.
_WIDENING = const(4)
_WIDENING_PER_LOSS = const(63)
_LEAST_VARIANCE = const(44)


@micropython.viper
def predict(state: ptr32, elapsed_ms: int) -> object:
    """The velocity decays towards 0 and changes at random, and the position drifts.

    `elapsed_ms` is LONGEST_STEP_MS at most.
    """
    i = 0
    state[k.SIZE] = k.MOVING
    kept = (state[k.COURSE_MS] << 10) // (state[k.COURSE_MS] + elapsed_ms)
    lost = 1024 - kept
    step = (elapsed_ms * kept + 500) // 1000
    while i < 12:  # the rows of x and y, and of their velocities
        value = (state[i + k.P + 6 * k.VX] + 512) >> 10
        state[i + k.P + 6 * k.X] += value * step
        state[i + k.P + 6 * k.VX] -= value * lost
        i += 1
    i = k.P + k.X
    while i < k.P_END:  # and their columns
        value = (state[i + 3] + 512) >> 10
        state[i] += value * step
        state[i + 3] -= value * lost
        i += 1 if i & 1 else 5
    variance = state[k.SPEED]
    i = k.VX
    while i < k.MOVING:
        value = state[i]
        if value > _MOST_SPEED or value < -_MOST_SPEED:
            value = 0
        state[i - 3] += (value * step + 512) >> 10
        state[i] = (value * kept + 512) >> 10
        variance += (value * value >> 10) * _MANOEUVRE >> 4
        i += 1
    if variance > _MOST_SPEED_VARIANCE:
        variance = _MOST_SPEED_VARIANCE
    variance *= 1024 - (kept * kept >> 10)
    state[k.P_VX] += variance
    state[k.P_VY] += variance
    variance = (((variance >> 10) * step >> 10) + state[k.DRIFT]) * elapsed_ms
    state[k.P_XX] += variance
    state[k.P_YY] += variance
    if state[k.P_ZZ] < state[k.TOP_VARIANCE]:
        state[k.P_ZZ] += state[k.CLIMB] * elapsed_ms
    if state[k.P] < _OFFSET_VARIANCE:
        state[k.P] += elapsed_ms * _OFFSET_DRIFT >> 4
    while state[k.P_XX] > k.MOST_VARIANCE or state[k.P_YY] > k.MOST_VARIANCE:
        i = k.P
        while i < k.P_END:
            state[i] >>= 1
            i += 1
    return None  # viper has no annotation for it


@micropython.viper
def update(state: ptr32, anchor: ptr32) -> int:
    """Take in the anchor's range, as far as it is believable. Returns its loss.

    The loss is how much less likely it is than a perfect fit, in sixteenths of a bit.
    The range is judged as if it missed by COARSE bits less.
    """
    x, y, z = state[k.X] - anchor[k.X], state[k.Y] - anchor[k.Y], state[k.Z] - anchor[k.Z]
    distance = (x if x > 0 else 0 - x) + (y if y > 0 else 0 - y) + (z if z > 0 else 0 - z)
    shift = 0
    coarse = state[k.COARSE]
    while distance > 32_000:
        x, y, z = x >> 1, y >> 1, z >> 1
        distance >>= 1
        shift += 1
    value = x * x + y * y + z * z
    distance = distance + 1 - (distance >> 2)  # within a third, and then by Newton's method
    distance = (distance + value // distance + 1) >> 1
    distance = (distance + value // distance + 1) >> 1
    x, y, z = (x << 10) // distance, (y << 10) // distance, (z << 10) // distance
    error = (anchor[k.RANGE] - (distance << shift) - state[k.OFFSET]) >> coarse
    if error > _MOST_ERROR:
        error = _MOST_ERROR
    if error < -_MOST_ERROR:
        error = -_MOST_ERROR

    i = 0
    row = k.P
    size = state[k.SIZE]
    while i < size:
        value = state[row] + ((state[row + k.X] + 512) >> 10) * x
        value += ((state[row + k.Y] + 512) >> 10) * y + ((state[row + k.Z] + 512) >> 10) * z
        state[k.PH + i] = (value + 512) >> 10
        i += 1
        row += 6
    spread = (state[k.PH] << 10) + state[k.PH + k.X] * x + state[k.PH + k.Y] * y
    spread += state[k.PH + k.Z] * z
    if spread < 0:
        spread = 0
    noise = anchor[k.NOISE] * anchor[k.NOISE] >> 4
    value = error * error // ((spread >> 4) + noise)
    spread = (spread + noise * _TEMPER) >> 10

    # The chance that it is no outlier, from a Student density that peaks at 2**18.
    value = value + 128 if value < 30_000 else 30_000
    value = value * value >> 7
    value = ((1 << 25) // value << 7) // value
    odds = anchor[k.RANGE] >> 7 if anchor[k.RANGE] < _FARTHEST else _FARTHEST >> 7
    walls = state[k.WALLS]
    odds = _ODDS + (odds * odds * (_OPEN + (walls * walls * _WALLS >> 14)) >> 4)
    if error < 0:
        odds = (odds * _SHORT_SHARE >> 10) + 1
    if size == k.MOVING:
        state[k.WALLS] = walls - (walls >> 6) + (16 if error > _LONG else 0)
    weight = (value << 10) // (value + odds)
    value = ((1 << 18) + odds << 4) // (value + odds)
    loss = (((1024 - weight) * error >> 10) * _TAIL >> 14 if error > 0 else 0) - 16
    while value > 31:
        value >>= 1
        loss += 16
    loss += value
    state[k.USUAL_LOSS] += loss - (state[k.USUAL_LOSS] >> 5)
    # A range that may or may not be right leaves the filter less sure than before.
    value = error * error // spread
    value = (weight * (1024 - weight) >> 10) * (value if value < 100_000 else 100_000) >> 10
    trust = weight - (value * _DOUBT >> 4)
    if trust > _MOST_TRUST:
        trust = _MOST_TRUST
    value = spread + (state[k.P_XX] + state[k.P_YY] + state[k.P_VX] + state[k.P_VY] >> 10)
    value = -_MOST_DOUBT if value < k.MOST_VARIANCE >> 10 else 0
    if trust < value:
        trust = value

    weight = (weight * error + 512) >> 10
    i = 0
    while i < size:
        gain = (state[k.PH + i] << 10) // spread
        state[i] += (gain * weight + 512) >> 10 << coarse
        gain = (gain * trust + 512) >> 10
        j = i
        row = column = k.P + 7 * i
        while j < size:
            state[row] = state[column] = state[row] - gain * state[k.PH + j]
            j += 1
            row += 1
            column += 6
        i += 1
    if state[k.Z] > state[k.TOP]:
        state[k.Z] = state[k.TOP]
    if state[k.Z] < 0:
        state[k.Z] = 0
    return loss


@micropython.viper
def refit(state: ptr32, same: object, anchors: object, count: int) -> object:
    """One pass of a fix over its ranges, which forgets most of the last.

    `same` is the state again, as viper cannot hand on a pointer.
    """
    i = _LOOSEN if state[k.P_XX] + state[k.P_YY] < state[k.LOOSEST] else 1
    xx, xy, yy = state[k.P_XX] * i, state[k.P_XY] * i, state[k.P_YY] * i
    i = k.VX
    while i < k.P_END:
        state[i] = 0
        i += 1
    state[k.SIZE] = k.VX if state[k.TOP] else k.Z
    state[k.P_XX], state[k.P_YY] = xx, yy
    state[k.P_XY] = state[k.P_YX] = xy
    state[k.P_ZZ], state[k.P] = state[k.TOP_VARIANCE], _FIX_OFFSET_VARIANCE
    state[k.OFFSET] = state[k.OFFSET] * _FIX_OFFSET_KEPT >> 4
    state[k.P_VX] = state[k.P_VY] = state[k.SPEED] << 10
    state[k.COST] = 0
    while count:
        count -= 1
        state[k.COST] += int(update(same, anchors[count]))  # type: ignore[arg-type, index]
    return None


@micropython.viper
def report(state: ptr32, position: ptr32, more: int) -> object:
    """Fill in the position, with `more` cm² of variance."""
    i = k.X
    while i < k.MOVING:
        position[i] = state[i]
        i += 1
    i = _WIDENING + (state[k.USUAL_LOSS] * _WIDENING_PER_LOSS >> 10)  # and from mm² to cm²
    more += _LEAST_VARIANCE
    position[k.VAR_X] = ((state[k.P_XX] >> 7) * i >> 4) + more
    position[k.VAR_Y] = ((state[k.P_YY] >> 7) * i >> 4) + more
    position[k.COV_XY] = (state[k.P_XY] >> 7) * i >> 4
    position[k.RADIUS] = int(root(position[k.VAR_X] + position[k.VAR_Y])) * k.RADIUS_PER_ROOT
    return None


@micropython.viper
def root(square: int) -> int:
    """At least 1, and less than 1 from the square root."""
    guess = 16_384
    while guess * guess >> 2 > square:
        guess >>= 1
    for _ in range(3):
        guess = (guess + square // guess + 1) >> 1
    return guess

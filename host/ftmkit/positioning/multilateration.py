"""A position from ranges to anchors in known places. docs/methods.md has the method.

Nothing here branches on a measurement. So the same code takes floats, or arrays that hold one
value for each of many scans.
"""

from collections.abc import Sequence
from typing import Any

Number = Any  # a float, or an array of them
Range = Sequence[Number]  # the anchor's x, y and z, the range, and its standard deviation
Heights = Sequence[float]  # the lowest and the highest that the tag can be

MOST_RANGES = 16  # the shortest are used
LEVEL_M = 0.5  # anchors whose heights differ by less say little of the tag's

# The ranges are fitted twice: as from an open room, and as from behind walls. Each has the standard
# deviations by which a range may read long, the offset in metres that all may share, and a cost.
_ENVIRONMENTS = ((2.5, 0.8, 0), (0.5, 0.3, 9))
_SHORT = 5  # standard deviations. Multipath never shortens a range, so a short one is trusted more
_STEPS = 6
_THERE_M = 1e-5  # from the floor or the ceiling, so that rounding does not decide
_TIE = 2  # a fit whose cost is this much above the best has no part in the position


def solve(ranges: Sequence[Range], heights: Heights) -> tuple[Number, ...]:
    """x, y, z, the radius of the 90% confidence circle, and whether it is ambiguous."""
    x, y, across_x, across_y, reach = _initial_guess(ranges)
    fits = []
    for side in (reach, -reach):
        for z in _first_heights(heights):
            unknowns = [x + side * across_x, y + side * across_y, z, 0]
            for environment, widening in zip(
                _ENVIRONMENTS, (12 + reach * reach / 2, 4), strict=True
            ):
                unknowns, cost, variance = _fit(ranges, heights, unknowns, environment, widening)
                fits.append((cost, variance, unknowns))
    least = fits[0][0]
    for fit in fits:
        least = least - _positive(least - fit[0])
    shares = _shares([_positive(_TIE + least - fit[0]) for fit in fits])
    x, y, z = [sum([s * fit[2][i] for s, fit in zip(shares, fits, strict=True)]) for i in range(3)]
    within = between = 0
    for share, (_, variance, at) in zip(
        _shares([0.7 ** (f[0] - least) for f in fits]), fits, strict=True
    ):
        within = within + share * variance
        between = between + share * ((at[0] - x) ** 2 + (at[1] - y) ** 2)
    ambiguous = in_line(ranges) | ((between > within) & (between > 2))
    return x, y, z, 1.52 * (within + between) ** 0.5, ambiguous


def in_line(anchors: Sequence[Range]) -> Number:
    """Whether, seen from above, they are too near one line to tell its two sides apart."""
    _, _, _, _, along, across = axes(anchors, [1 / len(anchors)] * len(anchors))
    return across < 0.04 + along / 100


def axes(points: Sequence[Range], shares: Sequence[Number]) -> tuple[Number, ...]:
    """The points' centre, the direction across their line, and their variances along and across."""
    x, y = [sum([s * point[i] for s, point in zip(shares, points, strict=True)]) for i in range(2)]
    xx = xy = yy = 0
    for share, point in zip(shares, points, strict=True):
        dx, dy = point[0] - x, point[1] - y
        xx, xy, yy = xx + share * dx * dx, xy + share * dx * dy, yy + share * dy * dy
    half = (xx - yy) / 2
    gap = (half * half + xy * xy) ** 0.5
    cosine = (half + 1e-6) / (gap + 1e-6)  # of twice the line's angle
    across_x = (_positive(1 - cosine) / 2) ** 0.5 * (1 - 2 * (xy > 0))
    across_y = (_positive(1 + cosine) / 2) ** 0.5
    return x, y, across_x, across_y, (xx + yy) / 2 + gap, (xx + yy) / 2 - gap


def _initial_guess(ranges: Sequence[Range]) -> tuple[Number, ...]:
    """The nearest anchors' centre, the way across their line, and how far out the tag may be."""
    shares = _shares([1 / ((_positive(each[3]) + 1) * each[4]) ** 2 for each in ranges])
    reach = 0.5 + 0.7 * sum(
        [share * _positive(each[3]) for share, each in zip(shares, ranges, strict=True)]
    )
    return (*axes(ranges, shares)[:4], reach)


def _first_heights(heights: Heights) -> Sequence[float]:
    low, high = heights
    if high - low > 3:
        return low + 1, high - 1
    return ((low + high) / 2,)


def _fit(
    ranges: Sequence[Range],
    heights: Heights,
    at: list[Number],
    environment: Any,
    widening: Number,
) -> tuple[list[Number], Number, Number]:
    """Reweighted Gauss-Newton steps on x, y, z and the offset; their cost; the variance of x, y."""
    long, offset_m, cost = environment
    low, high = heights
    for step in range(_STEPS + 1):
        # The first steps down-weight no outliers, as they are far from the answer.
        wider = 1 + widening * 0.3**step * (step < _STEPS)
        rows, loss = _equations(ranges, at, wider * long * long, wider * _SHORT * _SHORT)
        rows[3][3] += 1 / (offset_m * offset_m)
        rows[3][4] -= at[3] / (offset_m * offset_m)
        damping = (rows[0][0] + rows[1][1]) * 0.05 * 0.5**step + 1e-4
        if step == _STEPS:
            break
        # At the floor or the ceiling a height that wants to go further is held.
        held = (at[2] < low + _THERE_M) & (rows[2][4] <= 0)
        held = held | (at[2] > high - _THERE_M) & (rows[2][4] >= 0)
        moves = _solved(rows, (damping, damping, damping + 1e6 * (held | (low == high)), 0))
        at = [at[0] + moves[0], at[1] + moves[1], at[2] + moves[2], at[3] + moves[3]]
        at[2] = high - _positive(high - low - _positive(at[2] - low))
    # Along a circle round one anchor, the position is known no better than to its radius.
    loose = 1 / (1 + ((at[0] - ranges[0][0]) ** 2 + (at[1] - ranges[0][1]) ** 2))
    _solved(rows, (loose, loose, 12 / ((high - low) ** 2 + 1e-6), 0))
    variance = (1 + (rows[0][1] / rows[1][1]) ** 2) / rows[0][0] + 1 / rows[1][1]
    cost = cost + loss + (at[3] / offset_m) ** 2
    # Ranges that disagree by more than their intervals allow get a larger variance.
    return at, cost, variance * (1 + _positive(cost / max(len(ranges) - 2, 1) - 1))


def _equations(
    ranges: Sequence[Range], at: list[Number], long: float, short: float
) -> tuple[list[list[Number]], Number]:
    """The upper half of the normal equations, with their right side, and the loss."""
    # Spelled out, and with no squaring by `**`: loops and powers would cost most of the time.
    at_x, at_y, at_z, offset_m = at
    xx = xy = xz = xo = xe = yy = yz = yo = ye = zz = zo = ze = oo = oe = loss = 0.0
    for x, y, z, range_m, deviation_m in ranges:
        x, y, z = at_x - x, at_y - y, at_z - z
        distance_m = (x * x + y * y + z * z + 1e-6) ** 0.5
        error_m = range_m - distance_m - offset_m
        variance = deviation_m * deviation_m
        square = error_m * error_m / variance
        over = square / (short + (long - short) * (error_m > 0))
        inflation = 1 + over * over
        root = inflation**0.5
        loss = loss + square / root
        weight = 1 / (inflation * root * variance)
        x, y, z = x / distance_m, y / distance_m, z / distance_m
        oo, oe = oo + weight, oe + weight * error_m
        w = weight * x
        xx, xy, xz = xx + w * x, xy + w * y, xz + w * z
        xo, xe = xo + w, xe + w * error_m
        w = weight * y
        yy, yz = yy + w * y, yz + w * z
        yo, ye = yo + w, ye + w * error_m
        w = weight * z
        zz, zo, ze = zz + w * z, zo + w, ze + w * error_m
    return [
        [xx, xy, xz, xo, xe],
        [0, yy, yz, yo, ye],
        [0, 0, zz, zo, ze],
        [0, 0, 0, oo, oe],
    ], loss


def _solved(rows: list[list[Number]], diagonal: Sequence[Number]) -> list[Number]:
    """Add `diagonal`, and eliminate the last unknown first. `rows` is left with the pivots."""
    for i in range(4):
        rows[i][i] = rows[i][i] + diagonal[i]
    for k in (3, 2, 1):
        for i in range(k):
            factor = rows[i][k] / rows[k][k]
            rows[i][4] = rows[i][4] - factor * rows[k][4]
            for j in range(i, k):
                rows[i][j] = rows[i][j] - factor * rows[j][k]
    moves: list[Number] = []
    for k in range(4):
        rest = rows[k][4]
        for i in range(k):
            rest = rest - rows[i][k] * moves[i]
        moves.append(rest / rows[k][k])
    return moves


def _shares(weights: list[Number]) -> list[Number]:
    total = sum(weights)
    return [weight / total for weight in weights]


def _positive(value: Number) -> Number:
    return (value + abs(value)) / 2

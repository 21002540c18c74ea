"""A position from one range at a time, in integers. The tag and the host both run this.

Lengths are in mm, and times in ms that wrap at TIME_MASK. Once it is made, a tracker allocates
nothing. Its methods have few variables each, or their frames would be on the heap, which costs
more than the filter. docs/methods.md has the method.
"""

from . import kalman_layout as k
from .constellation import MOST_ANCHORS, Constellation, since, words
from .locator import AMBIGUOUS, AMBIGUOUS_HEIGHT, NO_ANCHORS
from .native import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Sequence
    from typing import Any

# The velocity's variance at rest in 1024 mm²/s², the time for which a tag keeps its course, and
# the drift of x and y in mm²/ms. Then the noise in mm that a range gains in a second, which is
# about a third of the speed, and the pause after which the tag needs a new fix.
MOTIONS = {
    "still": (4, 4000, 1, 40, 120_000),
    "walking": (148, 3350, 13, 200, 8000),
    "driving": (2000, 3000, 13, 1000, 4000),
}
_STOREY = const(4500)  # a span of heights above this has stairs
_CLIMB = const(85)  # the drift of z there, and elsewhere
_LEVEL_CLIMB = const(2)
_LEAST_STEP_MS = const(16)
_LEAST_SIGMA = const(191)
_SIGMA_SHARE = const(5)  # 64ths of a range's own standard deviation
_MOST_NOISE = const(6000)
_FIRST_WALLS = const(41)

# A CUSUM test of the ranges' losses tells when the tag may be elsewhere.
_USUAL_LOSS = const(10)  # and 1 for each anchor, as a search among many costs more
_MOST_MISFIT = const(70)
# A fix there must beat the cost of the track's place by this, and by sixteenths of its own.
_BETTER = const(40)
_BETTER_SHARE = const(43)
_HALVING = const(24)  # a cost that halves a fix's chance
_FIRST_LOSS = const(1886)  # USUAL_LOSS, before any range
_FEW = const(4)  # anchors, which leave little room for outliers and so need fewer passes
_FEW_PASSES = const(4)
_PASSES = const(7)
_REACH = const(10)  # sixteenths of the shortest range, at which a fix starts from that anchor
_COARSE = const(7498)
_FARTHEST_DOUBT_CM = const(12_000)


class Tracker:
    """`kalman` is that module, in either form. The tag's z lies between 0 and `span`.

    `places` has each anchor's x, y and z in turn, and an anchor's number is its place there.
    """

    def __init__(
        self, kalman: "Any", places: "Sequence[int]", span: int, gives_height: bool, motion: str
    ) -> None:
        self.position, self.gives_height = words(k.POSITION_WORDS), gives_height
        self.heard = Constellation(places, kalman.root)
        self._kalman, self._refit = kalman, kalman.refit
        self._speed, self._pause_ms = MOTIONS[motion][3:]
        self._state, self._best, self._trial = [new_filter(span, motion) for _ in range(3)]
        self._time_ms = self._misfit = self._doubt_x = self._doubt_y = 0
        # Until an anchor comes again, the position is a fix from all ranges so far.
        self.is_gathering = True
        self._is_fixed = self._knows_side = False
        self.clear = self.heard.clear

    def add(self, now_ms: int, number: int, range_mm: int, sigma: int) -> None:
        """A range, with its standard deviation."""
        anchor = self._anchor(now_ms, number)
        anchor[k.RANGE] = range_mm if range_mm > 0 else 0
        sigma = _LEAST_SIGMA + (sigma * _SIGMA_SHARE >> 6)
        anchor[k.NOISE] = anchor[k.SIGMA] = sigma if sigma < _MOST_NOISE else _MOST_NOISE
        if self.is_gathering:
            self._is_fixed, self._time_ms = False, now_ms
        else:
            self._step(now_ms, anchor)

    def locate(self, now_ms: int) -> "str | None":
        """Fill `position`, unless there are NO_ANCHORS. Returns the flag."""
        heard, age = self.heard, since(self._time_ms, now_ms)
        if not heard.answering or age >= self._pause_ms:
            return NO_ANCHORS
        if self.is_gathering:
            self._fix()
        age = age * self._speed // 3000 if age > 0 else 0  # as the cm that it may have moved
        self._kalman.report(self._state, self.position, age * age)
        if heard.is_in_line():
            self._allow_for_mirror()
            return AMBIGUOUS
        if self.is_gathering and self._widen(self._doubt_x, self._doubt_y):
            return AMBIGUOUS
        return AMBIGUOUS_HEIGHT if self.gives_height and heard.count < 4 else None

    def _anchor(self, now_ms: int, number: int) -> "array[int]":
        heard = self.heard
        if now_ms != self._time_ms:
            heard.expire(now_ms, 4 * self._pause_ms)
            if since(self._time_ms, now_ms) >= self._pause_ms:
                self._settle()
                heard.wake(now_ms, 4 * self._pause_ms)
                self.is_gathering = True
        if not heard.count:
            self._knows_side, self._state[k.WALLS] = False, _FIRST_WALLS
        is_known = number in heard.numbers
        if self.is_gathering and (
            heard.answers(number) if is_known else heard.answering == MOST_ANCHORS
        ):
            self._settle()
        if not (is_known or self._knows_side):
            self.is_gathering = True
        return heard.hear(number, now_ms) if is_known else heard.admit(number, now_ms)

    def _settle(self) -> None:
        if self.is_gathering and self.heard.count:
            self._fix()
            self._knows_side = self._knows_side or not self.heard.is_in_line()
        self.is_gathering = False

    def _step(self, now_ms: int, anchor: "array[int]") -> None:
        value = since(self._time_ms, now_ms)
        while value >= _LEAST_STEP_MS:
            self._kalman.predict(
                self._state, value if value < k.LONGEST_STEP_MS else k.LONGEST_STEP_MS
            )
            self._time_ms = now_ms
            value -= k.LONGEST_STEP_MS
        value = self._kalman.update(self._state, anchor)
        self._misfit = value = self._misfit + value - _USUAL_LOSS - self.heard.count
        if value < 0:
            self._misfit = 0
        elif value > _MOST_MISFIT:
            self._recover()

    def _allow_for_mirror(self) -> None:
        """The tag may be on either side of the anchors' line, or anywhere round a lone anchor."""
        out, heard = self.position, self.heard
        if heard.is_one_point():
            x, y = out[k.X] - heard.anchors[0][k.X], out[k.Y] - heard.anchors[0][k.Y]
            self._widen(y // 10, -x // 10)
        else:
            x = y = heard.off_line(out)
            x, y = x * heard.across_x >> 10, y * heard.across_y >> 10
        if self._knows_side:  # it may have crossed over since
            self._widen(x // 7, y // 7)
        else:
            self._widen(x // 10, y // 10)
            out[k.X] -= x
            out[k.Y] -= y

    def _widen(self, x: int, y: int) -> bool:
        """By an error of so many cm. Whether that outweighs the variance so far."""
        out = self.position
        while not -_FARTHEST_DOUBT_CM < x < _FARTHEST_DOUBT_CM > abs(y):
            x, y = x >> 1, y >> 1
        before = out[k.VAR_X] + out[k.VAR_Y]
        out[k.VAR_X] += x * x
        out[k.VAR_Y] += y * y
        out[k.COV_XY] += x * y
        x = x * x + y * y
        out[k.RADIUS] = self._kalman.root(before + x) * k.RADIUS_PER_ROOT
        return x > before and x > 20_000

    def _fix(self) -> None:
        if not self._is_fixed:
            self._search()
            self._state, self._best, self._is_fixed = self._best, self._state, True

    def _recover(self) -> None:
        """Many ranges do not fit. If they fit elsewhere, the tag was carried there."""
        self._search()
        state, trial = self._state, self._trial
        trial[k.X], trial[k.Y], trial[k.Z] = state[k.X], state[k.Y], state[k.Z]
        self._fit(trial, 1000, 3)
        if (self._best[k.COST] * _BETTER_SHARE >> 4) + _BETTER < trial[k.COST]:
            self._state, self._best = self._best, state

    def _search(self) -> None:
        """The best fit from either side of the nearest anchor, and the doubt that others leave."""
        nearest, start = self._aged(), 0
        self.heard.is_in_line()  # which finds the line
        reach = 500 + (nearest[k.RANGE] * _REACH >> 4)
        self._misfit = self._doubt_x = self._doubt_y = 0
        while start < (4 if self._state[k.TOP] > _STOREY else 2):
            self._start(nearest, reach if start & 1 else -reach, start & 2)
            self._fit(self._trial, reach, _PASSES if self.heard.count > _FEW else _FEW_PASSES)
            if not start or self._trial[k.COST] < self._best[k.COST]:
                self._best, self._trial = self._trial, self._best
            if start:
                self._doubt(self._best, self._trial)
            start += 1

    def _aged(self) -> "array[int]":
        """Make each range as noisy as the tag may have moved since. Returns the nearest anchor."""
        nearest, i = self.heard.anchors[0], self.heard.count
        while i:
            i -= 1
            anchor = self.heard.anchors[i]
            if anchor[k.TIME_MS] != self._time_ms:
                noise = since(anchor[k.TIME_MS], self._time_ms) * self._speed >> 10
                noise = anchor[k.SIGMA] + (noise if noise > 0 else 0)
                anchor[k.NOISE] = noise if noise < _MOST_NOISE else _MOST_NOISE
            if anchor[k.RANGE] + anchor[k.NOISE] < nearest[k.RANGE] + nearest[k.NOISE]:
                nearest = anchor
        return nearest

    def _start(self, anchor: "array[int]", side: int, above: int) -> None:
        trial = self._trial
        if side < 0 and self._knows_side and self.heard.answering < 3:  # as it wakes
            anchor, side = self._state, 0
        trial[k.X] = anchor[k.X] + (side * self.heard.across_x >> 10)
        trial[k.Y] = anchor[k.Y] + (side * self.heard.across_y >> 10)
        trial[k.Z] = trial[k.TOP] >> 1
        if trial[k.TOP] > _STOREY:
            trial[k.Z] = anchor[k.Z] + (_STOREY // 3 if above else -_STOREY // 3)

    def _doubt(self, best: "array[int]", rival: "array[int]") -> None:
        """The way to the rival in cm, times the root of its chance."""
        x = (rival[k.COST] - best[k.COST]) // _HALVING
        y = (1 << 20) // ((1 << x) + 1) if x < 20 else 0
        y = self._kalman.root(y)
        x = (rival[k.X] - best[k.X]) * y // 10_240
        y = (rival[k.Y] - best[k.Y]) * y // 10_240
        if x * x + y * y > self._doubt_x**2 + self._doubt_y**2:
            self._doubt_x, self._doubt_y = x, y

    def _fit(self, state: "array[int]", reach: int, passes: int) -> None:
        """Pass over the ranges again and again, ever less tolerant of those that do not fit."""
        value = reach >> 1 if reach < 8000 else 4000
        state[k.P_XX] = state[k.P_YY] = state[k.LOOSEST] = value * value
        state[k.OFFSET] = state[k.P_XY] = value = 0
        state[k.USUAL_LOSS], state[k.WALLS] = _FIRST_LOSS, self._state[k.WALLS]
        while reach >> value > _COARSE:
            value += 1
        while passes:
            passes -= 1
            state[k.COARSE] = (passes >> 1) + value if passes > 1 else 0
            self._refit(state, state, self.heard.anchors, self.heard.count)


def new_filter(span: int, motion: str) -> "array[int]":
    state = words(k.FILTER_WORDS)
    state[k.TOP], state[k.TOP_VARIANCE] = span, min(span, 8000) ** 2 // 12
    state[k.SPEED], state[k.COURSE_MS], state[k.DRIFT] = MOTIONS[motion][:3]
    state[k.CLIMB] = _CLIMB if span > _STOREY else _LEVEL_CLIMB
    return state

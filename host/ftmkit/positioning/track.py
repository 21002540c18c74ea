"""One tag's positions, scan after scan, from the firmware's tracker."""

import math
from operator import attrgetter

from ftmtag import kalman
from ftmtag import kalman_layout as k
from ftmtag.constellation import words
from ftmtag.locator import NO_ANCHORS
from ftmtag.tracker import MOTIONS, Tracker, new_filter

from ..data.identity import mac_of
from ..data.scans import Scan
from ..errors import UserError
from ..ranging.filtering import wrapped_ms
from .fixes import RADIUS_PER_SIGMA, Fix
from .geometry import Geometry

WALKING = "walking"

_FAR_MM = 2000
_NOISE_PER_RADIUS = 130  # mm for each metre
_MOST_NOISE_MM = 6000
_COARSE = 3  # so that the filter rejects no fix
_GATE = 3  # standard deviations, beyond which the track starts again at the fix
_PERSISTENT_SHARE = 0.9


class RangeTrack:
    def __init__(self, geometry: Geometry, motion: str = WALKING) -> None:
        self._origin_mm, places_mm, span_mm, self._numbers = geometry.in_mm
        self._tracker = Tracker(kalman, places_mm, span_mm, geometry.gives_height, motion)

    def add(self, scan: Scan) -> Fix:
        tracker, numbers = self._tracker, self._numbers
        now_ms = wrapped_ms(scan.labels["time_s"])
        for anchor, time_s, range_m, sigma_m, _ in sorted(scan.readings, key=attrgetter("time_s")):
            if anchor in numbers:
                time_ms = wrapped_ms(time_s) if time_s == time_s else now_ms
                tracker.add(time_ms, numbers[anchor], round(1000 * range_m), round(1000 * sigma_m))
        if len(scan.anchors) > len(scan.readings):
            failed = {*map(mac_of, scan.anchors)} - {each.anchor for each in scan.readings}
            for anchor in sorted(failed & numbers.keys()):
                tracker.heard.fail(numbers[anchor])
        if (flag := tracker.locate(now_ms)) == NO_ANCHORS:
            return Fix()
        radius, x, y, z, vx, vy, xx, yy, xy = tracker.position
        x0, y0, z0 = self._origin_mm
        at = (x + x0) / 1000, (y + y0) / 1000, (z + z0) / 1000
        return Fix(
            at if tracker.gives_height and not flag else at[:2],
            radius / 1000,
            flag,
            tracker.heard.count,
            velocity_m_s=(vx / 1000, vy / 1000),
            covariance_m2=(xx / 10_000, yy / 10_000, xy / 10_000),
        )


class FixTrack:
    """For a site, whose fixes need a whole scan each. The filter takes x and y as two ranges."""

    def __init__(self, motion: str = WALKING) -> None:
        self._motion, self._state = motion, new_filter(0, motion)
        self._origin_m: tuple[float, ...] = ()
        self._time_s = -math.inf

    def add(self, scan: Scan, fix: Fix) -> Fix:
        if not fix.position:
            return fix
        elapsed_s, self._time_s = scan.labels["time_s"] - self._time_s, scan.labels["time_s"]
        noise_mm = round(min(_NOISE_PER_RADIUS * fix.uncertainty_m + 50, _MOST_NOISE_MM))
        if is_long_pause(elapsed_s, self._motion) or not self._follows(fix, elapsed_s, noise_mm):
            self._state, self._origin_m = new_filter(0, self._motion), fix.position
            self._state[k.P_XX] = self._state[k.P_YY] = min(8 * noise_mm**2, k.MOST_VARIANCE)
            self._state[k.P_VX] = self._state[k.P_VY] = self._state[k.SPEED] << 10
            self._state[k.SIZE], self._state[k.COARSE] = k.MOVING, _COARSE
        state = self._state
        x, y = self._origin_m[0] + state[k.X] / 1000, self._origin_m[1] + state[k.Y] / 1000
        xx, yy, xy = (state[at] / 1e6 for at in (k.P_XX, k.P_YY, k.P_XY))
        tracked = fix._replace(
            position=(x, y, *fix.position[2:]),
            uncertainty_m=RADIUS_PER_SIGMA * math.sqrt((xx + yy) / 2),
            velocity_m_s=(state[k.VX] / 1000, state[k.VY] / 1000),
            covariance_m2=(xx, yy, xy),
        )
        # A site's errors persist while the tag is near one place, so they do not average out.
        return tracked.widened_to(_PERSISTENT_SHARE * fix.uncertainty_m)

    def _follows(self, fix: Fix, elapsed_s: float, noise_mm: int) -> bool:
        state = self._state
        for left_ms in range(round(1000 * elapsed_s), 0, -k.LONGEST_STEP_MS):
            kalman.predict(state, min(left_ms, k.LONGEST_STEP_MS))
        state[k.P] = state[k.P_ZZ] = 0  # a fix has no offset, and its height is not filtered
        at_mm = [round(1000 * (fix.position[i] - self._origin_m[i])) for i in range(2)]
        sigma_mm = 1000 * fix.uncertainty_m / RADIUS_PER_SIGMA
        variance = sigma_mm**2 + (state[k.P_XX] + state[k.P_YY]) / 2
        if math.dist(at_mm, state[k.X : k.Z]) > _GATE * math.sqrt(variance):
            return False
        for axis, mm in zip((k.X, k.Y), at_mm, strict=True):
            anchor = words(k.ANCHOR_WORDS)
            anchor[k.X], anchor[k.Y], anchor[k.NOISE] = state[k.X], state[k.Y], noise_mm
            anchor[axis] = min(state[axis], mm) - _FAR_MM
            anchor[k.RANGE] = mm - anchor[axis]
            kalman.update(state, anchor)
        return True


def is_long_pause(pause_s: float, motion: str) -> bool:
    """Whether the position before this pause says little of the next."""
    return not -1 < pause_s < MOTIONS[motion][-1] / 1000


def require_motion(motion: str) -> str:
    if motion not in MOTIONS:
        raise UserError(f"`motion` is one of {', '.join(MOTIONS)}, and not {motion!r}.")
    return motion

"""What `Ranger.track` returns. MicroPython has no asynchronous generators."""

from collections import namedtuple

from .anchors import Anchor, Roster, anchor_of
from .api import POSITION_FIELDS, position_of
from .session import STATUSES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .api import Ranger
    from .driver import AccessPoint
    from .locator import Locator

_MAX_BACKOFF = 7
_OF_TRACK = ("vx_m_s", "vy_m_s", "var_x_m2", "var_y_m2", "cov_xy_m2")
_UNITS = (1000, 1000, 10_000, 10_000, 10_000)

TrackedPosition = namedtuple("TrackedPosition", POSITION_FIELDS + _OF_TRACK)  # type: ignore[misc]


class Track:
    def __init__(
        self, ranger: "Ranger", locator: "Locator", responders: "list[AccessPoint]"
    ) -> None:
        self._ranger, self._locator = ranger, locator
        self._roster = Roster(0, _MAX_BACKOFF)
        self._roster.update([anchor_of(each) for each in responders if locator.key(each)])
        if not self._roster.anchors:
            raise ValueError("the site has none of these responders")
        self._due: list[Anchor] = []
        self._sweeps = 0

    def __aiter__(self) -> "Track":
        return self

    async def __anext__(self) -> TrackedPosition:
        ranger, locator = self._ranger, self._locator
        while True:
            if not self._due:
                locator.track(True)
                locator.begin(due := self._roster.due())
                self._due, self._sweeps = list(locator.chosen(due, self._sweeps)), self._sweeps + 1
            anchor = self._due.pop(0)
            status = STATUSES.index((await ranger.measure_async(anchor)).status)
            self._roster.record(anchor, status)
            now_ms = ranger.clock.now_ms()
            locator.add(anchor, status, ranger.estimator, now_ms)
            if locator.tracks or not self._due:
                fix = locator.fix(locator.locate(now_ms))
                more = tuple([value / unit for value, unit in zip(fix[4], _UNITS)])
                return TrackedPosition(*(position_of(fix) + (more or (None,) * 5)))

"""The locator's method for anchors in known places. It feeds the tracker as the host does."""

from . import kalman_layout as k
from .estimator import TOO_CLOSE
from .features import machine_code
from .intervals import TOO_CLOSE_MM, TOO_CLOSE_SIGMA_MM, outdoor_low_mm, sigma_mm
from .native import const
from .tracker import Tracker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .locator import Found

_MANY = const(6)  # anchors. Of more, so many are in each sweep, and the others in one of so many
_ALWAYS = const(4)
_TURNS = const(4)


class Method:
    def __init__(self, site: "Any", motion: str, native: bool) -> None:
        kalman = machine_code("kalman_native") if native else None
        if kalman is None:
            from . import kalman
        self.tracker = Tracker(kalman, site.PLACES_MM, site.SPAN_MM, site.GIVES_HEIGHT, motion)
        self.clear, self.locate = self.tracker.clear, self.tracker.locate

    def chosen(self, anchors: "list[Any]", numbers: dict[str, int], sweep: int) -> "list[Any]":
        """Of many: the nearest, those that the tracker lacks, and the others in turn.

        Far ones are mostly behind walls. Choosing by the fall in variance did worse.
        """
        heard = self.tracker.heard
        if len(anchors) <= _MANY or self.tracker.is_gathering or not heard.answering:
            return anchors
        best, chosen = heard.nearest(_ALWAYS), []
        for turn, anchor in enumerate(anchors, sweep):
            number = numbers.get(anchor.mac)
            is_wanted = number in best or (number is not None and number not in heard.numbers)
            if is_wanted or turn % _TURNS == 0:
                chosen.append(anchor)
        return chosen

    def add(self, number: int, estimator: "Any", now_ms: int) -> None:
        if estimator.own_est_mm is not None:
            mm = outdoor_low_mm(estimator.own_est_mm, estimator.low_mm, estimator.high_mm)
            mm = sigma_mm(mm or estimator.low_mm, estimator.own_est_mm, estimator.high_mm)
            self.tracker.add(now_ms, number, estimator.own_est_mm, mm)
        elif estimator.flag == TOO_CLOSE:
            self.tracker.add(now_ms, number, TOO_CLOSE_MM, TOO_CLOSE_SIGMA_MM)
        else:
            self.tracker.heard.fail(number)

    def found(self, flag: str | None) -> "Found":
        tracker, found = self.tracker, self.tracker.position
        at_mm = found[k.X : k.Z + (tracker.gives_height and not flag)]
        return at_mm, found[k.RADIUS], tracker.heard.count, found[k.VX :]

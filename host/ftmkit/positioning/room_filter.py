"""One tag's room through time: a hidden Markov model's forward filter, with a switching margin."""

import math
from collections.abc import Mapping

from ..data.messages import PositionRow
from ..data.table import number_in
from ..rooms import AWAY

_STAY_S = 20  # the time in which a tag's room comes to say little of its next
_INDEPENDENT_S = 1.0  # errors are correlated, so scans that come sooner count in part
_JITTER_S = 0.7  # a track still jitters from one session to the next
_LEAST_STEP_S = 0.1  # for a coarse clock
_FLOOR = 0.003  # is added to each chance, so that no one scan rules a room out
_MARGIN, _SMOOTHED_MARGIN = 0.8, 0.4  # by which another room's belief must exceed the present one's
_UNHEARD_S = 5  # for which a tag that hears no anchor keeps its room
_SILENT_S, _SILENT_PERIODS = 60, 3
_LONGEST_PERIOD_S = 86_400


def away_after_s(last: PositionRow) -> float:
    """The silence after which a tag counts as away. One that sleeps may miss two sweeps."""
    return _SILENT_S + _SILENT_PERIODS * min(number_in(last, "period_s"), _LONGEST_PERIOD_S)


class RoomFilter:
    """`is_smoothed` says that the chances come from a track, which has weighed the past already."""

    def __init__(self, is_smoothed: bool = False) -> None:
        self._is_smoothed = is_smoothed
        self._beliefs: dict[str, float] = {}
        self._room, self._time_s = AWAY, -math.inf

    def add(self, chances: Mapping[str, float], time_s: float | None = None) -> PositionRow:
        """The columns of a scan with these chances, which are empty if it heard no anchor.

        A scan with no time is judged alone, as is one from a tag whose clock has gone back.
        """
        elapsed_s = math.inf if time_s is None else time_s - self._time_s
        if not chances:
            if not -1 < elapsed_s < _UNHEARD_S:
                self._beliefs, self._room, self._time_s = {}, AWAY, -math.inf
        elif -1 < elapsed_s < 3 * _STAY_S:
            self._update(chances, max(elapsed_s, _LEAST_STEP_S))
        else:
            self._beliefs = dict(chances)
            self._room = max(chances, key=chances.__getitem__)
        if chances:
            self._time_s = -math.inf if time_s is None else time_s
        confidence = round(self._beliefs.get(self._room, 1.0), 3)
        return {"est_room": self._room, "room_confidence": confidence}

    def _update(self, chances: Mapping[str, float], elapsed_s: float) -> None:
        stays, weight = math.exp(-elapsed_s / _STAY_S), min(elapsed_s / _INDEPENDENT_S, 1)
        if self._is_smoothed:
            kept = math.exp(-elapsed_s / _JITTER_S)
            beliefs = {r: kept * b + (1 - kept) * chances[r] for r, b in self._beliefs.items()}
            margin = _SMOOTHED_MARGIN
        else:
            priors = {r: stays * b + (1 - stays) / len(chances) for r, b in self._beliefs.items()}
            beliefs = {r: prior * (chances[r] + _FLOOR) ** weight for r, prior in priors.items()}
            margin = _MARGIN
        total = sum(beliefs.values())
        self._beliefs = {room: belief / total for room, belief in beliefs.items()}
        best = max(beliefs, key=beliefs.__getitem__)
        if self._beliefs[best] > self._beliefs[self._room] + stays * margin:
            self._room = best

"""The review of an anchors file, kept up while scans arrive."""

import math
from collections import deque
from collections.abc import Hashable

from ..data.scans import Scan
from .clock import speed_m_s, unit_mistake
from .fixes import Fix
from .geometry import Geometry
from .residuals import misfit_m, warn_of_residuals
from .review import Review, review

_FIRST, _KEPT = 30, 600  # sweeps. At first, it reviews whenever their number has doubled
_EVERY_S = 60
_ENOUGH_PLACES = 15  # to take a warning back
_CHECKED = 200  # positions, after which the range residuals are checked


class Watch:
    def __init__(self, geometry: Geometry) -> None:
        self.review = Review()
        self._geometry = geometry
        self._sweeps: deque[Scan] = deque(maxlen=_KEPT)
        self._count, self._due, self._due_s = 0, _FIRST, -math.inf
        self._told: set[Hashable] = set()
        self._checked: list[tuple[Scan, Fix]] = []

    def add_sweep(self, sweep: Scan, now_s: float) -> None:
        self._sweeps.append(sweep)
        self._count += 1
        if self._count >= self._due and (self._count < _KEPT or now_s >= self._due_s):
            self._due = self._count + (self._count if self._count < _KEPT else _FIRST)
            self._due_s = now_s + _EVERY_S
            self._review()

    def add_fix(self, scan: Scan, fix: Fix) -> None:
        if len(self._checked) < _CHECKED:
            self._checked.append((scan, fix))
            if len(self._checked) == _CHECKED and not (self.review.warnings or self.review.lines):
                warn_of_residuals(self._checked, self._geometry)

    def _review(self) -> None:
        """What a walk has shown still holds when the tags have come to rest."""
        before, recent = self.review, [*self._sweeps][-_FIRST:]
        if is_undone := before.sources and self._fit_better_as_read(recent):
            self._sweeps = deque(recent, _KEPT)
        found = review(sweeps := [*self._sweeps], self._geometry)
        if mistake := unit_mistake(speed_m_s(sweeps)):
            found.warnings["clock"] = mistake
        if is_undone or found.sources or found.places >= _ENOUGH_PLACES or not before.sources:
            if found.sources == before.sources:
                found.lines = before.lines | found.lines
            else:
                before.withdraw(found, self._told)
            self.review = found
        found.tell(self._told)

    def _fit_better_as_read(self, sweeps: list[Scan]) -> bool:
        """As they do once swapped boards have been put back."""
        unswapped = [*map(Review(lines=self.review.lines).corrected, sweeps)]
        swapped = [*map(self.review.corrected, sweeps)]
        return misfit_m(unswapped, self._geometry) < misfit_m(swapped, self._geometry) / 2

"""How well each anchor's ranges suit its place, for the set-up page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..anchors import Position
from ..data.scans import scans_of
from ..data.table import Session
from .geometry import Geometry
from .mistakes import Move, check, whereabouts
from .readings import as_named
from .unlabelled.layout import Layout
from .unlabelled.likelihood import positions_of
from .unlabelled.walk import FEWEST_PLACES, Walk


class Agreement(NamedTuple):
    sessions: int
    residual_m: float  # the median of the ranges less the distances
    spread_m: float  # the residuals' standard deviation, by their quartiles
    mistake: str | None


def agreement(rows: Sequence[Session], anchors: Mapping[str, Position]) -> dict[str, Agreement]:
    """How well the ranges of a walk suit each anchor that it hears."""
    geometry, names = Geometry(anchors), [*anchors]
    scans = scans_of([as_named(row, geometry.macs) for row in rows], geometry.reading)
    if not len(walk := Walk.among(scans, geometry)):
        return {}
    places = geometry.plan
    checked = check(walk, places) if walk.places >= FEWEST_PLACES else None
    layout = checked.layout if checked else Layout.around(places)
    texts: dict[int, str] = {}
    for mistake in checked.mistakes if checked else ():
        if isinstance(mistake, Move):
            texts[mistake.anchor] = f"seems to be {whereabouts(mistake, places)}"
        else:
            perhaps = "perhaps " * (len(mistake.cycles) > 1)
            for a, b in (ends for each in mistake.cycles for ends in pairwise([*each, each[0]])):
                texts.setdefault(a, f"{perhaps}swapped with {names[b]}")
    trusted = checked.walk if checked and len(checked.walk) else walk
    walk = walk.at(np.flatnonzero(np.isin(walk.scans, trusted.scans)))
    tags = positions_of(trusted, layout)
    residuals_m = walk.ranges_m - walk.distances_m(tags, places)
    sessions = Counter(geometry.macs.get(each.anchor) for scan in scans for each in scan.readings)
    found = {}
    for anchor in np.flatnonzero(walk.counts).tolist():
        low_m, middle_m, high_m = np.nanquantile(residuals_m[:, anchor], [0.25, 0.5, 0.75]).tolist()
        spread_m = (high_m - low_m) / 1.35
        found[names[anchor]] = Agreement(
            sessions[names[anchor]], middle_m, spread_m, texts.get(anchor)
        )
    return found

"""Anchors that are not where their file says, found from the ranges alone."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..anchors import Position
from ..data.scans import scans_of
from ..data.table import Session
from ..learning import Floats
from .geometry import Geometry
from .readings import as_named
from .self_calibration import USUAL, fit_radio
from .unlabelled.fit import ANYWHERE_M, Fitted, fit, freedom
from .unlabelled.layout import Layout, aligned
from .unlabelled.likelihood import Likelihood, best_place
from .unlabelled.walk import FEWEST_PLACES, Walk

_MOST = 3  # mistakes that are looked for
_SUSPECTS = 6  # anchors among which swaps are tried
# In log likelihood: what a mistake must explain, and what makes one explanation clearly better.
_LEAST_GAIN, _CLEAR = 10, 6
_LEAST_GAIN_OF_FOUR = 20  # for a move, where only three anchors are left to position the scans
_LEAST_VIEW = 0.3  # the size of a walk, for each metre from an anchor that it can place
_LEAST_MOVE_M = 2.5  # multipath alone shifts an anchor by less
_OPEN_M = 2  # in a room with no walls, nine ranges in ten are too long by less
_SHORT_M, _SHORT_SHARE = 2, 0.15


class Swap(NamedTuple):
    pairs: list[tuple[int, int]]  # more than one in a symmetric layout. The first is undone
    mirror: tuple[Floats, Floats] | None  # the places with each of two undone


class Move(NamedTuple):
    anchor: int
    place: Floats


class Checked(NamedTuple):
    mistakes: list[Swap | Move]
    walk: Walk  # without the anchors that have moved
    layout: Layout  # with the swaps undone


class Agreement(NamedTuple):
    sessions: int
    residual_m: float  # the median of the ranges less the distances
    spread_m: float  # the residuals' standard deviation, by their quartiles
    mistake: str | None


def check(walk: Walk, places: Floats) -> Checked:
    """Undo one mistake after another, the one that explains most first."""
    mistakes: list[Swap | Move] = []
    fitted = fit_radio(walk, places)
    while (
        len(mistakes) < _MOST and walk.places >= FEWEST_PLACES and (mistake := _worst(walk, fitted))
    ):
        if isinstance(mistake, Swap):
            places = _swapped(places, mistake.pairs[0])
        else:
            walk = walk.without(mistake.anchor).usable()
        mistakes.append(mistake)
        if len(walk) < FEWEST_PLACES:
            break
        fitted = fit_radio(walk, places)
    return Checked(mistakes, walk, fitted.layout)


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
            perhaps = "perhaps " * (len(mistake.pairs) > 1)
            for a, b in (ends for pair in mistake.pairs for ends in (pair, pair[::-1])):
                texts.setdefault(a, f"{perhaps}swapped with {names[b]}")
    trusted = checked.walk if checked and len(checked.walk) else walk
    walk = walk.at(np.flatnonzero(np.isin(walk.scans, trusted.scans)))
    tags = Likelihood(trusted, layout).draws(layout).mean(axis=1)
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


def whereabouts(move: Move, places: Floats) -> str:
    apart_m = math.dist(move.place, places[move.anchor])
    return f"{apart_m:.1f} m away, near ({move.place[0]:.1f}, {move.place[1]:.1f})"


def _worst(walk: Walk, fitted: Fitted) -> Swap | Move | None:
    places, heard = fitted.layout.places, np.flatnonzero(walk.counts >= FEWEST_PLACES).tolist()
    start = _undistorted(fitted.layout)
    moves = dict(_moves(walk, start, heard)) if len(heard) > 3 else {}
    gains = {anchor: each.log_posterior - fitted.log_posterior for anchor, each in moves.items()}
    if len(heard) > 4 and max(gains.values(), default=0) < _CLEAR:
        return None  # freeing either anchor of a swap would have gained more

    suspects = sorted(sorted(heard, key=lambda anchor: -gains.get(anchor, 0))[:_SUSPECTS])
    sigmas = freedom(len(places), *USUAL)
    swaps = {
        pair: fit(walk, start.with_places(_swapped(places, pair)), sigmas).log_posterior
        - fitted.log_posterior
        for pair in combinations(suspects, 2)
    }
    of_swap, of_move = (max(each.values(), default=0) for each in (swaps, gains))
    if of_swap > max(_LEAST_GAIN, of_move - _CLEAR):  # a swap has no parameter to fit
        return _swap_of(
            {pair: gain for pair, gain in swaps.items() if gain > of_swap - _CLEAR}, places
        )
    for anchor in sorted(gains, key=gains.__getitem__, reverse=True):
        if gains[anchor] > max(_LEAST_GAIN, of_move - _CLEAR):
            layout = moves[anchor].layout
            # The fit with the anchor in its place may have missed an optimum that this one found.
            back = fit(walk, layout.with_places(places), sigmas).log_posterior
            least_gain = _LEAST_GAIN if len(heard) > 4 else _LEAST_GAIN_OF_FOUR
            is_needed = moves[anchor].log_posterior - max(back, fitted.log_posterior) > least_gain
            if is_needed and _is_beyond_multipath(walk, layout, places, anchor):
                return Move(anchor, layout.places[anchor])
    return None


def _undistorted(layout: Layout) -> Layout:
    """A mistake distorts the fitted radio, so only a large offset or scale is believed."""
    plain, radio = Layout.around(layout.places), layout.radio
    is_large = abs(radio.offset_m) > 6 or abs(radio.log_scale) > 0.7
    return replace(plain, radio=radio) if is_large else plain


def _moves(walk: Walk, start: Layout, anchors: list[int]) -> Iterator[tuple[int, Fitted]]:
    """The fits with one anchor free, for those that would rather be elsewhere."""
    pinned = freedom(len(start.places), *USUAL)
    for anchor in anchors:
        place = best_place(walk, start, anchor)
        if math.dist(place, start.places[anchor]) > _LEAST_MOVE_M * 0.7:
            sigmas = pinned.with_place(anchor, np.full(2, ANYWHERE_M))
            yield anchor, fit(walk, start.with_place(anchor, place), sigmas)


def _is_beyond_multipath(walk: Walk, layout: Layout, listed: Floats, anchor: int) -> bool:
    """Walls make an anchor seem further off.

    So where there are some, the proof is two ranges that together fall short of their anchors'
    distance from each other.
    """
    tags = Likelihood(walk, layout).draws(layout).mean(axis=1)
    place, hearing = layout.places[anchor], tags[np.isfinite(walk.ranges_m[:, anchor])]
    view = hearing.std() / np.abs(hearing - complex(*place)).mean()
    if view < _LEAST_VIEW or math.dist(place, listed[anchor]) < _LEAST_MOVE_M:
        return False
    residuals_m = layout.corrected(walk.ranges_m) - walk.distances_m(tags, layout.places)
    if np.nanquantile(residuals_m, 0.9) < _OPEN_M:
        return True
    read_m = walk.nearest(anchor).ranges_m
    ranges_m = np.maximum(layout.corrected(read_m), _undistorted(layout).corrected(read_m))
    apart_m = np.linalg.norm(listed - listed[anchor], axis=1)
    short_m = apart_m - ranges_m - ranges_m[:, [anchor]]
    return bool(np.mean(np.fmax.reduce(short_m, axis=1) > _SHORT_M) >= _SHORT_SHARE)


def _swap_of(gains: dict[tuple[int, int], float], places: Floats) -> Swap:
    """Swaps that give mirror images differ only by chance, and so stay in the file's order."""
    pairs = sorted(gains, key=gains.__getitem__, reverse=True)[:2]
    if len(pairs) == 1:
        return Swap(pairs, None)
    first, second = (_swapped(places, pair) for pair in pairs)
    if np.abs(aligned(first, first, second) - second).max() < 0.1:
        pairs.sort()
    return Swap(pairs, (_swapped(places, pairs[0]), _swapped(places, pairs[1])))


def _swapped(places: Floats, pair: tuple[int, int]) -> Floats:
    swapped = places.copy()
    swapped[[*pair]] = places[[*pair[::-1]]]
    return swapped

"""Anchors that are not where their file says, found from the ranges alone."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple, TypeVar

import numpy as np

from ..learning import Floats, Ints
from .self_calibration import USUAL, fit_radio
from .unlabelled.fit import ANYWHERE_M, Fitted, fit, freedom
from .unlabelled.layout import Layout, aligned
from .unlabelled.likelihood import Evidence, Likelihood, best_place, positions_of
from .unlabelled.walk import FEWEST_PLACES, Walk

MOST_MISTAKES = 3  # that are looked for

_FITTED = 3  # moves, and swaps
_PROMISE = 1  # in log likelihood, before a fit
_SAMPLE, _HOPELESS = 24, 3  # scans, and the standard errors by which they reject a candidate
_SUSPECTS = 6  # anchors among which swaps are tried
# In log likelihood: what a mistake must explain, and what makes one explanation clearly better.
_LEAST_GAIN, _CLEAR = 10, 6
_LEAST_GAIN_OF_FOUR = 20  # for a move, where only three anchors are left to position the scans
_LEAST_VIEW = 0.3  # the size of a walk, for each metre from an anchor that it can place
_LEAST_MOVE_M = 2.5  # multipath alone shifts an anchor by less
_NARROW_M = 0.9  # the standard deviation across a walk
_OPEN_M = 2  # in a room with no walls, nine ranges in ten are too long by less
_SHORT_M, _SHORT_SHARE = 2, 0.15

Cycle = tuple[int, ...]  # two or three anchors, of which each is in the place of the next
_Key = TypeVar("_Key")


class Swap(NamedTuple):
    cycles: list[Cycle]  # more than one in a symmetric layout. The first is undone
    mirror: tuple[Floats, Floats] | None  # the places with each of two undone


class Move(NamedTuple):
    anchor: int
    place: Floats


class Checked(NamedTuple):
    mistakes: list[Swap | Move]
    walk: Walk  # without the anchors that have moved
    layout: Layout  # with the swaps undone


def check(walk: Walk, places: Floats) -> Checked:
    """Undo one mistake after another, the one that explains most first."""
    mistakes: list[Swap | Move] = []
    fitted = fit_radio(walk, places)
    while len(mistakes) < MOST_MISTAKES and (mistake := _worst(walk, fitted)):
        if isinstance(mistake, Swap):
            places = _swapped(places, mistake.cycles[0])
        else:
            walk = walk.without(mistake.anchor).usable()
        mistakes.append(mistake)
        if len(walk) < FEWEST_PLACES:
            break
        fitted = fit_radio(walk, places)
    return Checked(mistakes, walk, fitted.layout)


def whereabouts(move: Move, places: Floats) -> str:
    apart_m = math.dist(move.place, places[move.anchor])
    return f"{apart_m:.1f} m away, near ({move.place[0]:.1f}, {move.place[1]:.1f})"


def _worst(walk: Walk, fitted: Fitted) -> Swap | Move | None:
    """Each candidate is scored as it is, and only the best few are fitted."""
    places, heard = fitted.layout.places, np.flatnonzero(walk.counts >= FEWEST_PLACES).tolist()
    start, sigmas = _undistorted(fitted.layout), freedom(len(places), *USUAL)
    moved = {a: start.with_place(a, best_place(walk, start, a)) for a in heard if heard[3:]}
    moved = {a: each for a, each in moved.items() if _shift_m(each, places, a) > _LEAST_MOVE_M / 2}
    suspects = _promising(walk, start, moved)
    if len(heard) > 4 and not suspects:
        return None  # freeing an anchor of a swap would have helped

    moves = {
        anchor: fit(walk, moved[anchor], sigmas.with_place(anchor, np.full(2, ANYWHERE_M)))
        for anchor in suspects[:_FITTED]
    }
    gains = {anchor: each.log_posterior - fitted.log_posterior for anchor, each in moves.items()}
    among = sorted([*dict.fromkeys(suspects + heard)][:_SUSPECTS])
    cycles = [each for n in (2, 3) for each in permutations(among, n) if each[0] == min(each)]
    swapped = {cycle: start.with_places(_swapped(places, cycle)) for cycle in cycles}
    swaps = {
        cycle: fit(walk, swapped[cycle], sigmas).log_posterior - fitted.log_posterior
        for cycle in _promising(walk, start, swapped)[:_FITTED]
    }
    of_swap, of_move = (max(each.values(), default=0) for each in (swaps, gains))
    if of_swap > max(_LEAST_GAIN, of_move - _CLEAR):  # a swap has no parameter to fit
        return _swap_of({c: gain for c, gain in swaps.items() if gain > of_swap - _CLEAR}, places)
    least_gain = _LEAST_GAIN if len(heard) > 4 else _LEAST_GAIN_OF_FOUR
    for anchor in sorted(gains, key=gains.__getitem__, reverse=True):
        layout, log_posterior, _ = moves[anchor]
        if (
            gains[anchor] > max(least_gain, of_move - _CLEAR)
            and _is_beyond_multipath(walk, layout, places, anchor)
            # The fit with the anchor in its place may have missed an optimum that this one found.
            and log_posterior - fit(walk, layout.with_places(places), sigmas)[1] > least_gain
        ):
            return Move(anchor, layout.places[anchor])
    return None


def _promising(walk: Walk, listed: Layout, layouts: Mapping[_Key, Layout]) -> list[_Key]:
    """Those that suit the walk better than `listed`, the best first. They differ only in places."""
    if not layouts:
        return []
    listed = listed.with_radio(log_sigma=listed.radio.log_sigma + 0.4)
    likelihood = Likelihood(walk, listed)

    def scores(evidence: Evidence) -> Floats:
        return evidence.scores(evidence.area(listed.area))[0]

    def evidence_of(rows: Ints, places: Floats) -> Evidence:
        return Likelihood(walk.at(rows), layout := listed.with_places(places)).evidence(layout)

    before = scores(as_listed := likelihood.evidence(listed))

    def gain(places: Floats) -> float:
        """Only scans that hear a changed anchor change, and a few of them rule out most swaps."""
        rows = likelihood.rows_with((places != listed.places).any(axis=1))
        if len(rows) >= 2 * _SAMPLE:
            gains = scores(evidence_of(rows[:_SAMPLE], places)) - before[rows[:_SAMPLE]]
            if gains.sum() < -_HOPELESS * np.linalg.norm(gains):
                return -math.inf
        changed = as_listed.replaced(rows, evidence_of(rows, places)) if len(rows) else as_listed
        return float(walk.weight * (scores(changed) - before).sum())

    gains = {key: gain(layout.places) for key, layout in layouts.items()}
    return sorted((key for key in gains if gains[key] > _PROMISE), key=lambda key: -gains[key])


def _shift_m(layout: Layout, listed: Floats, anchor: int) -> float:
    return math.dist(layout.places[anchor], listed[anchor])


def _undistorted(layout: Layout) -> Layout:
    """A mistake distorts the fitted radio, so only a large offset or scale is believed."""
    plain, radio = Layout.around(layout.places), layout.radio
    is_large = abs(radio.offset_m) > 6 or abs(radio.log_scale) > 0.7
    return replace(plain, radio=radio) if is_large else plain


def _is_beyond_multipath(walk: Walk, layout: Layout, listed: Floats, anchor: int) -> bool:
    """Walls make an anchor seem further off, and a narrow walk cannot tell its two sides apart.

    So there the proof is two ranges that together fall short of their anchors'
    distance from each other.
    """
    tags = positions_of(walk, layout)
    place, hearing = layout.places[anchor], tags[np.isfinite(walk.ranges_m[:, anchor])]
    view = hearing.std() / np.abs(hearing - complex(*place)).mean()
    if view < _LEAST_VIEW or _shift_m(layout, listed, anchor) < _LEAST_MOVE_M:
        return False
    residuals_m = layout.corrected(walk.ranges_m) - walk.distances_m(tags, layout.places)
    across_m2 = np.linalg.eigvalsh(np.cov(hearing.real, hearing.imag))[0]
    if np.nanquantile(residuals_m, 0.9) < _OPEN_M and across_m2 > _NARROW_M**2:
        return True
    read_m = walk.nearest(anchor).ranges_m
    ranges_m = np.maximum(layout.corrected(read_m), _undistorted(layout).corrected(read_m))
    apart_m = np.linalg.norm(listed - listed[anchor], axis=1)
    short_m = apart_m - ranges_m - ranges_m[:, [anchor]]
    return bool(np.mean(np.fmax.reduce(short_m, axis=1) > _SHORT_M) >= _SHORT_SHARE)


def _swap_of(gains: dict[Cycle, float], places: Floats) -> Swap:
    """Swaps that give mirror images differ only by chance, and so stay in the file's order."""
    cycles = sorted(gains, key=gains.__getitem__, reverse=True)[:2]
    if len(cycles) == 1:
        return Swap(cycles, None)
    first, second = (_swapped(places, cycle) for cycle in cycles)
    if np.abs(aligned(first, first, second) - second).max() < 0.1:
        cycles.sort(key=lambda cycle: (len(cycle), cycle))
    return Swap(cycles, (_swapped(places, cycles[0]), _swapped(places, cycles[1])))


def _swapped(places: Floats, cycle: Cycle) -> Floats:
    swapped = places.copy()
    swapped[[*cycle]] = places[[*cycle[1:], cycle[0]]]
    return swapped

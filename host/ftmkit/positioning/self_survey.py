"""The anchors' positions, from their ranges to each other and from an unlabelled walk."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import shortest_path

from ..anchors import Position, anchor_rows
from ..data.table import Session
from ..errors import UserError, log
from ..learning import Floats, Ints
from ..text import some
from .anchor_network import network_of
from .fixes import RADIUS_PER_SIGMA
from .multilateration import axes, in_line
from .unlabelled.fit import ANYWHERE_M, Fitted, fit, freedom
from .unlabelled.layout import Layout, aligned
from .unlabelled.likelihood import Likelihood, positions_of
from .unlabelled.walk import Walk

UNSURE_M = 2.5  # an uncertainty above which an anchor is not fixed

_RIVAL = 4  # the log likelihood by which a layout may be worse, and still possible
_CONFLICT = 12  # the log likelihood that right known anchors cost at most
_WALLS = {"log_tail": -0.5, "log_sight": 2.4}  # as in an office of many rooms
_OPEN_LOG_SIGHT = 3.4
_LEAST_M = 0.6  # of an uncertainty: multipath that no walk averages out
_RADIO_SCALE = 0.1  # by how much the radio's scale is usually off
_NEAR_M = 3


@dataclass(frozen=True)
class SelfSurvey:
    anchors: dict[str, Position]
    uncertainties_m: dict[str, float]  # the radius of the 90% region. 0 for a known anchor
    advice: dict[str, str]  # for each anchor that is unsure or left out, where to walk
    places: int
    pairs: int
    scale: float | None  # of the ranges. None where no known distance tells it
    may_be_mirrored: bool

    @property
    def unsure(self) -> list[str]:
        return [name for name in self.advice if name in self.anchors]

    def rows(self) -> list[dict[str, object]]:
        """Of the anchors file."""
        return [
            row
            | {
                "uncertainty_m": self.uncertainties_m[name],
                "note": "unsure" * (name in self.advice),
            }
            for name, row in zip(self.anchors, anchor_rows(self.anchors), strict=True)
        ]


def self_survey(rows: Sequence[Session], known: Mapping[str, Position] | None = None) -> SelfSurvey:
    """Find the anchors on one storey. Any true positions in `rows` are ignored.

    Args:
        rows: Scans from a walk, sessions between anchors, or both.
        known: Anchors that fix the frame, and from two on the scale.
    """
    network = network_of(rows, known or {})
    walk, count = network.walk, len(network.names)
    pinned = np.array([network.names.index(name) for name in network.known], dtype=int)
    targets = np.reshape([at[:2] for at in network.known.values()], (-1, 2)).astype(float)
    origin = targets.mean(axis=0) if len(pinned) else np.zeros(2)  # a map's grid is far from 0
    fits, sigmas = _search(walk), _freedom(walk)
    free = fits[0]
    if is_scaled := len(pinned) > 1:
        fits, sigmas = _pinned(walk, fits, pinned, targets - origin)
    best = fits[0].layout

    walls = sigmas.with_radio(log_tail=0, log_sight=0)
    behind_walls = fit(walk, best.with_radio(**_WALLS), walls).layout
    rivals = [each.layout.places for each in fits[1:]] + [behind_walls.places]
    if len(pinned) > 2 and fits[0].log_posterior < free.log_posterior - _CONFLICT:
        log.warning("The ranges disagree with the known anchors. Check %s.", some([*network.known]))
        unbent = aligned(free.layout.places, free.layout.places, best.places, scaled=True)
        rivals.append(3 * unbent - 2 * best.places)  # the alignment hides most of the bend
    if not is_scaled:
        rivals = [aligned(each, each, best.places, scaled=True) for each in rivals]
    apart_m = np.linalg.norm(np.array(rivals) - best.places, axis=2).max(axis=0)
    # The doubt about one anchor bends the whole.
    apart_m = apart_m.clip(max(np.sqrt(np.mean(apart_m**2)), _folded_m(walk, best)))
    # With any NLOS, the fitted tail is too short, and so the site too large.
    if best.radio.log_sight < _OPEN_LOG_SIGHT:
        walled = behind_walls.places
        walled = walled if is_scaled else aligned(walled, walled, best.places)
        best = best.with_places((2 * best.places + walled) / 3)
    radii_m = np.hypot(np.maximum(_radii_m(fits[0], sigmas, is_scaled), apart_m), _LEAST_M)
    places = best.places + origin if is_scaled else _framed(best.places, pinned, origin)
    advice = {
        network.names[anchor]: _advice(walk, best, anchor)
        for anchor in range(count)
        if radii_m[anchor] > UNSURE_M and anchor not in pinned
    }
    if not is_scaled:
        reach_m = np.linalg.norm(places - places.mean(axis=0), axis=1)
        radii_m = np.hypot(radii_m, _RADIO_SCALE * reach_m)
    radii_m[pinned] = 0
    _warn_of(advice, "The self-survey is unsure of %s. %s")
    _warn_of(network.left_out, "Left out %s. %s")
    heights_m = [at[2] for at in network.known.values() if at[2:]]
    height = (float(np.median(heights_m)),) if heights_m else ()
    found = zip(network.names, (places.round(2) + 0).tolist(), strict=True)
    return SelfSurvey(
        anchors={name: (*at, *height) for name, at in found} | network.known | network.unheard,
        uncertainties_m=dict(zip(network.names, radii_m.round(2).tolist(), strict=True))
        | dict.fromkeys(network.unheard, 0.0),
        advice=advice | network.left_out,
        places=walk.places,
        pairs=len(walk.pairs),
        scale=round(math.exp(best.radio.log_scale), 2) if is_scaled else None,
        may_be_mirrored=len(pinned) < 3 or bool(in_line(targets.tolist())),
    )


def _freedom(walk: Walk) -> Layout:
    """With no known distance, the scale is the radio's. An offset trades against the size."""
    count, offset_m = walk.ranges_m.shape[1], 15 if _offset_m(walk) else 0.25
    return freedom(count, 0, offset_m, 0.2).with_places(np.full((count, 2), ANYWHERE_M))


def _offset_m(walk: Walk) -> float:
    """A walk comes near some anchor. If no range says so, they all have a large offset."""
    least_m = np.quantile(np.fmin.reduce(walk.ranges_m, axis=1), 0.05) if len(walk) else 0
    return 0 if -2 < least_m < 8 else float(least_m - 1)


def _search(walk: Walk) -> list[Fitted]:
    """The best layout and its rivals. An anchor often fits nearly as well across a corridor."""
    sigmas, offset_m = _freedom(walk), _offset_m(walk)
    starts = [Layout.around(each).with_radio(offset_m=offset_m) for each in _starts(walk, offset_m)]
    fits = _ranked([fit(walk, start, sigmas) for start in starts])
    for anchor in range(len(sigmas.places)):
        layout = fits[0].layout
        if math.dist(place := _across(walk, layout, anchor), layout.places[anchor]) > 1:
            fits = _ranked([*fits, fit(walk, layout.with_place(anchor, place), sigmas)])
    return fits


def _ranked(fits: list[Fitted]) -> list[Fitted]:
    fits = sorted(fits, key=lambda each: -each.log_posterior)
    return [each for each in fits if each.log_posterior > fits[0].log_posterior - _RIVAL]


def _starts(walk: Walk, offset_m: float) -> Iterator[Floats]:
    """Multidimensional scaling, of distances within the bounds of the triangle inequality."""
    count, ranges_m = walk.ranges_m.shape[1], walk.ranges_m - offset_m
    bounds_m = np.zeros((2, count, count))
    for a, b in combinations(range(count), 2):
        to_a, to_b = ranges_m[np.isfinite(ranges_m[:, a] + ranges_m[:, b])][:, [a, b]].T
        if len(to_a):
            high_m = max(np.quantile(to_a + to_b, 0.03), 0.3)
            bounds_m[:, a, b] = np.clip(np.quantile(abs(to_a - to_b), 0.95), 0.3, high_m), high_m
    for a, b, range_m in walk.pairs:
        bounds_m[:, int(a), int(b)] = max(range_m - offset_m, 0.3)
    random, centring = np.random.default_rng(0), np.eye(count) - 1 / count
    # A fit to pairs alone is quick, and has more local optima.
    for share, noise in [(1, 0), (0.5, 0), (0, 0)] + [(1, 0.3)] * (1 if len(walk) else 12):
        distances_m = shortest_path(np.tensordot([1 - share, share], bounds_m, 1), directed=False)
        values, vectors = np.linalg.eigh(-centring @ distances_m**2 @ centring / 2)
        places = vectors[:, -2:] * np.sqrt(values[-2:].clip(1))
        yield places + noise * places.std() * random.standard_normal(places.shape)


def _across(walk: Walk, layout: Layout, anchor: int) -> Floats:
    """The anchor's mirror image in the line of the places from which it is ranged."""
    ends = walk.pairs[(walk.pairs[:, :2] == anchor).any(axis=1), :2].astype(int)
    points = layout.places[ends[ends != anchor]]
    if walk.counts[anchor]:
        tags = positions_of(walk.nearest(anchor), layout)
        points = np.vstack([points, np.column_stack([tags.real, tags.imag])])
    normal = np.linalg.svd(points - points.mean(axis=0))[2][1]
    at = layout.places[anchor]
    return np.asarray(at - 2 * normal * ((at - points.mean(axis=0)) @ normal))


def _folded_m(walk: Walk, layout: Layout) -> float:
    """Anchors on both sides of a straight walk fit as well when they are folded into one line."""
    if not len(walk) or not in_line(layout.places.tolist()):
        return 0
    x, y, across_x, across_y, *_ = axes(
        layout.places.tolist(), [1 / len(layout.places)] * len(layout.places)
    )
    tags = Likelihood(walk, layout).draws(layout) - complex(x, y)
    return float(2 * np.median(np.abs(tags.real * across_x + tags.imag * across_y)))


def _pinned(
    walk: Walk, fits: list[Fitted], pinned: Ints, targets: Floats
) -> tuple[list[Fitted], Layout]:
    """The layouts fitted again with the known anchors in their places, and the scale free."""
    sigmas, refitted, free = _freedom(walk).with_radio(log_scale=0.3), [], fits[0].layout.places
    sigmas.places[pinned] = 0
    best = aligned(free, free[pinned], targets, scaled=True)
    scale = math.sqrt(free.var(axis=0).sum() / best.var(axis=0).sum())
    if not 0.5 < scale < 6:
        raise UserError(
            f"The ranges are {scale:.2g} times the known distances. Check these, and give metres."
        )
    for layout in (each.layout for each in fits):
        places = aligned(layout.places, layout.places, best, scaled=True)
        places[pinned] = targets
        radio = layout.radio._replace(log_scale=math.log(scale))
        start = replace(Layout.around(places), radio=radio)
        refitted.append(fit(walk, start, sigmas))
    return _ranked(refitted), sigmas


def _radii_m(fitted: Fitted, sigmas: Layout, is_scaled: bool) -> Floats:
    """By the curvature of the fit. In a free network, shifting and turning it all is no error."""
    free = sigmas.places.ravel() > 0
    covariance = np.zeros((len(free), len(free)))
    covariance[np.ix_(free, free)] = np.linalg.inv(fitted.curvature)[: free.sum(), : free.sum()]
    if not is_scaled:
        x, y = fitted.layout.places.T
        motions = np.reshape([(x * 0 + 1, y * 0), (x * 0, y * 0 + 1), (-y, x)], (3, 2, -1))
        motions = motions.transpose(0, 2, 1).reshape(3, -1)
        rest = np.eye(len(free)) - np.linalg.pinv(motions) @ motions
        covariance = rest @ covariance @ rest
    return np.asarray(RADIUS_PER_SIGMA * np.sqrt(covariance.diagonal().reshape(-1, 2).mean(axis=1)))


def _framed(places: Floats, pinned: Ints, origin: Floats) -> Floats:
    """The known or else the first anchor is at `origin`, and the next is along x from it."""
    first = pinned[0] if len(pinned) else 0
    points = (places - places[first]) @ [1, 1j]
    points *= np.exp(-1j * np.angle(points[int(first == 0)]))
    side = np.copysign(1, points.imag.sum())
    return np.asarray(np.column_stack([points.real, side * points.imag]) + origin)


def _warn_of(reasons: Mapping[str, str], message: str) -> None:
    for reason in dict.fromkeys(reasons.values()):
        log.warning(
            message, some([name for name in reasons if reasons[name] == reason], 12), reason
        )


def _advice(walk: Walk, layout: Layout, anchor: int) -> str:
    if not walk.counts[anchor]:
        return "The ranges between anchors fit more than one layout. Add a walk round each."
    if np.nanmin(layout.corrected(walk.ranges_m)[:, anchor]) > _NEAR_M:
        return f"The walk did not come within {_NEAR_M} m. Walk up to each, and round it."
    return "Walk through the rooms on every side of each, and from it straight to its neighbours."

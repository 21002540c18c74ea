"""Synthetic scans: where a survey has gaps, what fills them, and how near the truth that is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ..anchors import AXES, Position
from ..data.table import SYNTHETIC, Session, is_synthetic
from ..errors import log
from ..text import counted
from .folds import folds_of
from .generators import GENERATORS, scans_near, spacing_m
from .survey import Floats, Kind, Survey

SCANS = 30  # at each point

_CORNERS = 150  # a dense survey is thinned to these, so that its lattice spans the gaps
_NEIGHBOURS = 8
_WIDEST_GAP = 4  # spacings. What is wider is taken for a wall or a yard
_SCANS_OF_A_MEAN = 200
_COLUMNS: dict[Kind, str] = {"rssi_dbm": "rssi_dbm", "range_m": "dist_est_m"}


def synthesised(
    survey: Survey, method: str, points: Floats, scans: int = SCANS, seed: int = 0
) -> Survey:
    """`scans` at each point in turn. Each misses what some real scan nearby has missed."""
    random, positions = np.random.default_rng(seed), np.repeat(points, scans, axis=0)
    values = GENERATORS[method](survey, positions, random)
    is_rssi = [kind == "rssi_dbm" for _, kind in survey.channels]
    values[:, is_rssi] = values[:, is_rssi].clip(-128, -1)  # what a radio can report
    values[np.isnan(survey.values[scans_near(survey, positions, random)])] = np.nan
    return replace(survey, values=values, positions=positions)


def gaps(survey: Survey) -> Floats:
    """Points of a lattice, twice as fine as the survey, that lie between neighbouring places."""
    places = _corners(survey)
    step_m = spacing_m(places) / 2
    away_m, others = KDTree(places).query(places, k=[*range(2, _NEIGHBOURS + 2)])
    starts, ranks = np.nonzero(away_m <= 2 * step_m * _WIDEST_GAP)
    points = np.tile(places[starts], (4, 1))  # with the height of the nearer end
    shares = np.repeat([1 / 8, 2 / 8, 3 / 8, 4 / 8], len(starts))[:, None]
    ends = np.tile(places[others[starts, ranks]], (4, 1))
    origin = places[0, :2]
    cells = np.round((points + shares * (ends - points))[:, :2] / step_m - origin / step_m)
    points[:, :2] = origin + cells * step_m
    if points.shape[1] > 2:
        cells = np.column_stack([cells, np.round(points[:, 2] / step_m)])
    points = points[np.unique(cells, axis=0, return_index=True)[1]]
    return np.asarray(points[KDTree(survey.positions).query(points)[0] > step_m / 2].round(3))


def filled(survey: Survey, method: str, seed: int = 0) -> Survey:
    """With synthetic scans in its gaps. The two kinds are repeated to weigh the same."""
    if not len(points := gaps(survey)):
        return survey
    made = synthesised(survey, method, points, SCANS, seed)
    real, made = (
        each[np.tile(np.arange(len(each)), max(round(len(other) / len(each)), 1))]
        for each, other in [(survey, made), (made, survey)]
    )
    return real.joined(made)


def points_in(survey: Survey, wanted: Sequence[Position]) -> Floats:
    """The user's points, with the survey's axes. A missing height is the nearest scan's."""
    given = np.array(wanted)[:, : survey.positions.shape[1]]
    away_m, nearest = KDTree(survey.positions[:, : given.shape[1]]).query(given)
    reach_m = max(2 * spacing_m(_corners(survey)), 1)
    if far := int((away_m > reach_m).sum()):
        log.warning(
            "The survey has no scan within %.1f m of %s, where the readings are mere guesses.",
            *(reach_m, counted(far, "point")),
        )
    return np.hstack([given, survey.positions[nearest, given.shape[1] :]])


def held_out_errors(survey: Survey, seed: int = 0) -> dict[str, dict[Kind, float]]:
    """Each generator's mean absolute error in the mean readings of places that it has not seen."""
    folds = [
        (taught, real.means(real.places(most=_CORNERS))) for taught, real in folds_of(survey, seed)
    ]
    kinds = np.array([kind for _, kind in survey.channels])
    found = {}
    for method in GENERATORS:
        errors = np.vstack([mean_errors(*fold, method, seed) for fold in folds])
        known = {kind: errors[~np.isnan(errors) & (kinds == kind)] for kind in _COLUMNS}
        found[method] = {kind: float(each.mean()) for kind, each in known.items() if len(each)}
    return found


def mean_errors(taught: Survey, truths: Survey, method: str, seed: int = 0) -> Floats:
    """How far the mean of many synthetic scans is from each of `truths`. NaN where unheard."""
    positions = np.repeat(truths.positions, _SCANS_OF_A_MEAN, axis=0)
    values = GENERATORS[method](taught, positions, np.random.default_rng(seed))
    errors = values.reshape(len(truths), _SCANS_OF_A_MEAN, -1).mean(axis=1) - truths.values
    return np.where(np.isnan(taught.values).all(axis=0), np.nan, abs(errors))


def rows_of(made: Survey, method: str) -> list[Session]:
    """As a measurement table has them, and marked. An unheard anchor has no row."""
    rows: list[Session] = []
    scans = zip(made.positions.tolist(), made.values.round(2).tolist(), strict=True)
    for scan, (position, values) in enumerate(scans):
        labels = {"run": f"synthetic-{method}", "scan": scan, "status": "ok", SYNTHETIC: method}
        labels |= dict(zip(AXES, position, strict=False))
        heard: dict[str, Session] = {}
        for (anchor, kind), value in zip(made.channels, values, strict=True):
            if value == value:
                heard.setdefault(anchor, labels | {"anchor": anchor})[_COLUMNS[kind]] = value
        rows += heard.values()
    return rows


def warn_of_marked(rows: Sequence[Session]) -> None:
    if marked := sum(map(is_synthetic, rows)):
        log.warning(
            "Left out %s marked synthetic, as they may have been made from the places that are "
            "held out. Synthetic scans are made anew from the real ones.",
            counted(marked, "row"),
        )


def _corners(survey: Survey) -> Floats:
    return survey.means(survey.places(most=_CORNERS)).positions

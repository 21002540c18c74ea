"""Data augmentation: synthetic scans for the gaps of a survey, and their held-out error."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from ..anchors import AXES, Position
from ..data.table import SYNTHETIC, Session, is_synthetic
from ..errors import UserError, log
from ..learning import Floats
from ..text import counted
from .generators import GENERATORS, scans_near, spacing_m
from .survey import Kind, Survey, survey_of

SCANS = 30  # at each point
MAX_SCANS = 100_000
MAX_ROWS = 1_000_000
NEITHER = "neither"  # the source of a method that learns from real scans alone

_MAX_PLACES = 150  # a dense survey is thinned to these, so that its lattice spans the gaps
_NEIGHBOURS = 8
_WIDEST_GAP = 4  # spacings. A wider gap is probably a wall or a yard
_SCANS_OF_A_MEAN = 200
_COLUMNS: dict[Kind, str] = {"rssi_dbm": "rssi_dbm", "range_m": "dist_est_m"}


class Synthesis(NamedTuple):
    rows: list[Session]
    points: int
    size: str  # in words
    errors: dict[str, dict[Kind, float]]  # of each generator, at held-out places


def synthesise_table(
    rows: Sequence[Session],
    anchors: Mapping[str, Position] | None,
    method: str,
    points: Sequence[Position] | None,
    scans: int,
    seed: int,
) -> Synthesis:
    """`scans` at each of the `points`, or else in the gaps of the survey that `rows` hold."""
    if method not in GENERATORS:
        raise UserError(f"There is no method {method!r}. Choose from: {', '.join(GENERATORS)}.")
    survey = survey_of(rows, anchors)
    warn_of_marked(rows)
    if not len(at := points_in(survey, points) if points else gaps(survey)):
        raise UserError("The survey has no gaps. Name the points with `points` POINTS.csv.")
    size = f"{counted(len(at) * scans, 'synthetic scan')} at {counted(len(at), 'point')}"
    if len(at) * scans > (most := min(MAX_SCANS, MAX_ROWS // len(dict(survey.channels)))):
        raise UserError(f"{size} are over the limit of {most:,}. Give fewer `scans` or points.")
    with threadpool_limits(1):  # the same table on any count of cores
        made = _rows_of(synthesised(survey, method, at, scans, seed), method)
        return Synthesis(made, len(at), size, _held_out_errors(survey, seed))


def synthesised(survey: Survey, method: str, points: Floats, scans: int, seed: int = 0) -> Survey:
    """`scans` at each point in turn. Each lacks the anchors that a real scan nearby lacks."""
    random, positions = np.random.default_rng(seed), np.repeat(points, scans, axis=0)
    values = GENERATORS[method](survey, positions, random)
    is_rssi = [kind == "rssi_dbm" for _, kind in survey.channels]
    values[:, is_rssi] = values[:, is_rssi].clip(-128, -1)  # what a radio can report
    values[np.isnan(survey.values[scans_near(survey, positions, random)])] = np.nan
    return replace(survey, values=values, positions=positions)


def gaps(survey: Survey) -> Floats:
    """Points of a lattice, twice as fine as the survey, that lie between neighbouring places."""
    places = _place_means(survey).positions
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
    if method == NEITHER or not len(points := gaps(survey)):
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
    reach_m = max(2 * spacing_m(_place_means(survey).positions), 1)
    if far := int((away_m > reach_m).sum()):
        log.warning(
            "The survey has no scan within %.1f m of %s, where the readings are mere guesses.",
            *(reach_m, counted(far, "point")),
        )
    return np.hstack([given, survey.positions[nearest, given.shape[1] :]])


def _held_out_errors(survey: Survey, seed: int) -> dict[str, dict[Kind, float]]:
    """Each generator's mean absolute error in the mean readings of places that it has not seen."""
    folds = [(train, _place_means(test)) for train, test in survey.folds(seed)]
    kinds = np.array([kind for _, kind in survey.channels])
    found = {}
    for method in GENERATORS:
        errors = np.vstack([mean_errors(*fold, method, seed) for fold in folds])
        known = {kind: errors[~np.isnan(errors) & (kinds == kind)] for kind in _COLUMNS}
        found[method] = {kind: float(each.mean()) for kind, each in known.items() if len(each)}
    return found


def mean_errors(train: Survey, truths: Survey, method: str, seed: int = 0) -> Floats:
    """How far the mean of many synthetic scans is from each of `truths`. NaN where unheard."""
    positions = np.repeat(truths.positions, _SCANS_OF_A_MEAN, axis=0)
    values = GENERATORS[method](train, positions, np.random.default_rng(seed))
    errors = values.reshape(len(truths), _SCANS_OF_A_MEAN, -1).mean(axis=1) - truths.values
    return np.where(np.isnan(train.values).all(axis=0), np.nan, abs(errors))


def _rows_of(made: Survey, method: str) -> list[Session]:
    """Rows of a measurement table, marked as synthetic. An unheard anchor has no row."""
    rows: list[Session] = []
    scans = zip(made.positions.tolist(), made.values.round(2).tolist(), strict=True)
    for scan, (position, values) in enumerate(scans):
        labels = {"run": f"synthetic-{method}", "scan": scan, "status": "ok", SYNTHETIC: method}
        labels |= dict(zip(AXES, position, strict=False))
        heard: dict[str, dict[str, object]] = {}
        for (anchor, kind), value in zip(made.channels, values, strict=True):
            if value == value:
                heard.setdefault(anchor, labels | {"anchor": anchor})[_COLUMNS[kind]] = value
        rows += cast(list[Session], [*heard.values()])
    return rows


def warn_of_marked(rows: Sequence[Session]) -> None:
    if marked := sum(map(is_synthetic, rows)):
        log.warning(
            "Left out %s marked synthetic, as they may have been made from the places that are "
            "held out. Synthetic scans are made anew from the real ones.",
            counted(marked, "row"),
        )


def _place_means(survey: Survey) -> Survey:
    return survey.means(survey.places(most=_MAX_PLACES))

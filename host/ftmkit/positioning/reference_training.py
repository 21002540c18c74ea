"""Making the reference fingerprints, and calibrating their thresholds on held-out places."""

import numpy as np
from scipy.spatial import KDTree

from ..learning import Floats
from .generators import spacing_m
from .neighbours import imputed
from .references import LAST_STEP, STEPS_PER_SIGMA, References, Scores, units_of
from .survey import Survey
from .trend import Trend

_COUNT = 200  # of inner references, and of outer ones
_TAG_COUNTS = (32, 64)  # the least and the most of each
_TAG_BYTES = 2048
_BAND = (0.1, 0.5)  # where the outer ones lie, as shares of the survey's width
_CARRIED = 0.7  # of the nearest place's residual, as the walls that cause it are much the same
_HEADROOM = 1.25  # a place's scans score alike, so few places decide a high quantile
_LEAST_SIGMAS = {"range_m": 0.1, "rssi_dbm": 1.0}
_DIRECTIONS = np.transpose([f(np.arange(16) * np.pi / 8) for f in (np.cos, np.sin, np.zeros_like)])


def fit_references(survey: Survey, for_tag: bool, seed: int = 0) -> tuple[References, Scores]:
    """With the scores of the scans that `survey.folds` holds out. Each anchor has a position."""
    fitting = _TAG_BYTES // (2 * len(survey.channels))
    count = int(np.clip(fitting, *_TAG_COUNTS)) if for_tag else _COUNT
    folds = [_references(a, count).scores(b.values, b.channels) for a, b in survey.folds(seed)]
    scores = Scores(*map(np.concatenate, zip(*folds, strict=True)))
    references = _references(survey, count)
    tolerance_cm = int(np.median(scores.beyond_cm) / 2)
    high_cm = max(np.quantile(scores.beyond_cm, 0.99), min(filter(None, references.beyond_cm)))
    thresholds = {
        "tolerance_cm": tolerance_cm,
        "most_novelty": max(int(np.quantile(scores.novelty, 0.99)), STEPS_PER_SIGMA**2),
        "most_beyond_cm": int(_HEADROOM * high_cm) - tolerance_cm,
    }
    scores = scores._replace(beyond_cm=np.maximum(scores.beyond_cm - tolerance_cm, 0))
    return references.model_copy(update=thresholds), scores


def _references(survey: Survey, count: int) -> References:
    """The inner ones are mean scans, and the outer ones extrapolate each channel's trend."""
    means = survey.means(survey.places(most=400))
    centres = _spread(means.positions, count)
    numbers = np.unique(KDTree(centres).query(survey.positions)[1], return_inverse=True)[1]
    inner = survey.means(numbers)
    around, beyond_m = _around(inner.positions, means.positions, count)
    nearest = KDTree(inner.positions).query(around)[1]
    table = imputed(inner)
    table = np.vstack([table, table[nearest]])
    directions = _DIRECTIONS[np.arange(len(inner)) % len(_DIRECTIONS), : around.shape[1]]
    between = inner.positions + spacing_m(inner.positions) / 2 * directions
    sigmas = np.array([_LEAST_SIGMAS[kind] for _, kind in survey.channels])
    for i, (anchor, kind) in enumerate(survey.channels):
        if len(heard := np.flatnonzero(~np.isnan(means.values[:, i]))):
            at = survey.anchors[anchor]
            trend = Trend.fit(kind, at, means.positions[heard], means.values[heard, i])
            residuals = table[nearest, i] - trend.mean(inner.positions[nearest])
            table[len(inner) :, i] = trend.mean(around) + _CARRIED * residuals
            # A scan differs from its reference by noise, and by its distance from that place,
            # which the scans of a sparse survey do not show.
            expected = [trend.mean(survey.positions), table[numbers, i]]
            spreads = np.nanstd(survey.values[:, i] - expected, axis=1)
            change = np.std(trend.mean(between) - trend.mean(inner.positions))
            sigmas[i] = max(sigmas[i], *spreads, change)
    units = units_of(survey.channels)
    table, sigmas = table * units, sigmas * units
    steps = np.ceil(np.maximum(sigmas / STEPS_PER_SIGMA, (np.ptp(table, axis=0) + 1) / LAST_STEP))
    lows = np.floor(table.min(axis=0))
    return References(
        lows=lows.astype(int).tolist(),
        steps=steps.astype(int).tolist(),
        fingerprints=((table - lows) // steps).astype(int).tolist(),
        beyond_cm=[0] * len(inner) + np.ceil(100 * beyond_m).astype(int).tolist(),
    )


def _around(inner: Floats, places: Floats, count: int) -> tuple[Floats, Floats]:
    """Points in a band around the places and in their wide gaps, and how far each is from them."""
    variances = np.linalg.eigvalsh(np.cov(places[:, :2].T, bias=True)).clip(0)
    width_m = np.sqrt(np.prod(np.sqrt(12 * variances) + 1))  # of a square with the same area
    least_m = max(_BAND[0] * width_m, spacing_m(inner))
    radii_m = np.linspace(1.1 * least_m, max(_BAND[1] * width_m, 2 * least_m), 5)
    offsets = np.vstack([radius_m * _DIRECTIONS[:, : places.shape[1]] for radius_m in radii_m])
    points, tree = (places[:, None] + offsets).reshape(-1, places.shape[1]), KDTree(places)
    points = _spread(points[tree.query(points)[0] >= least_m], count)
    return points, tree.query(points)[0]


def _spread(points: Floats, count: int) -> Floats:
    """Farthest-point sampling."""
    kept, away = [], np.full(len(points), np.inf)
    for _ in range(min(count, len(points))):
        kept.append(point := points[away.argmax()])
        away = np.minimum(away, sum((a - b) ** 2 for a, b in zip(points.T, point, strict=True)))
    return np.array(kept)

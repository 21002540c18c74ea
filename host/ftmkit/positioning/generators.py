"""Two generators of synthetic readings, for positions that a survey has not visited."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..learning import Floats, Ints
from ..learning.vae import fit_vae
from .survey import Survey, means_by
from .trend import Trend, with_all_anchors

# From a survey and positions to a reading of each channel at each position.
Generator = Callable[[Survey, Floats, np.random.Generator], Floats]

_MAX_PLACES = 500
_BATCH = 128
_JITTER = 0.8  # of the places' spacing, so that the decoder cannot memorise a place
_DECAY = 0.3  # the decoder's weight decay, relative to the likelihood of one place
_OUTLIER = 4  # standard deviations


def by_vae(survey: Survey, positions: Floats, random: np.random.Generator) -> Floats:
    """The VAE learns the residuals of each channel's trend: walls, fading and noise."""
    places = survey.places(most=_MAX_PLACES)
    means = with_all_anchors(survey).means(places)
    conditions, residuals = _conditions(means), survey.values - _trends(means, survey.positions)
    sizes = np.sqrt(np.nan_to_num(means_by(0 * places, residuals**2)[0])) + 1e-3
    residuals = (residuals / sizes).clip(-_OUTLIER, _OUTLIER)
    jitter_m, draw = _JITTER * spacing_m(means.positions), _scan_drawer(places)

    def batch() -> tuple[Floats, Floats]:
        scans = draw(random.integers(len(means), size=_BATCH), random)
        at = survey.positions[scans]
        at[:, :2] += random.normal(0, jitter_m, (_BATCH, 2))
        return residuals[scans], conditions(at)

    vae = fit_vae(batch, _DECAY / len(means), random)
    return np.asarray(_trends(means, positions) + sizes * vae.sample(conditions(positions), random))


def by_interpolation(survey: Survey, positions: Floats, random: np.random.Generator) -> Floats:
    """Interpolate the places' means, and add the residual of a real scan nearby as noise."""
    places = survey.places(most=_MAX_PLACES)
    means = survey.means(places)
    points, which = np.unique(positions, axis=0, return_inverse=True)
    values = np.zeros((len(points), len(survey.channels)))
    for column, heard in enumerate(~np.isnan(means.values.T)):
        if heard.any():
            known = means.positions[heard], means.values[heard, column]
            values[:, column] = RBFInterpolator(*known, kernel="linear")(points)
    scans = scans_near(survey, positions, random)
    noise = np.nan_to_num(survey.values[scans] - means.values[places[scans]])
    return np.asarray(values[which.ravel()] + noise)


GENERATORS: dict[str, Generator] = {"vae": by_vae, "interpolation": by_interpolation}


def spacing_m(places: Floats) -> float:
    """The median distance from a place to its second nearest."""
    return float(np.median(KDTree(places).query(places, k=[min(3, len(places))])[0]))


def scans_near(survey: Survey, positions: Floats, random: np.random.Generator) -> Ints:
    """For each position, a scan of one of the four nearest places, weighted by 1 / distance²."""
    places = survey.places(most=_MAX_PLACES)
    away_m, near = KDTree(means_by(places, survey.positions)).query(positions, k=4)
    first = (away_m**2 * random.exponential(size=away_m.shape)).argmin(axis=1)  # a weighted draw
    return _scan_drawer(places)(near[np.arange(len(near)), first], random)


def _scan_drawer(places: Ints) -> Callable[[Ints, np.random.Generator], Ints]:
    """From each scan's place, a function that draws one scan of each place that it is given."""
    order, counts = np.argsort(places, kind="stable"), np.bincount(places)
    starts = counts.cumsum() - counts
    return lambda wanted, random: order[starts[wanted] + random.integers(counts[wanted])]


def _trends(means: Survey, at: Floats) -> Floats:
    """Each channel's trend, and 0 for one that this part of a survey has never heard."""
    values = np.zeros((len(at), len(means.channels)))
    for column, (anchor, kind) in enumerate(means.channels):
        if len(heard := means[~np.isnan(means.values[:, column])]):
            trend = Trend.fit(kind, means.anchors[anchor], heard.positions, heard.values[:, column])
            values[:, column] = trend.mean(at)
    return values


def _conditions(means: Survey) -> Callable[[Floats], Floats]:
    """The position and the logarithm of each anchor's distance, standardised."""
    plan, near_m = np.array([at[:2] for at in means.anchors.values()]), spacing_m(means.positions)

    def raw(at: Floats) -> Floats:
        return np.hstack([at, np.log(cdist(at[:, :2], plan, "sqeuclidean") + near_m**2) / 2])

    seen, axes = raw(means.positions), means.positions.shape[1]
    centre, sizes = seen.mean(axis=0), seen.std(axis=0)
    sizes[:axes], sizes[axes:] = sizes[:axes].max(), sizes[axes:].mean()
    return lambda at: (raw(at) - centre) / (sizes + 1e-6)

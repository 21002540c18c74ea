"""From a survey to a site. Every choice is made by cross-validation on held-out places."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..anchors import Position
from ..data.table import Session, is_synthetic
from ..errors import UserError, log
from ..learning import Advance, Floats
from . import cascade, selection
from .generators import GENERATORS
from .method import Estimates
from .reference_training import fit_references
from .room_training import fit_rooms
from .site import METHODS, Facts, Site, anchors_heard, inflation
from .survey import MAX_ANCHORS, FewPlaces, Survey, survey_of
from .synthesis import NEITHER, filled, warn_of_marked
from .trend import with_all_anchors

SYNTHETIC_CHOICES = ("auto", "try", "off")

_LEAST_SHARE = 0.85  # of a held-out error, that the uncertainty must cover without its margin
_SHORT_PLACES = 100
_FEW_PLACES = 40  # with more, a map of ranges leaves nothing to gain
_FEW_ANCHORS = 8  # with more, the cascade is too slow to train three times over


class Fitted(NamedTuple):
    site: Site
    truths: Floats  # of the held-out scans
    held_out: dict[str, Floats]  # the positions that each method gave them
    synthesis: dict[str, dict[str, float]]  # the mean error with each source, where tried
    held_out_rooms: Sequence[tuple[str, str]] = ()  # each scan's true room, and the one it got


def fit(
    rows: Sequence[Session],
    anchors: Mapping[str, Position] | None = None,
    method: str = "auto",
    inputs: str = "both",
    seed: int = 0,
    advance: Advance = lambda share: None,
    synthetic: str = "auto",
) -> Fitted:
    """Learn a site from a survey, and measure its error at held-out places.

    Args:
        rows: Sessions with the tag's true position in `x_m`, `y_m` and perhaps `z_m`, with its
            `room`, or with both. The site gives positions, rooms or both accordingly.
        anchors: Each anchor's position in metres. Those left out are placed by their readings.
        method: "neighbours", "map" or "cascade", or "auto" for the best blend of them.
        inputs: What a fingerprint holds: "ranges", "rssi" or "both".
        seed: For the folds, the networks and the synthetic scans.
        advance: Called with each share of the work that is done.
        synthetic: Whether to test synthetic scans in the survey's gaps, and keep them if they
            help: "try", "off", or "auto" to try on a short survey.
    """
    if method not in ("auto", *METHODS):
        raise UserError(f"There is no method {method!r}. Choose from: auto, {', '.join(METHODS)}.")
    if synthetic not in SYNTHETIC_CHOICES:
        choices = ", ".join(SYNTHETIC_CHOICES)
        raise UserError(f"`synthetic` cannot be {synthetic!r}. Choose from: {choices}.")
    real = [row for row in rows if not is_synthetic(row)]
    has_rooms, fitted = any("room" in row for row in real), None
    has_places = any("x_m" in row and "y_m" in row for row in real)
    if has_rooms and not has_places and method != "auto":
        raise UserError(
            f"The {method} method gives positions, and the data have rooms but no x_m and y_m. "
            "Leave out `method`."
        )
    if has_places or not has_rooms:
        try:
            fitted = _fit_positions(rows, anchors, method, inputs, seed, advance, synthetic)
        except FewPlaces as reason:
            if not has_rooms or method != "auto":
                raise
            log.warning("Learning only the rooms. %s", reason)
    return _with_rooms(fitted, rows, anchors or {}, inputs) if has_rooms or not fitted else fitted


def _with_rooms(
    fitted: Fitted | None, rows: Sequence[Session], anchors: Mapping[str, Position], inputs: str
) -> Fitted:
    try:
        rooms, held_out = fit_rooms(rows, inputs, anchors)
    except UserError as reason:
        if not fitted:
            raise
        log.warning("Learning no rooms. %s", reason)  # the column may be the user's own
        return fitted
    if not fitted:
        return Fitted(Site(anchors=dict(anchors), rooms=rooms), np.empty((0, 2)), {}, {}, held_out)
    site = Site.model_validate(dict(fitted.site) | {"rooms": rooms})
    return fitted._replace(site=site, held_out_rooms=held_out)


def _fit_positions(
    rows: Sequence[Session],
    anchors: Mapping[str, Position] | None,
    method: str,
    inputs: str,
    seed: int,
    advance: Advance,
    synthetic: str,
) -> Fitted:
    methods = [name for name in METHODS if method in ("auto", name)]
    most = cascade.MAX_ANCHORS if method == "cascade" else MAX_ANCHORS
    survey = survey_of(rows, anchors, inputs, most)
    warn_of_marked(rows)
    tried = synthetic == "try" or (synthetic == "auto" and _is_worth_trying(survey, method))
    sources = [*GENERATORS] if tried else []
    with threadpool_limits(1):  # the same site on any count of cores
        test, found = selection.cross_validate(survey, methods, sources, seed, advance)
        blends = selection.best_blends(found, test)
        best = selection.choose(blends, test)
        site = _site_of(survey, best, test, seed)
    held_out: dict[str, Floats] = {name: t.estimates.positions for name, t in best.trials.items()}
    compared: dict[str, Mapping[str, selection.Trial | selection.Blend]] = dict(found.items())
    compared.setdefault(method, blends)
    synthesis = {
        name: {source: each.estimates.mean_error_m(test) for source, each in by_source.items()}
        for name, by_source in compared.items()
        if len(by_source) > 1
    }
    return Fitted(site, test.positions, held_out | {method: best.estimates.positions}, synthesis)


def _is_worth_trying(survey: Survey, method: str) -> bool:
    """Whether synthetic scans may pay for their trial, which triples the work."""
    has_ranges = any(kind == "range_m" for _, kind in survey.channels)
    most = _FEW_PLACES if method == "auto" and has_ranges else _SHORT_PLACES
    is_quick = method == "neighbours" or len(dict(survey.channels)) <= _FEW_ANCHORS
    return is_quick and bool(survey.places().max() < most)


def _site_of(survey: Survey, blend: selection.Blend, test: Survey, seed: int) -> Site:
    """Refit the chosen methods on the complete survey."""
    complete, sources = with_all_anchors(survey), {n: blend.trials[n].source for n in blend.shares}
    augmented = {source: filled(complete, source, seed) for source in {*sources.values()}}
    models = {
        name: selection.fit_method(name, augmented[source], seed, blend.trials[name].hyperparameter)
        for name, source in sources.items()
    }
    references, scores = fit_references(complete, [*blend.shares] == ["cascade"], seed)
    return Site(
        survey=Facts(
            scans=len(survey),
            places=int(survey.places().max()) + 1,
            synthetic={name: source for name, source in sources.items() if source != NEITHER},
            held_out_error_m=round(blend.estimates.mean_error_m(test), 3),
        ),
        axes=survey.positions.shape[1],
        channels=survey.channels,
        anchors=survey.anchors,
        shares=blend.shares,
        references=references,
        **_uncertainty(blend.estimates, scores.margins_m, test),
        **models,
    )


def _uncertainty(estimates: Estimates, margins_m: Floats, test: Survey) -> dict[str, Any]:
    """Calibrate the uncertainty, so that it covers 90% of the held-out errors."""
    heard = anchors_heard(test.values, test.channels)
    usual, floor = int(np.median(heard)), float(np.median(estimates.variances)) + 0.01
    shapes = np.sqrt(floor + estimates.variances) * inflation(heard, usual)
    errors_m = estimates.errors_m(test)
    # A held-out place lies in a gap, so it gets a margin that a scan in the complete survey lacks.
    rest_m = np.maximum(errors_m - margins_m, _LEAST_SHARE * errors_m)
    factor = float(np.quantile(rest_m / shapes, 0.9))
    return {
        "usual_anchors": usual,
        "least_uncertainty_m": max(round(factor * floor**0.5, 3), 0.01),
        "variance_factor": round(factor**2, 3),
    }

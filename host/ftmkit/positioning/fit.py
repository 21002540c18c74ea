"""From a survey to a site. Every choice is made on places that the method has not seen."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..anchors import Position
from ..data.table import Session
from ..errors import UserError
from . import cascade, selection, trials
from .folds import folds_of
from .generators import GENERATORS
from .method import Guesses
from .neighbours import Neighbours
from .site import METHODS, Facts, Site, anchors_heard, scarcity
from .survey import MAX_ANCHORS, Floats, Survey, survey_of
from .synthesis import warn_of_marked
from .trend import with_all_anchors
from .trials import NEITHER, error_m, errors_m

SYNTHETIC_CHOICES = ("auto", "try", "off")

_SHORT_PLACES = 100
_FEW_PLACES = 40  # with more, a map of ranges leaves nothing to gain
_FEW_ANCHORS = 8  # with more, the cascade is too slow to train three times over


class Fitted(NamedTuple):
    site: Site
    truths: Floats  # of the held-out scans
    held_out: dict[str, Floats]  # the positions that each method gave them
    synthesis: dict[str, dict[str, float]]  # the mean error with each source, where tried


def fit(
    rows: Sequence[Session],
    anchors: Mapping[str, Position] | None = None,
    method: str = "auto",
    inputs: str = "both",
    seed: int = 0,
    advance: Callable[[float], None] = lambda share: None,
    synthetic: str = "auto",
) -> Fitted:
    """`advance` is told each share of the work that is done."""
    if not (methods := [name for name in METHODS if method in ("auto", name)]):
        raise UserError(f"There is no method {method!r}. Choose from: auto, {', '.join(METHODS)}.")
    if synthetic not in SYNTHETIC_CHOICES:
        choices = ", ".join(SYNTHETIC_CHOICES)
        raise UserError(f"`synthetic` cannot be {synthetic!r}. Choose from: {choices}.")
    most = cascade.MAX_ANCHORS if method == "cascade" else MAX_ANCHORS
    survey = survey_of(rows, anchors, inputs, most)
    warn_of_marked(rows)
    tried = synthetic == "try" or (synthetic == "auto" and _is_worth_trying(survey, method))
    with threadpool_limits(1):  # the same site on any count of cores
        tested, found = trials.held_out(survey, methods, [*GENERATORS] * tried, seed, advance)
        plans = selection.plans(found, tested)
        best, shares, chosen = selection.chosen(plans, tested)
        whole, sources = with_all_anchors(survey), {name: best[name].source for name in shares}
        lessons = {each: trials.with_source(whole, each, seed) for each in {*sources.values()}}
        parts = {
            name: trials.fitted(name, lessons[source], seed, best[name].setting)
            for name, source in sources.items()
        }
        parts.setdefault("neighbours", Neighbours.fit(survey))
        usual = [Neighbours.fit(a).strangeness(b.values) for a, b in folds_of(survey, seed)]
    site = Site(
        survey=Facts(
            scans=len(survey),
            places=int(survey.places().max()) + 1,
            synthetic={name: source for name, source in sources.items() if source != NEITHER},
            held_out_error_m=round(error_m(chosen, tested), 3),
        ),
        axes=survey.positions.shape[1],
        channels=survey.channels,
        anchors=survey.anchors,
        shares=shares,
        most_strangeness=round(1.25 * float(np.quantile(np.hstack(usual), 0.99)) + 0.1, 3),
        **_uncertainty(chosen, tested),
        **parts,
    )
    held_out: dict[str, Floats] = {name: each.guesses.positions for name, each in best.items()}
    compared: dict[str, Mapping[str, trials.Trial | selection.Plan]] = {
        n: found[n] for n in methods
    }
    compared.setdefault(method, plans)
    synthesis = {
        name: {source: error_m(each.guesses, tested) for source, each in by_source.items()}
        for name, by_source in compared.items()
        if len(by_source) > 1
    }
    return Fitted(site, tested.positions, held_out | {method: chosen.positions}, synthesis)


def _is_worth_trying(survey: Survey, method: str) -> bool:
    """Whether synthetic scans may pay for their trial, which triples the work."""
    has_ranges = any(kind == "range_m" for _, kind in survey.channels)
    most = _FEW_PLACES if method == "auto" and has_ranges else _SHORT_PLACES
    is_quick = method == "neighbours" or len(dict(survey.channels)) <= _FEW_ANCHORS
    return is_quick and bool(survey.places().max() < most)


def _uncertainty(guesses: Guesses, tested: Survey) -> dict[str, Any]:
    """Scaled so that it held nine held-out errors in ten."""
    heard = anchors_heard(tested.values, tested.channels)
    usual, floor = int(np.median(heard)), float(np.median(guesses.variances)) + 0.01
    shapes = np.sqrt(floor + guesses.variances) * scarcity(heard, usual)
    factor = float(np.quantile(errors_m(guesses, tested) / shapes, 0.9))
    return {
        "usual_anchors": usual,
        "least_uncertainty_m": max(round(factor * floor**0.5, 3), 0.01),
        "variance_factor": round(factor**2, 3),
    }

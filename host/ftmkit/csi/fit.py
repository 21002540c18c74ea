"""From a survey to a site. Each candidate is judged at places that it has not seen."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import UserError
from ..positioning.folds import FOLDS
from ..report.positions import Located
from .angles import Sighting, sighting_of
from .arrays import subarrays_of
from .capture import Floats
from .chain import fit_chain
from .geometry import fit_geometry
from .places import folds_of
from .references import Survey, calibrated_at
from .site import Model, Site, misfits, powers_db
from .svr import INPUTS, fit_svr, searched

Inputs = tuple[str, ...]
Trainer = Callable[[Sequence[Sighting], Floats], Model]

METHODS: dict[str, list[Inputs]] = {
    "svr": [each for size in (1, 2, 3) for each in combinations(INPUTS, size)],
    "chain": [("amplitude", "angle")],
    "triangulation": [("angle",)],
    "trilateration": [("amplitude",), ("delay",)],
}
_MARGIN_DB = 3


class Fitted(NamedTuple):
    site: Site
    held_out: dict[str, Located]  # of each candidate, the chosen one last


def candidates(method: str, inputs: str | None) -> list[Inputs]:
    """All the method's subsets of the inputs, or the one that is named."""
    if method not in METHODS:
        raise UserError(f"There is no method {method!r}. Choose from: auto, {', '.join(METHODS)}.")
    if inputs is None:
        return METHODS[method]
    if (named := tuple(sorted({*inputs.replace(",", " ").split()}))) not in METHODS[method]:
        known = " or ".join(map(",".join, METHODS[method]))
        raise UserError(f"{method} has no inputs {inputs!r}. It takes {known}.")
    return [named]


def fit(
    survey: Survey,
    method: str = "auto",
    inputs: str | None = None,
    seed: int = 0,
    advance: Callable[[float], object] = lambda share: None,
) -> Fitted:
    if len(survey.captures[0].antennas_m) < 2:
        raise UserError("One antenna gives no position. For an ESP32, see `ftmkit locate`.")
    if method == "auto":
        is_small_line = subarrays_of(survey.captures[0].antennas_m).is_small_line
        method = "chain" if is_small_line and inputs is None else "svr"
    subsets, places_m = candidates(method, inputs), survey.places_m
    folds, trainers, found = folds_of(places_m, seed), {}, {}
    calibration, _ = calibrated_at(*survey)
    with threadpool_limits(1):  # the matrices are too small to share out
        sightings = []
        for capture in survey.captures:
            sightings.append(sighting_of(capture, calibration))
            advance(0.3 / len(places_m))
        for subset in subsets:
            name = f"{method} on {', '.join(subset)}"
            trainers[name] = train = trainer_of(sightings, places_m, method, subset, seed)
            found[name] = Located.of_arrays(found_m := np.zeros((len(folds), 2)), places_m)
            for test in folds == np.arange(FOLDS)[:, None]:
                known, tested = ([sightings[i] for i in np.flatnonzero(m)] for m in (~test, test))
                found_m[test] = train(known, places_m[~test]).locate(tested)
                advance(0.7 / FOLDS / len(subsets))
        ranked = sorted(found, key=lambda name: -found[name].errors_m.mean())
        best, height_m = found[ranked[-1]], float(np.median(places_m[:, 2]))
        heard_db = powers_db(sightings)
        site = Site(
            method=ranked[-1],
            uncertainty_m=best.figures()["p90_m"],
            height_m=height_m,
            powers_db=(heard_db.min() - _MARGIN_DB, heard_db.max() + _MARGIN_DB),
            misfit=3 * np.quantile(misfits(sightings, best.estimates, height_m), 0.9) + 0.01,
            calibration=calibration,
            model=trainers[ranked[-1]](sightings, places_m),
        )
    return Fitted(site, {name: found[name] for name in ranked})


def trainer_of(
    sightings: Sequence[Sighting], places_m: Floats, method: str, inputs: Inputs, seed: int = 0
) -> Trainer:
    """With the settings that suit this survey."""
    if method == "svr":
        settings = searched(sightings, places_m, inputs, folds_of(places_m, seed), seed)
        return partial(fit_svr, inputs=inputs, settings=settings)
    return (
        partial(fit_chain, seed=seed)
        if method == "chain"
        else partial(fit_geometry, name=inputs[0])
    )

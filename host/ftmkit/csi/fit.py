"""From a survey to a site. The inputs are chosen by cross-validation on held-out places."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import UserError
from ..learning import Advance
from ..report.positions import Located, Summary
from ..text import counted
from .angles import Sightings, sighting_of
from .arrays import subarrays_of
from .capture import Floats
from .chain import fit_chain
from .geometry import fit_geometry
from .places import folds_of
from .references import Survey, calibrated_at
from .site import Model, Site, angle_residuals, powers_db
from .svr import INPUTS, Inputs, fit_svr, tune

Trainer = Callable[[Sightings, Floats], Model]

METHODS: dict[str, list[Inputs]] = {
    "svr": [each for size in (1, 2, 3) for each in combinations(INPUTS, size)],
    "chain": [("amplitude", "angle")],
    "triangulation": [("angle",)],
    "trilateration": [("amplitude",), ("delay",)],
}
_MARGIN_DB = 3
_REMARK = "The calibration and the search saw these places too, so the figures are a little low."


class Fitted(NamedTuple):
    site: Site
    held_out: dict[str, Located]  # of each candidate, the chosen one last

    def summary(self) -> Summary:
        site, found = self
        about = f"{site.method}, from {counted(site.calibration.references, 'capture')}."
        summary = Summary.of_held_out(found, about, _REMARK, site.panels_m, "capture")
        return summary._replace(figures={"method": site.method} | summary.figures)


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
    advance: Advance = lambda share: None,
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
            found[name] = Located.of_arrays(found_m := np.zeros((len(places_m), 2)), places_m)
            for test in folds:
                known, tested = ([sightings[i] for i in np.flatnonzero(m)] for m in (~test, test))
                found_m[test] = train(known, places_m[~test]).locate(tested)
                advance(0.7 / len(folds) / len(subsets))
        ranked = sorted(found, key=lambda name: -found[name].errors_m.mean())
        best, height_m = found[ranked[-1]], float(np.median(places_m[:, 2]))
        heard_db = powers_db(sightings)
        residuals = angle_residuals(sightings, best.estimates, height_m)
        site = Site(
            method=ranked[-1],
            uncertainty_m=best.figures()["p90_m"],
            height_m=height_m,
            powers_db=(heard_db.min() - _MARGIN_DB, heard_db.max() + _MARGIN_DB),
            misfit=3 * np.quantile(residuals, 0.9) + 0.01,
            calibration=calibration,
            model=trainers[ranked[-1]](sightings, places_m),
        )
    return Fitted(site, {name: found[name] for name in ranked})


def trainer_of(
    sightings: Sightings, places_m: Floats, method: str, inputs: Inputs, seed: int = 0
) -> Trainer:
    """A function that fits `method`, with hyperparameters that are tuned on this survey."""
    if method == "svr":
        return partial(fit_svr, inputs=inputs, values=tune(sightings, places_m, inputs, seed))
    if method == "chain":
        return partial(fit_chain, seed=seed)
    return partial(fit_geometry, name=inputs[0])

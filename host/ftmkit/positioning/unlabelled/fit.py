"""The most probable layout, and its covariance."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from ...learning import Floats
from .density import Radio
from .layout import Area, Layout
from .likelihood import Likelihood, pair_gradients, pair_information
from .walk import Walk

ANYWHERE_M = 100  # the prior's standard deviation for a place

_ROUNDS, _EVALUATIONS = 6, 15  # at most, and in each
_SETTLED = 3  # a round's gain in log posterior, below which it is the last


class Fitted(NamedTuple):
    layout: Layout
    log_posterior: float
    curvature: Floats  # by the free parameters, which start with the free places


def freedom(anchors: int, scale: float, offset_m: float, bias_m: float) -> Layout:
    """The prior's standard deviations, with the anchors pinned."""
    radio, area = Radio(scale, offset_m, 1, 0.7, 0.7), Area(ANYWHERE_M, ANYWHERE_M, 2)
    return Layout(np.zeros((anchors, 2)), np.full(anchors, bias_m), radio, area)


def fit(walk: Walk, start: Layout, sigmas: Layout) -> Fitted:
    """The optimum near `start`. Each round chooses the points of integration anew."""
    prior = Layout(start.places, 0 * start.biases_m, Radio(), start.area._replace(log_radius=2))
    for _ in range(_ROUNDS):
        with _thread_pools().limit(limits=1):  # the matrices are too small to share out
            fitted, gain = _improved(walk, start, prior.vector, sigmas.vector)
        if gain < _SETTLED:
            break
        start = fitted.layout
    return fitted


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # it has a pool of its own

    return ThreadpoolController()


def _improved(walk: Walk, start: Layout, means: Floats, sigmas: Floats) -> tuple[Fitted, float]:
    from scipy.optimize import minimize  # slow to import, and a few scans need no fit

    if likelihood := Likelihood(walk, start) if len(walk) else None:
        start = replace(start, area=likelihood.area(start))
    free, origin, weight = sigmas > 0, start.vector, walk.weight
    precisions = np.divide(1, sigmas**2, where=free, out=np.zeros(len(free)))

    @cache  # the search evaluates its start and its end again
    def posterior(*values: float) -> tuple[float, Floats, Floats]:
        """Its logarithm, its gradient, and each scan's gradient."""
        vector = np.array(values)
        layout, off = Layout.of(vector), vector - means
        scores, gradients = likelihood.gradients(layout) if likelihood else (off[:0], off[None][:0])
        log = weight * scores.sum() - precisions @ off**2 / 2
        gradient = weight * gradients.sum(axis=0) - precisions * off
        if len(walk.pairs):
            scores, of_pairs = pair_gradients(walk.pairs, layout)
            log, gradient = log + scores.sum(), gradient + of_pairs.sum(axis=0)
        return float(log), gradient, gradients

    def at(vector: Floats) -> Fitted:
        """The outer product of the scans' gradients stands for the curvature."""
        layout, (log, _, gradients) = Layout.of(vector), posterior(*vector)
        curvature = np.diag(precisions) + weight * gradients.T @ gradients
        curvature += pair_information(walk.pairs, layout) if len(walk.pairs) else 0
        return Fitted(layout, log, curvature[np.ix_(free, free)])

    # In these directions a step of 1 is about a standard error, and at most a metre.
    _, before, curvature = at(origin)
    values, vectors = np.linalg.eigh(curvature + np.eye(free.sum()))
    basis = np.eye(len(free))[:, free] @ vectors / np.sqrt(values)

    def cost(step: Floats) -> tuple[float, Floats]:
        log, gradient, _ = posterior(*origin + basis @ step)
        return -log, -gradient @ basis

    options, bounds = {"maxfun": _EVALUATIONS, "gtol": 0.1}, [(-4, 4)] * free.sum()
    found = minimize(cost, np.zeros(free.sum()), jac=True, bounds=bounds, options=options)
    fitted = at(origin + basis @ found.x)
    return fitted, fitted.log_posterior - before

"""The most probable layout, and its covariance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...learning import Floats
from .density import Radio
from .layout import Area, Layout
from .likelihood import Likelihood, pair_gradients
from .walk import Walk

ANYWHERE_M = 100  # the prior's standard deviation for a place

_EVALUATIONS = 15  # in a round


class Fitted(NamedTuple):
    layout: Layout
    log_posterior: float
    curvature: Floats  # by the free parameters, which start with the free places


def freedom(anchors: int, scale: float, offset_m: float, bias_m: float) -> Layout:
    """The prior's standard deviations, with the anchors pinned."""
    radio, area = Radio(scale, offset_m, 1, 0.7, 0.7), Area(ANYWHERE_M, ANYWHERE_M, 1)
    return Layout(np.zeros((anchors, 2)), np.full(anchors, bias_m), radio, area)


def fit(walk: Walk, start: Layout, sigmas: Layout, rounds: int = 2) -> Fitted:
    """The optimum near `start`. Each round chooses the points of integration anew."""
    prior = replace(start, biases_m=0 * start.biases_m, radio=Radio())
    prior = Layout.of(np.where(sigmas.vector > 0, prior.vector, start.vector))
    for _ in range(rounds):
        start = (fitted := _improved(walk, start, prior.vector, sigmas.vector)).layout
    return fitted


def _improved(walk: Walk, start: Layout, means: Floats, sigmas: Floats) -> Fitted:
    from scipy.optimize import minimize  # slow to import, and a few scans need no fit

    free, origin, weight = sigmas > 0, start.vector, walk.weight
    precisions = np.divide(1, sigmas**2, where=free, out=np.zeros(len(free)))
    likelihood = Likelihood(walk, start) if len(walk) else None

    def posterior(vector: Floats) -> tuple[float, Floats, Floats]:
        """Its logarithm, its gradient, and the outer product of the scores for its curvature."""
        layout, off = Layout.of(vector), vector - means
        log, gradient, curvature = -precisions @ off**2 / 2, -precisions * off, np.diag(precisions)
        parts = [(weight, *likelihood.gradients(layout))] if likelihood else []
        parts += [(1, *pair_gradients(walk.pairs, layout))] if len(walk.pairs) else []
        for share, scores, gradients in parts:
            log, gradient = log + share * scores.sum(), gradient + share * gradients.sum(axis=0)
            curvature += share * gradients.T @ gradients
        return float(log), gradient, curvature[np.ix_(free, free)]

    # In these directions a step of 1 is about a standard error, and at most a metre.
    values, vectors = np.linalg.eigh(posterior(origin)[2] + np.eye(free.sum()))
    basis = np.eye(len(free))[:, free] @ vectors / np.sqrt(values)

    def cost(step: Floats) -> tuple[float, Floats]:
        log, gradient, _ = posterior(origin + basis @ step)
        return -log, -gradient @ basis

    options, bounds = {"maxfun": _EVALUATIONS, "gtol": 0.1}, [(-4, 4)] * free.sum()
    found = minimize(cost, np.zeros(free.sum()), jac=True, bounds=bounds, options=options)
    log, _, curvature = posterior(vector := origin + basis @ found.x)
    return Fitted(Layout.of(vector), log, curvature)

"""Measuring a compiled model against its estimator, and warning of what it has lost."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from .built import Built
from .deviation import CLOSE, Deviation, Original, percent
from .graph import Graph
from .program import Program

log = logging.getLogger(__name__)

_AGREEING = 0.995  # of a classifier's labels, below which there is a warning
_RELATIVE = 0.05  # the same for the relative error of a log link


def measured(built: Built, estimator: Any, original: Original) -> Built:
    """With its `deviations`, and a classifier with its `agreement`."""
    graph, rows = original.graph, original.samples
    if not (graph.classes and isinstance(built.program, Program)):
        return replace(built, deviations=Deviation.of(original.misses(built.program)))
    labels, off = graph.predict(rows).tolist(), None
    if not isinstance(estimator, Graph):
        from .estimators import own_labels

        labels = own_labels(estimator, graph, rows)
    if graph.classes.probabilities:
        off = Deviation.of(np.abs(built.predict_proba(rows) - graph.predict_proba(rows)))
    same = [
        ours == theirs for ours, theirs in zip(built.predict(rows).tolist(), labels, strict=True)
    ]
    return replace(built, deviations=off, agreement=float(np.mean(same)))


def warn_of_loss(built: Built, original: Original, default: int | None) -> None:
    """`default` is the budget to which it was reduced, if the caller did not choose that."""
    if built.agreement is not None:
        is_off = built.agreement < _AGREEING
        how = f"agrees on {percent(built.agreement)} of the labels"
    else:
        misses, link = original.misses(built.program), original.graph.link
        is_off = any(np.percentile(misses, 99, axis=0) > CLOSE * original.spans.min(axis=0))
        how = f"is off by {built.deviations}"
        if link and link.function == "exp" and not is_off:
            lost = np.mean(misses > _RELATIVE * np.abs(original.answers - link.offset))
            is_off = bool(lost > CLOSE)
            how = f"{percent(float(lost))} of its answers are over {_RELATIVE:.0%} off"
    if is_off or (default and original.graph.has_trees):
        why = f" The default budget is {default:,} bytes: give a larger one." if default else ""
        log.warning("%s takes the place of the model, and %s.%s", built.program.summary, how, why)

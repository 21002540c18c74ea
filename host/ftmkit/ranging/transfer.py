"""A model's site, and how much of its correction transfers to another."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ftmtag.features import FULL_TRUST

from ..learning import Floats
from ..learning.folds import grouped_folds
from .examples import Examples
from .model import MAX_ANCHORS, MM

_FOLDS = 3
HARMFUL = 1.05  # times the error with no training


def anchors_of(examples: Examples) -> list[str]:
    """The most heard ones. Sessions that name none count as of one anchor, whose name is empty."""
    numbers, counts = np.unique(examples.anchor, return_counts=True)
    most_heard = numbers[np.argsort(-counts, kind="stable")[:MAX_ANCHORS]]
    return sorted(examples.anchors[number] for number in most_heard)


def transfer_of(examples: Examples, estimates_m: Callable[[Examples, Examples], Floats]) -> int:
    """In 32nds: the most that did no harm at any held-out site, and good over all of them.

    `estimates_m` trains on its first argument and answers for its second. Anchors and runs of one
    site share its walls, so they show nothing of another, and one site gives 0.
    """
    site = _sites(examples)
    if examples.rssi_only or not (folds := grouped_folds(site, 0, _FOLDS)):
        return 0
    builtin_m, corrections_m = examples.frames_mm * MM, np.zeros(len(examples))
    for test in folds:
        corrections_m[test] = estimates_m(examples[~test], examples[test]) - builtin_m[test]
    sums_m = np.array(
        [
            np.bincount(site, np.abs(builtin_m + share * corrections_m - examples.true_m))
            for share in np.linspace(0, 1, FULL_TRUST + 1)
        ]
    )
    harmless = (sums_m <= HARMFUL * sums_m[0]).all(axis=1)
    helpful = sums_m.sum(axis=1) < sums_m[0].sum()
    return int(np.flatnonzero(harmless & helpful).max(initial=0))


def _sites(examples: Examples) -> np.ndarray:
    """A number for each session. Runs that share an anchor are of one site."""
    size = len(examples.runs) + len(examples.anchors)
    edges = examples.run, len(examples.runs) + examples.anchor
    graph = coo_array((np.ones(len(examples)), edges), shape=(size, size))
    return np.asarray(connected_components(graph, directed=False)[1][examples.run])

"""From the trials to a plan: which methods, in what shares, and with whose synthetic scans."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .folds import BLOCKS
from .method import Guesses
from .site import Method, blended
from .survey import Survey
from .trials import NEITHER, Trial, error_m, errors_m


class Plan(NamedTuple):
    trials: dict[Method, Trial]
    shares: dict[Method, float]
    guesses: Guesses


def plans(found: Mapping[Method, Mapping[str, Trial]], tested: Survey) -> dict[str, Plan]:
    """The best for each source of synthetic scans, which only the methods that it helps take."""

    def plan(source: str) -> Plan:
        trials = {}
        for name, by_source in found.items():
            plain, filled = by_source[NEITHER], by_source.get(source, by_source[NEITHER])
            trials[name] = filled if gains(filled.guesses, plain.guesses, tested) else plain
        guesses = {name: trial.guesses for name, trial in trials.items()}
        mixed = [Plan(trials, shares, blended(guesses, shares)) for shares in _mixtures([*found])]
        return min(mixed, key=lambda each: error_m(each.guesses, tested))

    return {source: plan(source) for source in max(found.values(), key=len)}


def chosen(by_source: Mapping[str, Plan], tested: Survey) -> Plan:
    """The whole must gain too: beside a map, a better cascade often adds nothing."""
    best = min(by_source.values(), key=lambda plan: error_m(plan.guesses, tested))
    return best if gains(best.guesses, by_source[NEITHER].guesses, tested) else by_source[NEITHER]


def gains(new: Guesses, old: Guesses, tested: Survey) -> bool:
    """By more than one standard error, with each place counted once."""
    blocks = tested.places(most=BLOCKS)
    gains_m = errors_m(old, tested) - errors_m(new, tested)
    gains_m = np.bincount(blocks, gains_m) / np.bincount(blocks)
    return bool(gains_m.mean() > gains_m.std(ddof=1) / len(gains_m) ** 0.5)


def _mixtures(methods: list[Method]) -> list[dict[Method, float]]:
    """Each alone, and each in a mean with others: their errors differ, and partly cancel."""
    alone = [{name: 1.0} for name in methods]
    pairs = [{a: s, b: 1 - s} for a, b in combinations(methods, 2) for s in (0.25, 0.5, 0.75)]
    trios = [dict.fromkeys(methods, 0.25) | {name: 0.5} for name in methods if methods[2:]]
    return alone + pairs + trios

"""Models for tests that are not about the search."""

from ftmkit.ranging.examples import examples_of
from ftmkit.ranging.learn import Learner, Plan
from sk2mpy import DEFAULT_BUDGET


def bound(rows, family="linear", features="auto", budget=DEFAULT_BUDGET):
    """As `train` makes it, with the first settings and without the test on unseen distances."""
    return Learner(examples_of(rows, features), Plan(family, budget, trials=0)).model()


def learnt(*arguments, **options):
    """The same, for any site."""
    return bound(*arguments, **options).anywhere()


def summaries(truths_m, chip_m, **more):
    return [{"true_m": t, "dist_est_m": c} | more for t, c in zip(truths_m, chip_m, strict=True)]

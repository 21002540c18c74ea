"""Models for tests that are not about the search."""

from ftmkit import simulation
from ftmkit.ranging.examples import examples_of
from ftmkit.ranging.selection import Learner, Plan
from sk2mpy import DEFAULT_BUDGET


def bound(rows, family="linear", features="auto", budget=DEFAULT_BUDGET):
    """As `train` makes it, with the first settings and without the test on unseen distances."""
    return Learner(examples_of(rows, features), Plan(family, budget, trials=0)).model()


def learnt(*arguments, **options):
    """The same, for any site."""
    return bound(*arguments, **options).anywhere()


def summaries(truths_m, chip_m, **more):
    return [{"true_m": t, "dist_est_m": c} | more for t, c in zip(truths_m, chip_m, strict=True)]


def tree_at_budget():
    """One that fills the default budget, and its data."""
    rows = simulation.campaign([2 + i / 2 for i in range(90)], sessions=110)
    model = bound(rows, "tree", "frames", DEFAULT_BUDGET + 2250)  # a tree leaves some spare
    assert DEFAULT_BUDGET - 200 < model.built().footprint.ram_bytes <= DEFAULT_BUDGET
    return rows, model

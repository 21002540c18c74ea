"""Three public sets, of 2, 10 and 30 inputs, each with a number to estimate and a class to tell.

The compiler is not to be tuned on them. 30% of each is held out, and the rows are shuffled.
"""

import csv
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from paper_data import Split


class Tasks(NamedTuple):
    regression: Split
    classification: Split  # of the same rows, with labels from 0


def fusic(data_folder: Path) -> Tasks:
    """Range and RSSI, split by place. The classes are three bins of the true distance."""
    with (data_folder / "prepared" / "fusic.csv").open(encoding="utf-8") as file:
        rows = [*csv.DictReader(file)]
    table = np.array([[row["dist_est_m"], row["rssi_dbm"], row["true_m"]] for row in rows], float)
    places = [f"{row['run']} {row['place']}" for row in rows]
    return _with_bins(_split(table[:, :2], table[:, 2], places))


def diabetes() -> Tasks:
    """In its own units. The classes are three bins of the disease's progression."""
    x, y = load_diabetes(return_X_y=True, scaled=False)
    return _with_bins(_split(x, y, range(len(y))))


def breast_cancer() -> Tasks:
    """The number to estimate is the log-odds that a logistic regression gives the diagnosis."""
    x, y = load_breast_cancer(return_X_y=True)
    labelled = _split(x, y, range(len(y)))
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    odds = logistic.fit(labelled.train_x, labelled.train_y).decision_function
    numbers = labelled._replace(
        train_y=odds(labelled.train_x), held_out_y=odds(labelled.held_out_x)
    )
    return Tasks(numbers, labelled)


def _split(x: Any, y: Any, groups: Any) -> Split:
    x = x.astype(np.float32).astype(np.float64)
    parts = next(GroupShuffleSplit(test_size=0.3, random_state=0).split(x, groups=[*groups]))
    train, held_out = map(np.random.default_rng(0).permutation, parts)
    return Split(x[train], y[train], x[held_out], y[held_out])


def _with_bins(data: Split) -> Tasks:
    """Each bin holds a third of the training rows."""
    edges = np.quantile(data.train_y, [1 / 3, 2 / 3])
    train, held_out = (np.digitize(y, edges).astype(float) for y in (data.train_y, data.held_out_y))
    return Tasks(data, Split(data.train_x, train, data.held_out_x, held_out))

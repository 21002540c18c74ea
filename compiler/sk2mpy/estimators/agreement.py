"""A graph is read from attributes, so it is held against the estimator's own answers."""

import logging
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..deviation import CLOSE, Original
from ..errors import CompileError
from ..graph import Graph
from ..heads import Label
from ..ir import Floats
from ..nodes import Neighbours
from .inputs import column_names
from .labels import plain
from .registry import kind_of

log = logging.getLogger(__name__)

_COMPARED = 300  # rows
_OTHER_LABELS = 0.01  # the share that may differ, since rounding decides a tie
_OTHER_PROBABILITY = 0.005  # on average. libsvm couples pairs only to about this


def require_agreement(estimator: Any, graph: Graph, rows: Floats) -> None:
    """Rows that lack a value which the graph needs are left out."""
    rows = rows[~np.isnan(rows[:, graph.needed]).any(axis=1)]
    if not len(rows := rows[:: len(rows) // _COMPARED + 1]):
        return
    rows = _with_unread_filled(graph, rows)
    misses, tied = _misses(estimator, graph, rows), _has_tied_neighbours(graph, rows)
    if not ((misses * ~tied[:, None]).mean(axis=0) <= 1).all():
        raise CompileError(
            f"{type(estimator).__name__} does not answer as its fitted attributes say. It has an "
            "option that is not supported, or is too ill-conditioned: for a GP, raise alpha."
        )
    if (differing := tied & (misses > 1).any(axis=1)).any():
        log.warning(
            "For %d of %d samples, scikit-learn chooses others among equally near neighbours, and "
            "answers differently. The compiled model takes the first.",
            differing.sum(),
            len(rows),
        )


def own_labels(estimator: Any, graph: Graph, rows: Floats) -> list[Label]:
    """Those of the estimator itself, which may break a tie otherwise than its graph."""
    return [*map(plain, _answers(estimator, graph, _with_unread_filled(graph, rows))[0])]


def _with_unread_filled(graph: Graph, rows: Floats) -> Floats:
    """A selector may refuse NaN even in a column that it drops."""
    is_read = np.isin(range(len(graph.inputs)), graph.columns.source)
    return np.where(np.isnan(rows) & ~is_read, 0, rows)


def _misses(estimator: Any, graph: Graph, rows: Floats) -> Floats:
    """For each row, how far its answers are off, in units of what is allowed on average."""
    answers, shares = _answers(estimator, graph, rows)
    if not graph.classes:
        off = np.abs(graph.run(rows) - answers.reshape(len(rows), -1))
        return np.asarray(off / Original(graph, rows).spans / (CLOSE / 10))
    labels = [graph.classes.labels[i] for i in graph.classes.indices(graph.run(rows))]
    others = [plain(theirs) != ours for theirs, ours in zip(answers, labels, strict=True)]
    misses = [np.divide(others, _OTHER_LABELS)]
    if shares is not None:
        misses.append(np.abs(graph.predict_proba(rows) - shares) / _OTHER_PROBABILITY)
    return np.column_stack(misses)


def _answers(estimator: Any, graph: Graph, rows: Floats) -> tuple[NDArray[Any], Floats | None]:
    """Its answers or labels, and its probabilities if the graph has them."""
    has_shares = bool(graph.classes and graph.classes.probabilities)
    if kind_of(estimator) == "xgboost.Booster":
        answers = estimator.inplace_predict(rows, validate_features=False)
    elif kind_of(estimator) == "lightgbm.Booster":
        answers = estimator.predict(rows)
    else:
        shares = _called(estimator, "predict_proba", rows) if has_shares else None
        return _called(estimator, "predict", rows), shares
    # A booster answers with probabilities, but for XGBoost's multi:softmax.
    if not graph.classes or (answers.ndim == 1 and graph.outputs > 1):
        return answers, None
    shares = answers if answers.ndim > 1 else np.column_stack([1 - answers, answers])
    return shares.argmax(axis=1), shares if has_shares else None


def _called(estimator: Any, method: str, rows: Floats) -> NDArray[Any]:
    given: Any = rows.copy()  # a step may work in place
    if names := column_names(estimator):
        import pandas as pd  # slow to import

        given = pd.DataFrame(given, columns=names)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return np.asarray(getattr(estimator, method)(given))
        except (AttributeError, TypeError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise CompileError(
                f"{type(estimator).__name__} itself fails on the samples: {reason}"
            ) from None


def _has_tied_neighbours(graph: Graph, rows: Floats) -> NDArray[np.bool_]:
    """Whether the first point left out is as near as the last one taken."""
    *steps, node = graph.nodes
    if not isinstance(node, Neighbours) or node.k == len(node.points):
        return np.zeros(len(rows), dtype=bool)
    for step in steps:
        rows = step.run(rows)
    points, order = np.array(node.points), 2 if node.metric == "euclidean" else 1
    edges = [np.sort(np.linalg.norm(points - row, order, axis=1))[node.k - 1 :][:2] for row in rows]
    last, following = np.transpose(edges)
    return np.asarray(np.isclose(last, following, rtol=1e-7, atol=0))

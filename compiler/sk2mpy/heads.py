"""What becomes of a model's scores: a regressor's link, or a classifier's labels."""

from itertools import combinations
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from .ir import OPTIONAL, Floats, Ints, Record

Label = bool | int | float | str


def labelled(labels: list[Label], indices: Ints) -> NDArray[Any]:
    return np.asarray(np.array(labels)[indices])


def logistic(values: Floats) -> Floats:
    return np.asarray((1 + np.tanh(values / 2)) / 2)


class Link(Record):
    """The answer is `gain * function(score) + offset`."""

    function: Literal["exp", "square", "logistic"]
    gain: float = 1
    offset: float = 0

    def run(self, scores: Floats) -> Floats:
        function = {"exp": np.exp, "square": np.square, "logistic": logistic}[self.function]
        with np.errstate(over="ignore"):
            return np.asarray(self.gain * function(scores) + self.offset)  # type: ignore[operator]


class Classes(Record):
    """The label is that of the highest score, the first of equals.

    Two classes may have one score, which chooses the second if it is above 0. With `pairwise`
    there is a score for each pair (0, 1), (0, 2) ... (1, 2) ..., which above 0 is a vote for the
    pair's first class and otherwise for its second, and the label is that of the most votes.

    `probabilities` says how they follow from the scores:
        shares: they are the scores.
        softmax: of the scores.
        logistic, huber: the logistic of each score, or (score + 1) / 2 held within 0 and 1,
            divided by their sum.
        platt: logistic(gain * score + offset) is the probability of what the score votes for
            when it is above 0. Pairs are coupled by the second method of Wu, Lin and Weng (2004).
    With one score, all but shares give the probability of the second class.
    """

    labels: list[Label] = Field(min_length=1)
    pairwise: bool = False
    probabilities: Literal["shares", "softmax", "logistic", "huber", "platt"] | None = None
    # A gain and an offset for each score.
    platt: Annotated[list[tuple[float, float]], OPTIONAL] = Field(default=[])

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return [*combinations(range(len(self.labels)), 2)]

    def takes(self, scores: int) -> bool:
        counts = [len(self.pairs)] if self.pairwise else [len(self.labels)]
        counts += [1] * (len(self.labels) == 2 and self.probabilities != "shares")
        return scores in counts and len(self.platt) == scores * (self.probabilities == "platt")

    def indices(self, scores: Floats) -> Ints:
        if self.pairwise:
            winners = np.where(scores > 0, *np.transpose(self.pairs))
            return (winners[..., None] == np.arange(len(self.labels))).sum(axis=1).argmax(axis=1)  # type: ignore[no-any-return]
        if scores.shape[1] < len(self.labels):
            return (scores[:, 0] > 0).astype(np.int64)
        return np.asarray(scores.argmax(axis=1))

    def shares(self, scores: Floats) -> Floats:
        """The probabilities."""
        is_single = scores.shape[1] < len(self.labels)
        if self.probabilities == "platt":
            gain, offset = np.transpose(self.platt)
            scores = logistic(gain * scores + offset)
            if self.pairwise:
                return self._coupled(scores)
        elif self.probabilities == "huber":
            scores = ((scores + 1) / 2).clip(1e-30, 1)
        elif self.probabilities == "logistic" or is_single:
            scores = np.exp(-np.logaddexp(0, -scores.clip(-700)))
        elif self.probabilities == "softmax":
            scores = np.exp(scores - scores.max(axis=1, keepdims=True))
        scores = np.hstack([1 - scores, scores]) if is_single else scores
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))

    def _coupled(self, firsts: Floats) -> Floats:
        """The p of sum 1 with the least sum of (r_ji p_i - r_ij p_j)²."""
        count, (i, j) = len(self.labels), np.transpose(self.pairs)
        wins = np.zeros((len(firsts), count, count))
        wins[:, i, j], wins[:, j, i] = firsts, 1 - firsts
        squares = (wins**2).sum(axis=1)[:, None] * np.eye(count)
        shares = np.linalg.solve(squares - wins * wins.swapaxes(1, 2) + 1, np.ones(count))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

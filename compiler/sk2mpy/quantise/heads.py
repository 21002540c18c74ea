"""The stages that follow a model's scores: a link, or the choice of a class and its probability."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..encoding import EXACT
from ..heads import Classes, Link, logistic
from ..ir import Floats
from ..program import Classifier, Program
from ..stages import (
    LIMIT,
    SHARE_BITS,
    ArgMax,
    Coupling,
    Curve,
    IntDense,
    Normalise,
    Rescale,
    Stage,
    SubtractMax,
    through,
)
from .fixed import fraction_bits, rounded

_LINK_ROOM = 16  # how many times the samples' largest answer a link reaches
_PLAIN_SCORES = 6  # an exponential's samples that span more are given by their square roots
_PIECE_BITS = 8
_LOGIT_REACH = 12  # beyond which a probability is within 2**-17 of 0 or 1
_TAIL = -6  # below this the logistic is in proportion to exp, within 0.25%


def linked(link: Link, core: Program, scores: Floats, step: float | None) -> dict[str, Any]:
    """The fields of a program that change with the link. `scores` are those of the samples."""
    low, high = -17.0, 17.0
    rooted = link.function == "exp" and not step and bool(np.ptp(scores) > _PLAIN_SCORES)
    if link.function == "exp":
        high = scores.max() + math.log(_LINK_ROOM)
        low = max(scores.min() - 7, high - 17 * (1 + rooted))
    elif link.function == "square":
        high = np.abs(scores).max() * math.sqrt(_LINK_ROOM) + core.output_steps[0]
        low = -high
    largest = np.abs(link.run(np.linspace(low, high, 3))).max()
    step = step or 2.0 ** -fraction_bits(largest, (EXACT // 2) ** (1 + rooted))
    count = len(core.output_steps)

    def curve(scores: Floats) -> Floats:
        steps = link.run(scores) / step
        return np.sign(steps) * np.sqrt(np.abs(steps)) if rooted else steps

    stages = _sampled(curve, low, high, core.output_steps[0], count, 9)
    # Past its ends the curve is level, which is right only where the function is.
    ends = np.abs(through(stages, np.outer([LIMIT, -LIMIT], [1] * count))[:, 0])
    ceiling = {"exp": ends[0], "square": ends.min(), "logistic": 0}[link.function]
    steps = step if count == 1 else [step] * count
    fields = {"stages": core.stages + stages, "output_step": steps}
    return fields | {"ceiling": int(ceiling), "rooted": rooted}


def classifier(classes: Classes, core: Program) -> Classifier:
    count, step = len(core.output_steps), core.output_steps[0]
    is_positive = Rescale(low=[0] * count, high=[1] * count, up=[0] * count, down=[0] * count)
    choice: list[Stage] = [is_positive if count < len(classes.labels) else ArgMax()]
    if classes.pairwise:
        first, second = np.eye(len(classes.labels), dtype=int)[np.transpose(classes.pairs)]
        choice = [is_positive, _sums((first - second).T, second.sum(axis=0)), ArgMax()]
    stages = _probabilities(classes, count, step) if classes.probabilities else []
    return Classifier(labels=classes.labels, choice=choice, probabilities=stages)


def _probabilities(classes: Classes, count: int, step: float) -> list[Stage]:
    sampled, one = partial(_sampled, step=step, count=count, pieces_bits=7), 2**SHARE_BITS
    reach, is_single = _LOGIT_REACH, count < len(classes.labels) and not classes.pairwise
    both: list[Stage] = [_sums([[-1], [1]], [one, 0])]
    match classes.probabilities:
        case "shares":
            return [Normalise()]
        case "platt":
            one = one if is_single else 2**Coupling.BITS
            stages = _calibrated(classes, step, one)
            if is_single:
                return stages + both
            return [*stages, Coupling(classes=len(classes.labels)), Normalise()]
        case "huber" if is_single:
            return sampled(lambda s: (s.clip(-1, 1) + 1) / 2 * one, -1, 1, pieces_bits=1) + both
        case "huber":  # none is 0, so that classes which all score too low are equally likely
            line = sampled(lambda s: (s.clip(-1, 1) + 1) * 2**20 + 1, -1, 1, pieces_bits=1)
            return [*line, Normalise()]
        case _ if is_single:
            return sampled(lambda s: logistic(s) * one, -reach, reach, pieces_bits=8) + both
        case "logistic":
            moved = SubtractMax(ceiling=max(round(_TAIL / step), -EXACT))
            shift = moved.ceiling * step
            curve = sampled(lambda s: logistic(s + shift) * 2**21, -reach, 2 * reach, pieces_bits=9)
            return [moved, *curve, Normalise()]
    curve = sampled(lambda s: np.exp(s) * 60_000, -reach, 0)
    return [SubtractMax(ceiling=LIMIT), *curve, Normalise()]


def _calibrated(classes: Classes, step: float, one: int) -> list[Stage]:
    """Each score has a gain and an offset of its own, and then all take one curve."""
    gain, offset = np.transpose(classes.platt)
    reach = (_LOGIT_REACH + np.abs(offset)) / np.maximum(np.abs(gain), 1e-9)
    held = _rescale(-reach / step, reach / step, 14)
    value_step = step * 2.0 ** np.subtract(held.down, held.up)
    unit = 2.0 ** -min(fraction_bits(np.abs(gain * value_step).max(), 32_767), 23)
    logits = _sums(
        rounded(np.diag(gain * value_step / unit)),
        rounded((offset + gain * step * np.array(held.low)) / unit),
    )
    curve = _sampled(lambda s: logistic(s) * one, -_LOGIT_REACH, _LOGIT_REACH, unit, len(gain), 8)
    return [held, logits, *curve]


def _sums(weights: Any, bias: Any) -> IntDense:
    rows, starts = np.asarray(weights).tolist(), np.asarray(bias).tolist()
    return IntDense(weights=rows, bias=starts, shift=[0] * len(rows), relu=False)


def _rescale(low: Floats, high: Floats, bits: int) -> Rescale:
    """From a range of codes, rounded outward, to values of so many bits."""
    lows, highs = rounded(np.clip([np.floor(low), np.ceil(high)], -(2**28), 2**28))
    excess = np.frexp(highs - lows)[1] - bits
    up, down = np.maximum(-excess, 0).tolist(), np.maximum(excess, 0).tolist()
    return Rescale(low=lows.tolist(), high=highs.tolist(), up=up, down=down)


def _sampled(
    function: Callable[[Floats], Floats],
    low: float,
    high: float,
    step: float,
    count: int,
    pieces_bits: int,
) -> list[Stage]:
    """`function` of `count` values in units of `step`, as a broken line from `low` to `high`."""
    ends = np.outer([low, high], np.ones(count)) / step
    held = _rescale(ends[0], ends[1], pieces_bits + _PIECE_BITS)
    piece = 2.0 ** (_PIECE_BITS + held.down[0] - held.up[0])
    places = held.low[0] + piece * np.arange((held.high[0] - held.low[0]) // piece + 2)
    line = rounded(function(places * step))
    return [held, Curve(lines=[line.tolist()], bits=_PIECE_BITS)]

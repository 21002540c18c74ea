"""TransformedTargetRegressor."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import CompileError
from ..heads import Link
from ..ir import Floats
from .registry import Lowered, kind_of, lowered, lowers, nodes_of
from .scores import rescaled
from .wrappers import steps_of

_SCALERS = {f"sklearn.{name}Scaler" for name in ("MaxAbs", "MinMax", "Robust", "Standard")}
# Wide, to find out a function that is clipped somewhere.
_PROBES = np.outer([-1, 1], np.geomspace(0.01, 1e9, 100)).ravel()


@lowers("TransformedTargetRegressor")
def _transformed_target(model: Any) -> Lowered:
    return _undone(lowered(model.regressor_), model.transformer_)


def _undone(model: Lowered, transformer: Any) -> Lowered:
    """`model`, and then the inverse of `transformer`."""
    kind = kind_of(transformer)
    if kind == "sklearn.Pipeline":
        for step in reversed(steps_of(transformer)):
            model = _undone(model, step)
        return model
    if kind == "sklearn.FunctionTransformer":
        return _through_function(model, transformer)
    if kind not in _SCALERS:
        raise _refusal(type(transformer).__name__)
    scaler: Any = nodes_of(transformer)[0]
    gain = np.divide(scaler.scale, scaler.gain)
    return _through_line(model, gain, scaler.centre - gain * scaler.shift)


def _through_line(model: Lowered, gain: Any, offset: Any) -> Lowered:
    if not (link := model.link):
        return rescaled(model, gain, offset)
    if np.size(gain) > 1:
        raise _refusal("a scaler of several outputs around a link")
    gain, offset = np.asarray(gain).item(), np.asarray(offset).item()
    update = {"gain": gain * link.gain, "offset": gain * link.offset + offset}
    return replace(model, link=link.model_copy(update=update))


def _through_function(model: Lowered, transformer: Any) -> Lowered:
    """The function is recognised by its values, so it may be a lambda."""
    if (function := transformer.inverse_func) is None:
        return model
    name = f"the inverse_func {getattr(function, '__name__', function)}"

    def inverse(scores: Floats) -> Floats:
        rows = np.tile(scores[:, None], getattr(transformer, "n_features_in_", 1))
        try:
            answers = function(rows, **transformer.inv_kw_args or {})
            return np.asarray(answers, dtype=float).reshape(len(scores), -1)
        except Exception:  # it is the user's code
            raise _refusal(name) from None

    def equals(guess: Callable[[Floats], Floats]) -> bool:
        probes = _PROBES[np.abs(guess(_PROBES)) < 1e30]
        close = np.isclose(
            inverse(probes), guess(probes)[:, None], rtol=1e-6, atol=1e-9 * abs(rise)
        )
        return bool(len(probes) and close.all())

    with np.errstate(all="ignore"):
        start, middle, end = inverse(np.arange(3.0))[:, 0]
        rise = middle - start
        rate = np.log((end - middle) / rise)
        gain = rise / np.expm1(rate)
        offset = 0 if np.isclose(start, gain, rtol=1e-9, atol=0) else start - gain
        if equals(lambda s: rise * s + start):
            return _through_line(model, rise, start)
        if model.link:
            raise _refusal(f"{name} around a model that has a link itself")
        if equals(lambda s: rise * s**2 + start):
            return replace(model, link=Link(function="square", gain=rise, offset=start))
        if equals(lambda s: gain * np.exp(rate * s) + offset):
            link = Link(function="exp", gain=gain, offset=offset)
            return replace(rescaled(model, rate, 0), link=link)
    raise _refusal(name)


def _refusal(what: str) -> CompileError:
    return CompileError(
        f"TransformedTargetRegressor with {what} is not supported. These are: scalers, and the "
        "inverses of log, log1p, log10, log2 and sqrt."
    )

from typing import Any

import numpy as np
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from ..errors import CompileError
from ..nodes import Affine, Node
from .registry import lowers


@lowers(StandardScaler)
def _standard(scaler: Any) -> list[Node]:
    centre = scaler.mean_ if scaler.with_mean else 0
    return _affine(scaler, centre=centre, scale=scaler.scale_ if scaler.with_std else 1)


@lowers(RobustScaler)
def _robust(scaler: Any) -> list[Node]:
    centre = scaler.center_ if scaler.with_centering else 0
    return _affine(scaler, centre=centre, scale=scaler.scale_ if scaler.with_scaling else 1)


@lowers(MinMaxScaler)
def _min_max(scaler: Any) -> list[Node]:
    if scaler.clip:
        raise CompileError("MinMaxScaler(clip=True) is not supported: give `ranges` instead.")
    return _affine(scaler, gain=scaler.scale_, shift=scaler.min_)


def _affine(scaler: Any, **terms: Any) -> list[Node]:
    terms = {"centre": 0, "scale": 1, "gain": 1, "shift": 0} | terms
    count = scaler.n_features_in_
    return [Affine(**{name: np.broadcast_to(term, count).tolist() for name, term in terms.items()})]

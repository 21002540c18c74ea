"""What comes before the model: scalers, imputation, selection, projections and products."""

from typing import Any

import numpy as np

from ..errors import CompileError
from ..nodes import Columns, Node, Products
from .registry import lowers_step
from .tables import affine, dense, selection


@lowers_step("StandardScaler")
def _standard(scaler: Any) -> list[Node]:
    centre = scaler.mean_ if scaler.with_mean else 0
    scale = scaler.scale_ if scaler.with_std else 1
    return [affine(scaler.n_features_in_, centre=centre, scale=scale)]


@lowers_step("RobustScaler")
def _robust(scaler: Any) -> list[Node]:
    centre = scaler.center_ if scaler.with_centering else 0
    scale = scaler.scale_ if scaler.with_scaling else 1
    return [affine(scaler.n_features_in_, centre=centre, scale=scale)]


@lowers_step("MinMaxScaler")
def _min_max(scaler: Any) -> list[Node]:
    _require_no_clip(scaler)
    return [affine(scaler.n_features_in_, gain=scaler.scale_, shift=scaler.min_)]


@lowers_step("MaxAbsScaler")
def _max_abs(scaler: Any) -> list[Node]:
    _require_no_clip(scaler)
    return [affine(scaler.n_features_in_, scale=scaler.scale_)]


def _require_no_clip(scaler: Any) -> None:
    if getattr(scaler, "clip", False):
        raise CompileError(
            f"{type(scaler).__name__}(clip=True) is not supported: give ranges and clamp instead."
        )


@lowers_step("SimpleImputer")
def _imputer(imputer: Any) -> list[Node]:
    if str(imputer.missing_values) not in ("nan", "<NA>"):
        raise CompileError(
            f"SimpleImputer(missing_values={imputer.missing_values!r}) is not supported: use NaN."
        )
    if imputer.add_indicator and len(imputer.indicator_.features_):
        raise CompileError("SimpleImputer(add_indicator=True) is not supported.")
    if any(isinstance(each, str) for each in imputer.statistics_):
        raise CompileError("A SimpleImputer of text is not supported: inputs are numbers.")
    kept = np.flatnonzero(~np.isnan(imputer.statistics_.astype(float)))  # not the empty columns
    fill = imputer.statistics_[kept].astype(getattr(imputer, "_fill_dtype", float))
    return [Columns(source=kept.tolist(), fill=fill.astype(float).tolist())]


@lowers_step(
    "GenericUnivariateSelect",
    "RFE",
    "RFECV",
    "SelectFdr",
    "SelectFpr",
    "SelectFromModel",
    "SelectFwe",
    "SelectKBest",
    "SelectPercentile",
    "SequentialFeatureSelector",
    "VarianceThreshold",
)
def _selector(selector: Any) -> list[Node]:
    return [selection(selector.get_support(indices=True))]


@lowers_step("PCA", "IncrementalPCA")
def _pca(pca: Any) -> list[Node]:
    weights = pca.components_.astype(float)
    if pca.whiten:
        spread = np.sqrt(pca.explained_variance_)
        weights /= np.maximum(spread, np.finfo(spread.dtype).eps)[:, None]
    return [dense(weights, -weights @ pca.mean_)]


@lowers_step("TruncatedSVD")
def _svd(svd: Any) -> list[Node]:
    return [dense(svd.components_)]


@lowers_step("LinearDiscriminantAnalysis")
def _discriminants(lda: Any) -> list[Node]:
    weights = lda.scalings_.T[: lda._max_components]
    return [dense(weights, -weights @ lda.xbar_ if lda.solver == "svd" else 0)]


@lowers_step("PolynomialFeatures")
def _polynomial(step: Any) -> list[Node]:
    if step.powers_.max() > 16:
        raise CompileError("PolynomialFeatures of a degree above 16 is not supported.")
    return [Products(powers=step.powers_.tolist())]


@lowers_step("FunctionTransformer")
def _identity(step: Any) -> list[Node]:
    """A fitted ColumnTransformer has one without a function for "passthrough"."""
    if step.func is not None:
        raise CompileError(
            "A FunctionTransformer of the inputs is not supported: fit the model on its results, "
            "and work them out on the chip."
        )
    return []

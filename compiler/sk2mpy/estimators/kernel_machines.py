"""Support vector regression and the mean of a Gaussian process."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.svm import SVR, NuSVR

from ..errors import CompileError
from ..ir import Floats
from ..nodes import Dense, KernelSum, Node
from .registry import lowers


@lowers(SVR, NuSVR)
def _svr(model: Any) -> list[Node]:
    if model.kernel not in ("rbf", "linear"):
        name = getattr(model.kernel, "__name__", model.kernel)
        raise CompileError(f"The SVR kernel {name} is not supported: use rbf or linear.")
    # They are sparse if the training rows were.
    centres, weights = (csr_array(m).toarray() for m in (model.support_vectors_, model.dual_coef_))
    if not len(centres):  # every row was within epsilon
        centres, weights = np.zeros((1, model.n_features_in_)), np.zeros((1, 1))
    if model.kernel == "linear":
        return [Dense(weights=(weights @ centres).tolist(), bias=model.intercept_.tolist())]
    return [_kernel_sum(None, (2 * model._gamma) ** -0.5, centres, weights, model.intercept_)]


class _Terms(NamedTuple):
    """`constant + factor * kernel`, which is all that the mean sees: white noise is not in it."""

    constant: float = 0
    factor: float = 0
    kernel: Any = None


@lowers(GaussianProcessRegressor)
def _gaussian_process(model: Any) -> list[Node]:
    if not hasattr(model, "alpha_"):  # unfitted, it answers with its prior
        raise CompileError("GaussianProcessRegressor is not a fitted scikit-learn estimator.")
    constant, factor, kernel = _terms(model.kernel_)
    weights = (model.alpha_.reshape(len(model.alpha_), -1) * model._y_train_std).T
    bias = constant * weights.sum(axis=1) + model._y_train_mean
    if kernel is None:
        raise CompileError(f"The kernel {model.kernel_} is not supported: it needs RBF or Matern.")
    nu = getattr(kernel, "nu", np.inf)
    order = None if nu == np.inf else nu
    return [_kernel_sum(order, kernel.length_scale, model.X_train_, factor * weights, bias)]


def _terms(kernel: Any) -> _Terms:
    kind = type(kernel)
    if kind in (kernels.RBF, kernels.Matern):
        return _Terms(factor=1, kernel=kernel)
    if kind in (kernels.ConstantKernel, kernels.WhiteKernel):
        return _Terms(constant=getattr(kernel, "constant_value", 0))
    if kind not in (kernels.Sum, kernels.Product):
        raise CompileError(
            f"The kernel {kind.__name__} is not supported. These are: RBF or Matern, "
            "in sums and products with ConstantKernel and WhiteKernel."
        )
    a, b = _terms(kernel.k1), _terms(kernel.k2)
    if a.kernel and b.kernel:
        raise CompileError(f"The kernel {kernel} is not supported: use one RBF or Matern term.")
    if kind is kernels.Sum:
        return _Terms(a.constant + b.constant, a.factor + b.factor, a.kernel or b.kernel)
    factor = a.constant * b.factor + a.factor * b.constant
    return _Terms(a.constant * b.constant, factor, (a.kernel or b.kernel) if factor else None)


def _kernel_sum(
    nu: float | None, length: Any, centres: Floats, weights: Floats, bias: Floats
) -> KernelSum:
    return KernelSum(
        nu=nu,
        length=np.broadcast_to(length, centres.shape[1]).tolist(),
        centres=centres.tolist(),
        weights=weights.tolist(),
        bias=bias.tolist(),
    )

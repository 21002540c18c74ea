"""Support vector machines and the mean of a Gaussian process."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ..errors import CompileError
from ..ir import Floats
from ..nodes import KernelSum, Node
from .labels import classes_of
from .registry import Lowered, kind_of, lowers
from .tables import dense, unpacked


@lowers("SVR", "NuSVR")
def _svr(model: Any) -> Lowered:
    return Lowered([_machine(model, unpacked(model.dual_coef_))])


@lowers("SVC", "NuSVC")
def _svc(model: Any) -> Lowered:
    duals, count = unpacked(model.dual_coef_), len(model.classes_)
    pairwise = count > 2
    if pairwise and model.break_ties:
        raise CompileError(f"{type(model).__name__}(break_ties=True) is not supported.")
    # A support vector has a dual coefficient against each class but its own.
    owner = np.repeat(range(count), model.n_support_)
    pairs = combinations(range(count), 2)
    weights = np.array([duals[j - 1] * (owner == i) + duals[i] * (owner == j) for i, j in pairs])
    # libsvm's sigmoid is for a pair's first class, and the one score of two classes is negated.
    offsets = -model._probB if pairwise else model._probB
    platt = np.column_stack([-model._probA, offsets]).tolist()
    classes = classes_of(model, "platt" if platt else None, pairwise=pairwise, platt=platt)
    return Lowered([_machine(model, weights)], classes=classes)


def _machine(model: Any, weights: Floats) -> Node:
    if model.kernel not in ("rbf", "linear"):
        name = getattr(model.kernel, "__name__", model.kernel)
        raise CompileError(
            f"The {type(model).__name__} kernel {name} is not supported: use rbf or linear."
        )
    centres = unpacked(model.support_vectors_)
    if not len(centres):  # every row was within epsilon
        centres, weights = np.zeros((1, model.n_features_in_)), np.zeros((1, 1))
    if model.kernel == "linear":
        return dense(weights @ centres, model.intercept_)
    return _kernel_sum(None, (2 * model._gamma) ** -0.5, centres, weights, model.intercept_)


class _Terms(NamedTuple):
    """`constant + factor * kernel`, which is all that the mean sees: white noise is not in it."""

    constant: float = 0
    factor: float = 0
    kernel: Any = None


@lowers("GaussianProcessRegressor")
def _gaussian_process(model: Any) -> Lowered:
    if not hasattr(model, "alpha_"):  # unfitted, it answers with its prior
        raise CompileError("GaussianProcessRegressor is not a fitted scikit-learn estimator.")
    constant, factor, kernel = _terms(model.kernel_)
    weights = (model.alpha_.reshape(len(model.alpha_), -1) * model._y_train_std).T
    bias = constant * weights.sum(axis=1) + model._y_train_mean
    if kernel is None:
        raise CompileError(f"The kernel {model.kernel_} is not supported: it needs RBF or Matern.")
    nu = getattr(kernel, "nu", np.inf)
    order = None if nu == np.inf else nu
    node = _kernel_sum(order, kernel.length_scale, model.X_train_, factor * weights, bias)
    return Lowered([node])


def _terms(kernel: Any) -> _Terms:
    kind = kind_of(kernel)
    if kind in ("sklearn.RBF", "sklearn.Matern"):
        return _Terms(factor=1, kernel=kernel)
    if kind in ("sklearn.ConstantKernel", "sklearn.WhiteKernel"):
        return _Terms(constant=getattr(kernel, "constant_value", 0))
    if kind not in ("sklearn.Sum", "sklearn.Product"):
        raise CompileError(
            f"The kernel {type(kernel).__name__} is not supported. These are: RBF or Matern, "
            "in sums and products with ConstantKernel and WhiteKernel."
        )
    a, b = _terms(kernel.k1), _terms(kernel.k2)
    if a.kernel and b.kernel:
        raise CompileError(f"The kernel {kernel} is not supported: use one RBF or Matern term.")
    if kind == "sklearn.Sum":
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

"""A user's own scikit-learn estimator in the place of a model family."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from pydantic import ValidationError
from sklearn import config_context
from sklearn.base import clone, is_regressor

from ..errors import UserError
from ..learning import Floats
from .model import Model

CUSTOM = "custom"


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with `seed` for each `random_state` that is not set."""
    if isinstance(estimator, type) or not (
        hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
    ):
        raise UserError(f"{estimator!r:.60} is no scikit-learn regressor or pipeline, as SVR() is.")
    unset = [name for name, value in estimator.get_params().items() if value is None]
    return clone(estimator).set_params(**{n: seed for n in unset if n.endswith("random_state")})


class CustomRegressor:
    """The estimator gets its inputs as a DataFrame, so that its steps can name the features."""

    def __init__(self, estimator: Any, names: Sequence[str]) -> None:
        self._estimator, self._names = clone(estimator), list(names)

    def fit(self, inputs: Floats, targets: Floats) -> Self:
        with config_context(skip_parameter_validation=False):
            self._estimator.fit(self._named(inputs), targets)
        return self

    def predict(self, inputs: Floats) -> Floats:
        return np.ravel(self._estimator.predict(self._named(inputs)))

    def pipeline(self) -> Any:
        return self._estimator

    def _named(self, inputs: Floats) -> Any:
        import pandas

        return pandas.DataFrame(inputs, columns=self._names)


def storable(model: Model) -> Model:
    """Within a model file's limits. A large forest's float form is not, and no board needs it."""
    with suppress(ValidationError):
        return Model.model_validate(model.model_dump())
    try:
        return Model.model_validate(model.model_dump(exclude={"float_form"}))
    except ValidationError as error:
        reason = error.errors()[0]["msg"]
        raise UserError(f"The estimator is too large for a model file: {reason}.") from None

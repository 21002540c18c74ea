"""A user's own scikit-learn estimator in the place of a model family."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from pydantic import ValidationError
from sklearn import config_context
from sklearn.base import clone, is_regressor

from ..errors import UserError
from ..learning import Floats, Ints
from .model import Model

CUSTOM = "custom"


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with `seed` for each `random_state` that is not set."""
    if isinstance(estimator, type) or not (
        hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
    ):
        raise UserError(f"{estimator!r:.60} is no scikit-learn regressor or pipeline, as SVR() is.")
    if isinstance(getattr(estimator, "cv", None), list):
        raise UserError("A search is fitted on part of the rows. Give it cv=GroupKFold(), no list.")
    unset = [name for name, value in estimator.get_params().items() if value is None]
    return clone(estimator).set_params(**{n: seed for n in unset if n.endswith("random_state")})


class CustomRegressor:
    """The estimator gets its inputs as a DataFrame, so that its steps can name the features."""

    def __init__(self, estimator: Any, names: Sequence[str]) -> None:
        self._estimator, self._names = clone(estimator), list(names)

    def fit(self, inputs: Floats, targets: Floats, places: Ints) -> Self:
        """A search with a splitter such as GroupKFold gets the `places` as its groups."""
        by_group = "Group" in type(getattr(self._estimator, "cv", None)).__name__
        try:
            with config_context(skip_parameter_validation=False):
                self._estimator.fit(
                    self._named(inputs), targets, **{"groups": places} if by_group else {}
                )
        except (ValueError, IndexError) as error:
            raise UserError(
                f"The estimator fails on {len(inputs):,} of the sessions: {error}"
            ) from error
        return self

    def predict(self, inputs: Floats) -> Floats:
        return np.ravel(self._estimator.predict(self._named(inputs)))

    def pipeline(self) -> Any:
        return self._estimator

    def _named(self, inputs: Floats) -> Any:
        import pandas

        return pandas.DataFrame(inputs, columns=self._names)


def storable(model: Model) -> Model:
    """`model`, less its float form if that is over a model file's limits. No board needs it."""
    with suppress(ValidationError):
        return Model.model_validate(model.model_dump())
    try:
        return Model.model_validate(model.model_dump(exclude={"float_form"}))
    except ValidationError as error:
        reason = error.errors()[0]["msg"]
        raise UserError(f"The estimator is too large for a model file: {reason}.") from None

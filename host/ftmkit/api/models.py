"""Features, estimates and calibration."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from ftmtag import features as firmware
from ftmtag.lines import FILTERED

from ..data.table import succeeded
from ..errors import UserError
from ..ranging import calibrate as calibrating
from ..ranging import model as stored
from ..ranging import predict as predicting
from ..ranging.filtering import checked_window_s
from ..ranging.sessions import session_of
from .outputs import reserved
from .tables import Data, PathLike, aligned, frame_of, sessions_in, table_of

_ESTIMATES = [*predicting.ESTIMATE_COLUMNS[:3], *FILTERED, "own_flag"]


class RangeModel(stored.Model):
    """A trained or calibrated model, in the integer form that a board runs.

    Attributes:
        name: What a board announces. It changes whenever the answers may.
        family: linear, tree, ..., or custom for your own estimator.
        inputs: The names of its features.
        training: Its `held_out_error_m`, `chip_error_m` and `coverage`, if it was trained.
    """

    def predict(
        self, data: Data, *, window_s: float | None = None, same_site: bool = False
    ) -> pd.DataFrame:
        """The table with this model's `own_est_m`. `ftmkit.predict` explains the arguments."""
        return predict(data, self, window_s=window_s, same_site=same_site)

    def save(self, path: PathLike) -> None:
        """Write the model file at `path`. An earlier model there is kept as a backup."""
        with reserved(path, "model") as target:
            super().save(target)

    def __repr__(self) -> str:
        return f"<RangeModel {self.name} on {', '.join(self.inputs)}>"

    __str__ = __repr__


def load_model(path: PathLike) -> RangeModel:
    """Read the model file at `path`, of this or any earlier version."""
    return model_of(path)


def model_of(model: stored.Model | PathLike, same_site: bool = False) -> RangeModel:
    if not isinstance(model, stored.Model | str | os.PathLike):
        given = type(model).__name__
        raise UserError(f"`model` takes what ftmkit.train gives, or its file, and no {given}.")
    found = model if isinstance(model, stored.Model) else stored.load_model(Path(model))
    return RangeModel(**dict(found.anywhere() if same_site else found))


def features(data: Data) -> pd.DataFrame:
    """The firmware's features, computed by the firmware's own code.

    Args:
        data: A measurement table, or what `ftmkit.read` takes.

    Returns:
        A column for each feature and a row for each session, with the index of `data`. The values
        are integers, held as floats since a feature that a session lacks is NaN.
    """
    rows, extractor = sessions_in(data), firmware.Features()
    values = np.array([extractor.update(session_of(row))[:] for row in rows], dtype=float)
    values[(values == firmware.MISSING) | [[not succeeded(row)] for row in rows]] = np.nan
    found = pd.DataFrame(values, columns=firmware.NAMES)
    return found if (indexed := aligned(found, rows, data)) is None else indexed


def predict(
    data: Data,
    model: stored.Model | PathLike | None = None,
    *,
    window_s: float | None = None,
    same_site: bool = False,
) -> pd.DataFrame:
    """Estimate each session's distance, exactly as a board does.

    Args:
        data: A measurement table, or what `ftmkit.read` takes.
        model: A model or its file. The default is the built-in estimate.
        window_s: Of the range filter: 6 by default, and 0 for none.
        same_site: These are the model's rooms, though none of its anchors is heard.

    Returns:
        A copy of the table with `own_est_m`, `own_filtered_m`, their 90% intervals and `own_flag`.
        They are NaN where a session gives no estimate. The filter takes the rows in their order.
    """
    rows, chosen = sessions_in(data), None if model is None else model_of(model, same_site)
    estimated = predicting.predict(rows, chosen, checked_window_s(window_s, rows))
    predicting.warn_of_flags(Counter(row["own_flag"] for row in estimated if "own_flag" in row))
    found = frame_of(estimated, _ESTIMATES)
    indexed = aligned(found, rows, data)
    table, found = (table_of(rows, data), found) if indexed is None else (data, indexed)
    return pd.DataFrame(table).assign(**{name: found[name].array for name in _ESTIMATES})


def calibrate(
    data: Data,
    model: stored.Model | PathLike | None = None,
    *,
    site: bool = False,
    same_site: bool = False,
) -> RangeModel:
    """Adapt a model to your anchors or site, from one known distance or a few.

    Args:
        data: Sessions with `true_m`: a measurement table, or what `ftmkit.read` takes.
        model: The model to adapt, or its file. The default is the built-in estimate.
        site: Make one calibration for every anchor, and not one each.
        same_site: These are the model's rooms, so the data's anchors join its own.

    Returns:
        A new model. `model` stays as it is.
    """
    base = None if model is None else model_of(model)
    return model_of(calibrating.calibrate(sessions_in(data), base, site, same_site)[0])

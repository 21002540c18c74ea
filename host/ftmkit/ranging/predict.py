"""The chip's answers on the host, from the firmware's own estimator."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Final, cast

import numpy as np

from ftmtag import estimator as firmware
from ftmtag import features, model_adapter
from ftmtag.intervals import outdoor_low_mm
from ftmtag.lines import FILTERED
from ftmtag.range_filter import WINDOW_S

from ..data.identity import mac_of
from ..data.table import Session, succeeded
from ..errors import UserError, log
from ..text import counted
from . import setups
from .filtering import Filter
from .model import SITE, Model
from .plausibility import require_possible
from .sessions import RSSI_COLUMNS, RTT_COLUMNS, session_of

FLAG_MEANINGS = {
    firmware.TOO_CLOSE: "too close to resolve, so no own_est: move the boards further apart",
    firmware.FEW_FRAMES: "with fewer than 4 valid frames, so no own_est",
    firmware.NO_RTT: "with no usable round-trip time, so no own_est",
    firmware.FALLBACK: "without an input of the model, so own_est is the built-in estimate",
    firmware.UNFAMILIAR: "unlike the model's training data, so own_est is nearer the built-in one",
    firmware.NEW_SITE: "away from the model's anchors, where it gives way to the built-in estimate "
    "as far as it is not known to hold. If these are the rooms of its training, give `same_site`",
}
ESTIMATE_COLUMNS: Final = ("own_est_m", "own_low_m", "own_high_m", "own_flag")
_COMPUTED = {*ESTIMATE_COLUMNS, *FILTERED}


def predict(
    rows: Sequence[Session], model: Model | None = None, window_s: float | None = WINDOW_S
) -> list[Session]:
    """The rows with `own_est_m`, `own_filtered_m`, their intervals and `own_flag`, as on a chip.

    Args:
        rows: Sessions, as `ftmkit.readers.read` gives them.
        model: The default is the built-in estimate.
        window_s: Of the range filter. With None the rows get no filtered range.
    """
    require_inputs(rows, model)
    warn_of_mismatch(rows, model)
    return list(estimates(rows, model, window_s))


def estimator_of(model: Model | None, in_batches: bool = False) -> firmware.Estimator:
    """A caller that runs the model `in_batches` by itself saves the time to generate its code."""
    if not model:
        return firmware.Estimator()

    def slowly(codes: Any) -> int:
        return int(model.integer_form.predict_int(np.array([codes]))[0])

    run = slowly if in_batches else model.built().module().predict_int
    return firmware.Estimator(model_adapter.Model(model.inputs, model.meta, run))


def estimates(
    rows: Iterable[Session], model: Model | None, window_s: float | None = None
) -> Iterator[Session]:
    """`predict`, a row at a time, for rows that are still arriving. It filters with `window_s`."""
    estimator, at_site = estimator_of(model), site_test(model, rows)
    range_filter = None if window_s is None else Filter(window_s * estimator.is_time_of_flight)
    for row in rows:
        estimator.at_site = at_site(row)
        estimator.update(session_of(row), mac_of(row.get("anchor", "")))
        result = without_estimate(row)
        own_mm, low_mm, high_mm = estimator.own_est_mm, estimator.low_mm, estimator.high_mm
        if own_mm is not None and low_mm is not None and high_mm is not None:
            result["own_est_m"] = own_mm / 1000
            result["own_low_m"], result["own_high_m"] = low_mm / 1000, high_mm / 1000
        if estimator.flag:
            result["own_flag"] = estimator.flag
        yield range_filter.add(result) if range_filter else result


def site_test(model: Model | None, rows: Iterable[Session]) -> Callable[[Session], bool]:
    """Whether a row's run has one of the model's anchors: at all, or in a stream so far."""
    macs, runs = model.site_macs if model else set(), set()

    def at_site(row: Session) -> bool:
        if mac_of(row.get("anchor", "")) in macs:
            runs.add(row.get("run"))
        return not macs or row.get("run") in runs

    for row in rows if macs and isinstance(rows, Sequence) else ():
        at_site(row)
    return at_site


def outdoor_low_m(row: Session) -> float | None:
    """Where its interval would start in the open, if that is the wide built-in one."""
    if not ("own_est_m" in row and "own_low_m" in row and "own_high_m" in row):
        return None
    lengths_m = row["own_est_m"], row["own_low_m"], row["own_high_m"]
    low_mm = outdoor_low_mm(*[round(1000 * each) for each in lengths_m])
    return None if low_mm is None else low_mm / 1000


def without_estimate(row: Session) -> Session:
    return cast(Session, {name: value for name, value in row.items() if name not in _COMPUTED})


def columns_in(rows: Sequence[Session]) -> set[str]:
    return {name for row in rows if succeeded(row) for name in row}


def require_inputs(rows: Sequence[Session], model: Model | None) -> None:
    """Refuse data on which the estimator could never run."""
    columns = columns_in(rows)
    if not columns:
        return
    if not columns & RTT_COLUMNS and not (model and model.rssi_only):
        raise UserError(
            "The data hold no round-trip times. A distance needs the column frame_rtt_ps, "
            "rtt_raw_ns or dist_est_m, or a model from `ftmkit train --features rssi`."
        )
    if not (model and model.rssi_only):
        require_possible(rows, model.most_added_m if model else 0)
    inputs = model.inputs if model else []
    if features.need_frames(inputs) and "frame_rtt_ps" not in columns:
        raise UserError(
            "The model needs each session's frames, and the data have no frame_rtt_ps. "
            "Train one that does without them: `ftmkit train --features paper`"
        )
    if any(n.startswith("rssi") for n in inputs) and not columns & RSSI_COLUMNS:
        raise UserError(
            "The model needs the RSSI, and the data have no rssi_dbm. "
            "Train one that does without it: `ftmkit train --features rtt_raw_ns`"
        )


def warn_of_mismatch(rows: Sequence[Session], model: Model | None) -> None:
    """Say where `model` was made for another set-up, or for other anchors."""
    if not model:
        return
    if mismatch := setups.mismatch(model.set_up, setups.of_rows(rows)):
        log.warning("%s", mismatch)
    if model.calibration and SITE not in model.calibration:
        known = {*map(mac_of, model.calibration)}
        if count := sum(mac_of(row.get("anchor", "")) not in known for row in rows):
            log.warning(
                "The calibration is for %s, and leaves %s of other anchors as they are.",
                ", ".join(model.calibration),
                counted(count, "session"),
            )


def warn_of_flags(flags: Counter[str]) -> None:
    for flag, count in flags.items():
        log.warning("%s %s.", counted(count, "session"), FLAG_MEANINGS.get(flag, flag))

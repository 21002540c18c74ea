"""The chip's answers on the host, from the firmware's own estimator."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ftmtag import estimator as firmware
from ftmtag import features
from ftmtag import model as firmware_model

from ..errors import UserError
from ..table import Row, succeeded
from ..text import counted
from . import setups
from .model import SITE, Model
from .sessions import mac_of, session_of

log = logging.getLogger(__name__)

RTT_COLUMNS = {"frame_rtt_ps", "rtt_raw_ns", "rtt_est_ns", "dist_est_m"}
RSSI_COLUMNS = {"rssi_dbm", "frame_rssi_dbm"}
FLAG_MEANINGS = {
    firmware.TOO_CLOSE: "too close to resolve, so no own_est: move the boards further apart",
    firmware.FEW_FRAMES: "with fewer than 4 valid frames, so no own_est",
    firmware.NO_RTT: "with no usable round-trip time, so no own_est",
    firmware.FALLBACK: "without an input of the model, so own_est is the built-in estimate",
    firmware.UNFAMILIAR: "unlike the model's training data, so own_est is nearer the built-in one",
}
ESTIMATE_COLUMNS = ("own_est_m", "own_low_m", "own_high_m", "own_flag")


def predict(rows: Sequence[Row], model: Model | None = None) -> list[Row]:
    """The rows with `own_est_m`, its error bar and `own_flag` as the chip would give them."""
    require_inputs(rows, model)
    warn_of_misfits(rows, model)
    return list(estimates(rows, model))


def estimator_of(model: Model | None) -> firmware.Estimator:
    if not model:
        return firmware.Estimator()
    module = model.built().module()
    return firmware.Estimator(firmware_model.Model(module.INPUTS, module.META, module.predict_int))


def estimates(rows: Iterable[Row], model: Model | None) -> Iterator[Row]:
    """`predict`, a row at a time, for rows that are still arriving."""
    estimator = estimator_of(model)
    for row in rows:
        estimator.update(session_of(row), mac_of(row.get("anchor", "")))
        result = without_estimate(row)
        answers_mm = estimator.own_est_mm, estimator.low_mm, estimator.high_mm
        for name, mm in zip(ESTIMATE_COLUMNS, answers_mm, strict=False):
            if mm is not None:
                result[name] = mm / 1000
        if estimator.flag:
            result["own_flag"] = estimator.flag
        yield result


def without_estimate(row: Row) -> Row:
    return {name: value for name, value in row.items() if name not in ESTIMATE_COLUMNS}


def columns_in(rows: Sequence[Row]) -> set[str]:
    return {name for row in rows if succeeded(row) for name in row}


def require_inputs(rows: Sequence[Row], model: Model | None) -> None:
    """Refuse data on which the estimator could never run."""
    columns = columns_in(rows)
    if not columns:
        return
    if not columns & RTT_COLUMNS and not (model and model.rssi_only):
        raise UserError(
            "The data hold no round-trip times. A distance needs the column frame_rtt_ps, "
            "rtt_raw_ns or dist_est_m, or a model from `ftmkit train --features rssi`."
        )
    inputs = model.inputs if model else []
    if features.need_frames(inputs) and "frame_rtt_ps" not in columns:
        raise UserError(
            "The model needs each session's frames, and the data have no frame_rtt_ps. "
            "Train one that does without them: ftmkit train --features paper"
        )
    if any(n.startswith("rssi") for n in inputs) and not columns & RSSI_COLUMNS:
        raise UserError(
            "The model needs the RSSI, and the data have no rssi_dbm. "
            "Train one that does without it: ftmkit train --features rtt_raw_ns"
        )


def warn_of_misfits(rows: Sequence[Row], model: Model | None) -> None:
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

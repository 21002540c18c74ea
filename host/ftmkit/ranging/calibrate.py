"""Adapting a model to a site or to single anchors, from a few known distances."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median
from typing import cast

from ftmtag.features import need_frames

from ..data.identity import by_mac, mac_of
from ..data.table import Session, is_synthetic, succeeded
from ..errors import UserError, log
from ..learning.folds import FOLDS
from ..text import counted, some
from . import setups
from .bias import UNBIASED, Bias, Line, biases_of
from .builtin import BUILTIN, builtin_model
from .model import MAX_ANCHORS, MAX_CALIBRATED, MM, SITE, Calibration, Interval, Model
from .placements import Measured, measured_of, next_distance_m
from .predict import estimates, require_inputs, site_test
from .score import Score

_FEW_SESSIONS = 5
_REACH_MM = 2**22  # past any reading
_ELSEWHERE = (
    "The data have none of the model's anchors, so the errors are those at a new site, where it "
    "gives way to the built-in estimate. If these are the rooms of its training, give `same_site`."
)
_HARM_M = 1
_DISAGREE = (
    "The placements%s disagree: calibrated on the others, they are further off than before. Check "
    "for a mistyped or swapped distance, or a wall, before you use this calibration."
)

ByAnchor = Mapping[str, list[Measured]]


@dataclass(frozen=True)
class Adapted:
    anchor: str  # SITE for every anchor
    distances_m: list[float]
    sessions: int
    calibration: Calibration
    at_new_site: bool  # where the built-in estimate's part of the calibration is the one in use
    error_before_m: float
    error_after_m: float  # on the sessions that it was fitted to, which flatters it
    held_out_error_m: float | None  # at distances left out in turn. One distance gives none
    next_distance_m: float | None  # the most telling one to add. None where there are enough


def calibrate(
    rows: Sequence[Session], model: Model | None = None, site: bool = False, same_site: bool = False
) -> tuple[Model, list[Adapted]]:
    """Calibrate each anchor of `rows`, and keep those that `model` has for others.

    With `site`, or if no row names an anchor, one calibration serves all. With `same_site` the
    anchors join those by which `model` knows its site.
    """
    known = [row for row in rows if succeeded(row) and "true_m" in row and not is_synthetic(row)]
    if not known:
        raise UserError(
            "Calibration needs good sessions at a known distance, and the data have none. "
            "`ftmkit collect --distance METRES` records them. For a log, give `distance_m`, and "
            "for a gateway's sessions between anchors, `anchors`."
        )
    require_inputs(known, model)
    model = model or builtin_model(2 * sum("frame_rtt_ps" in row for row in known) > len(known))
    groups = _by_anchor(known, site)
    kept = {} if site else model.calibration
    kept = {name: each for name, each in kept.items() if mac_of(name) not in map(mac_of, groups)}
    if len({*kept, *groups} - {SITE}) > MAX_CALIBRATED:
        raise UserError(
            f"A model holds the calibration of at most {MAX_CALIBRATED} anchors. "
            "Leave some out, or give `site` for one that serves all."
        )
    for group in groups.values():
        setups.warn_of_mixture(setups.of_rows(group))
    if same_site and model.anchors:
        model = model.changed(anchors=_with_anchors_of(known, model.anchors))
    at_site = any(map(site_test(model, known), known))
    if SITE in groups:
        model = model.changed(calibrated_elsewhere=not at_site)
    bare = (model.anywhere() if at_site else model).changed(calibration={})
    measured = {name: measured_of(group, bare, name) for name, group in groups.items()}
    adapted = _adapted(measured, bare)

    here = setups.of_rows(known)
    if not at_site:
        log.warning("%s", _ELSEWHERE)
    if mismatch := setups.mismatch(model.set_up, here, "Calibration removes only a steady bias."):
        log.warning("%s", mismatch)
    calibration = kept | {each.anchor: each.calibration for each in adapted}
    set_up = model.set_up | here if SITE in groups else setups.joined(model.set_up, here)
    return model.changed(calibration=calibration, set_up=set_up), adapted


def _with_anchors_of(rows: list[Session], anchors: list[str]) -> list[str]:
    heard = [name for name, _ in Counter(row.get("anchor", "") for row in rows).most_common()]
    both = by_mac([*heard[: MAX_ANCHORS // 2], *anchors, *heard])
    return sorted(islice(both.values(), MAX_ANCHORS))


def _by_anchor(rows: list[Session], site: bool) -> dict[str, list[Session]]:
    names: dict[str, str] = {}  # a MAC may be spelled in several ways
    groups = defaultdict(list)
    for row in rows:
        name = SITE if site else row.get("anchor", SITE)
        groups[names.setdefault(mac_of(name), name)].append(row)
    if SITE in groups and len(groups) > 1:
        log.warning("Left out %s with no anchor.", counted(len(groups.pop(SITE)), "session"))
    return groups


def _adapted(measured: ByAnchor, model: Model) -> list[Adapted]:
    calibrations = {
        name: _calibration(own, builtin, _interval(own, builtin, model))
        for name, own, builtin in _biases(measured, model)
    }
    after = _recomputed(measured, model.changed(calibration=calibrations))
    _warn_of_outliers([*chain(*after.values())])
    held_out, adapted = _held_out(measured, model), []
    for name, placed in measured.items():
        rows, of_anchor = _rows(placed), f" of {name}" * bool(name)
        if len(rows) < _FEW_SESSIONS:
            sessions = counted(len(rows), "session")
            log.warning("The calibration%s rests on only %s.", of_anchor, sessions)
        distances_m = sorted({each.place: each.own.true_m for each in placed}.values())
        adapted.append(
            Adapted(
                name,
                distances_m,
                len(rows),
                calibrations[name],
                at_new_site=bool(model.anchors),
                error_before_m=Score.of(rows).own_error_m or 0,
                error_after_m=Score.of(_rows(after[name])).own_error_m or 0,
                held_out_error_m=Score.of(held_out[name]).own_error_m,
                next_distance_m=next_distance_m(distances_m),
            )
        )
        if (adapted[-1].held_out_error_m or 0) > adapted[-1].error_before_m + _HARM_M:
            log.warning(_DISAGREE, of_anchor)
    return adapted


def _warn_of_outliers(calibrated: list[Measured]) -> None:
    """Name a placement that stays far off, as one does whose distance is mistyped."""
    odd = []
    for each in calibrated:
        own_m = median(row["own_est_m"] for row in each.rows)
        if abs(own_m - each.own.true_m) > 5 + each.own.true_m:
            odd.append(f"{own_m:.1f} m at {each.own.true_m:g} m")
    if odd:
        log.warning("Calibrated, it still reads %s. Check the distance, or for a wall.", some(odd))


def _held_out(measured: ByAnchor, model: Model) -> dict[str, list[Session]]:
    """Each anchor's rows, with its distances left out in turn in at most five folds."""
    places = {name: sorted({each.place for each in placed}) for name, placed in measured.items()}
    rows: dict[str, list[Session]] = {name: [] for name in measured}
    for fold in range(FOLDS):
        train, test = {}, {}
        for name, placed in measured.items():
            out = places[name][fold::FOLDS] if places[name][1:] else []
            train[name] = [each for each in placed if each.place not in out]
            test[name] = [each for each in placed if each.place in out]
        if any(test.values()):
            lines = {name: _calibration(a, b) for name, a, b in _biases(train, model)}
            calibrated = model.changed(calibration=lines)
            for name, placed in _recomputed(test, calibrated).items():
                rows[name] += _rows(placed)
    return rows


def _recomputed(measured: ByAnchor, model: Model) -> ByAnchor:
    """With `model`'s estimates in their rows."""
    answers = estimates(_rows([*chain(*measured.values())]), model)
    return {
        name: [each._replace(rows=[*islice(answers, len(each.rows))]) for each in placed]
        for name, placed in measured.items()
    }


def _rows(placed: list[Measured]) -> list[Session]:
    return [row for each in placed for row in each.rows]


def _biases(measured: ByAnchor, model: Model) -> Iterator[tuple[str, Bias, Bias]]:
    """Each anchor, with the bias of the model's estimate and that of the built-in one."""
    everything = [*chain(*measured.values())]
    by_chip = model.family == BUILTIN and not need_frames(model.inputs)
    own = builtin = biases_of(
        [[each.own for each in placed] for placed in measured.values()], by_chip
    )
    if any(each.builtin is not each.own for each in everything):
        by_chip = not any("frame_rtt_ps" in each.rows[0] for each in everything)
        builtin = biases_of([[e.builtin for e in placed] for placed in measured.values()], by_chip)
    return zip(measured, own, builtin, strict=True)


def _interval(own: Bias, builtin: Bias, model: Model) -> Interval | None:
    """`model` has anchors only if the data are from another site."""
    # Where a trained model is right, its many placements tell more of its errors than these few.
    if own.line == UNBIASED and model.interval and not model.anchors:
        return None
    in_use = builtin if model.anchors and not (model.transfer or model.rssi_only) else own
    return cast(Interval, tuple(map(max, in_use.interval, builtin.interval)))


def _calibration(own: Bias, builtin: Bias, interval: Interval | None = None) -> Calibration:
    offset_mm, slope = _undone(own.line)
    builtin_offset_mm, builtin_slope = _undone(builtin.line)
    return Calibration(
        offset_mm=offset_mm,
        slope=slope,
        reach_mm=_REACH_MM,
        builtin_offset_mm=builtin_offset_mm,
        builtin_slope=builtin_slope,
        error_bar=interval,
    )


def _undone(line: Line) -> tuple[int, int]:
    """What the board adds to a reading: so many mm, and so many 1024ths of it."""
    return round(-line.offset_m / line.scale / MM), round(1024 / line.scale) - 1024

"""Wrong units and typing errors, beside readings that only look impossible."""

import re

import numpy as np
import pytest

from ftmkit.errors import UserError
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import locate
from ftmkit.positioning.survey import survey_of
from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.evaluate import evaluate, score
from ftmkit.ranging.predict import predict
from ftmkit.ranging.train import train
from support.training import learnt, summaries

TRUE_M = np.repeat([2, 3, 5, 8, 12, 18.0], 4)
ANCHORS = {"a": (0, 0), "b": (10, 0), "c": (5, 9)}


@pytest.mark.parametrize("command", [train, calibrate, evaluate, predict])
@pytest.mark.parametrize(
    ("truth", "reading", "message"),
    [
        (3.281, 1, "true_m .*in feet"),
        (39.37, 1, "true_m .*in inches"),
        (100, 1, "true_m .*in centimetres"),
        (1, 100, "range in centimetres.*:cm"),
        (1, 1000, "range in millimetres.*:mm"),
    ],
)
def test_a_wrong_unit_is_named(command, truth, reading, message):
    with pytest.raises(UserError, match=message):
        command(summaries(truth * TRUE_M, reading * (1.1 * TRUE_M + 0.4)))


@pytest.mark.parametrize(("gain", "offset_m"), [(6, 0), (1.8, 18), (1, 43), (1, -1.95), (0.9, 0)])
def test_real_stretches_and_offsets_pass(gain, offset_m):
    rows = summaries(TRUE_M, gain * TRUE_M + offset_m, rssi_dbm=-40)
    assert calibrate(rows)[1][0].error_after_m < 0.5


def test_one_mistyped_distance_stops_a_calibration_and_teaches_a_model_nothing(caplog):
    good = summaries(TRUE_M, TRUE_M + 1)
    rows = good + summaries([15] * 4, [5.2] * 4)
    with pytest.raises(UserError, match=r"reads 5\.2 m at a true 15 m.* mistyped"):
        calibrate(rows)
    assert train(rows, "linear").model.name == train(good, "linear").model.name
    assert "5.2 m read at a true 15 m" in caplog.text


def test_a_steady_shortfall_at_two_distances_is_an_offset():
    rows = summaries([8, 14] * 4, [3, 9] * 4)
    model, _ = calibrate(rows)
    assert predict(rows[:1], model)[0]["own_est_m"] == pytest.approx(8, abs=1)
    assert train(summaries(TRUE_M + 5, TRUE_M), "linear").training.held_out_error_m < 0.1
    with pytest.raises(UserError, match="add a second distance"):
        calibrate(rows[::2])


@pytest.mark.parametrize("adapt", [lambda rows: calibrate(rows)[0], learnt])
def test_readings_that_a_model_puts_right_pass_everywhere(adapt):
    model = adapt(summaries(TRUE_M + 8, TRUE_M))
    rows = [{"scan": 0, "anchor": a, "true_m": 10, "dist_est_m": 2} for a in ANCHORS]
    assert score(rows, {"m": model}).figures["m"]["mean_m"] < 0.5
    [position] = locate(predict(rows, model), Geometry(ANCHORS))
    assert locate(rows, Geometry(ANCHORS), model=model) == [position]
    with pytest.raises(UserError, match="never so short"):
        locate(rows, Geometry(ANCHORS))


def test_a_distance_that_is_typed_too_short_is_named(caplog):
    calibrate(summaries([3, 8, 12, 2] * 5, [3.2, 8.3, 12.5, 20.6] * 5))
    assert re.search(r"still reads \d+\.\d m at 2 m", caplog.text)


def test_with_no_truth_the_rssi_shows_a_range_in_centimetres():
    rows = [{"dist_est_m": 100 * m, "rssi_dbm": -42 - 22 * np.log10(m)} for m in TRUE_M]
    with pytest.raises(UserError, match=r"cannot have an RSSI.*centimetres"):
        predict(rows)
    assert predict([{"dist_est_m": 400, "rssi_dbm": -75}] * 3)[0]["own_est_m"] == 400


def survey(unit=1, gain=1.1, offset_m=0):
    return [
        {"scan": 9 * x + y, "anchor": name, "x_m": unit * x, "y_m": unit * y}
        | {"dist_est_m": gain * np.hypot(x - at[0], y - at[1]) + offset_m}
        for x in range(1, 11, 2)
        for y in range(1, 9, 2)
        for name, at in ANCHORS.items()
    ]


@pytest.mark.parametrize("anchors", [ANCHORS, None])
def test_a_survey_in_feet_is_refused_and_a_stretched_one_is_not(anchors):
    with pytest.raises(UserError, match="x_m or y_m in feet"):
        survey_of(survey(unit=3.281), anchors)
    for rows in (survey(gain=4), survey(offset_m=18), survey(gain=1, offset_m=-1.4)):
        assert len(survey_of(rows, anchors)) == 20

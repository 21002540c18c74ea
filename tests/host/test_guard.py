"""Away from home: fences, intervals and set-ups."""

import numpy as np
import pytest
from hypothesis import given, settings

from ftmkit import simulation
from ftmkit.data.table import succeeded
from ftmkit.ranging import setups
from ftmkit.ranging.predict import predict
from ftmkit.ranging.train import train
from support import row_of
from support.strategies import extreme_rows
from support.training import learnt, summaries


@pytest.fixture(scope="module")
def model():
    """From a site where the chip reads 25% long, from 2 to 40 m."""
    random = np.random.default_rng(0)
    true_m = np.repeat(np.arange(2, 41, 2.0), 10)
    rows = summaries(true_m, 1.25 * true_m + random.normal(0, 0.1, len(true_m)))
    return learnt([r | {"rssi_dbm": usual_dbm(r["true_m"]) + random.normal(0, 2)} for r in rows])


def usual_dbm(true_m):
    return -40 - 22 * np.log10(true_m)


def answer(model, dist_est_m, rssi_dbm):
    return predict([{"dist_est_m": dist_est_m, "rssi_dbm": rssi_dbm}], model)[0]


def test_at_home_and_a_little_beyond_the_model_is_trusted(model):
    for true_m in (2, 11, 39, 42):
        row = answer(model, 1.25 * true_m, usual_dbm(true_m))
        assert (row["own_est_m"], row.get("own_flag")) == (pytest.approx(true_m, abs=0.6), None)


@pytest.mark.parametrize(
    ("dist_est_m", "rssi_dbm"),
    [(200, -88), (25, -110), (45, -45), (3, -76)],  # each of the last four values is in training
)
def test_unfamiliar_inputs_and_combinations_get_the_built_in_estimate(model, dist_est_m, rssi_dbm):
    row = answer(model, dist_est_m, rssi_dbm)
    assert (row["own_est_m"], row["own_flag"]) == (dist_est_m, "unfamiliar")
    [built_in] = predict([row])
    assert row["own_low_m"] <= built_in["own_low_m"] < built_in["own_high_m"] <= row["own_high_m"]


def test_the_way_back_has_no_step(model):
    own_m = [answer(model, 25, -68 - tenths / 10)["own_est_m"] for tenths in range(300)]
    assert (own_m[0], own_m[-1]) == (pytest.approx(20, abs=0.2), 25)
    assert np.abs(np.diff(own_m)).max() < 0.4


def test_frames_that_scatter_as_none_did_are_unfamiliar(models):
    usual, wide = (row_of([66_713 + step * i for i in range(64)], -60) for step in (250, 9000))
    flags = [row.get("own_flag") for row in predict([usual, wide], models["linear"])]
    assert flags == [None, "unfamiliar"]


@pytest.mark.parametrize("wild", [[(25, 600)], [(4, 80)] * 3, [(120, 14)] * 10])
def test_glitches_and_a_mistyped_distance_teach_nothing(wild, caplog):
    true_m = np.repeat([3, 4, 6, 8, 10, 15, 18, 21, 25.0], 10)
    rows = summaries(true_m, true_m + 2 + np.tile([-0.3, 0, 0.3], 30))
    spoilt = rows + summaries(*zip(*wild, strict=True))
    assert train(spoilt, "linear").model.name == train(rows, "linear").model.name
    assert learnt(spoilt, "auto").name == learnt(rows, "auto").name
    assert f"{wild[0][1]}.0 m read at a true {wild[0][0]} m" in caplog.text


@pytest.mark.parametrize("name", ["builtin", "linear", "calibrated", "rssi"])
@settings(max_examples=25)
@given(row=extreme_rows())
def test_every_estimate_lies_within_its_error_bar(models, name, row):
    usual = row_of([66_713] * 30, anchor="02:00:00:00:00:01")
    for each in predict([usual, row | {"anchor": usual["anchor"]}], models[name]):
        if "own_est_m" in each:
            assert 0 <= each["own_low_m"] <= each["own_est_m"] < each["own_high_m"]
        else:
            assert not {"own_low_m", "own_high_m"} & each.keys()


def test_the_error_bar_holds_nine_in_ten_at_new_simulated_places():
    home, away = (simulation.campaign(np.linspace(2, 35, n).tolist(), 2, n) for n in (150, 400))
    rows = [row for row in predict(away, learnt(home)) if "own_est_m" in row]
    assert 0.86 < np.mean([r["own_low_m"] <= r["true_m"] <= r["own_high_m"] for r in rows]) < 0.95


def test_a_model_records_its_set_up_and_reports_another(survey, caplog):
    home = [row | {"chip": "esp32s3", "bandwidth_mhz": 40} for row in survey]
    model = learnt(home)
    set_up = {"chip": ["ESP32-S3"], "bandwidth_mhz": ["40"], "frames_requested": ["64"]}
    assert model.set_up == setups.of_model_on(model.meta) == set_up
    predict([row | {"chip": "ESP32-S3", "bandwidth_mhz": 40.0} for row in survey], model)
    assert "made with" not in caplog.text
    predict([row | {"bandwidth_mhz": 20} for row in home], model)
    assert "made with 40 MHz, and is used with 20 MHz" in caplog.text


def test_a_log_that_does_not_say_its_frame_count_shows_it(survey):
    rows = [{"frame_rtt_ps": row["frame_rtt_ps"][:30]} for row in filter(succeeded, survey)]
    assert setups.of_rows(rows) == {"frames_requested": ["32"]}


def test_training_on_mixed_set_ups_is_reported(survey, caplog):
    train([row | {"chip": f"ESP32-S{2 + i % 2}"} for i, row in enumerate(survey)], "linear")
    assert "mix set-ups: the chip ESP32-S2 and ESP32-S3" in caplog.text

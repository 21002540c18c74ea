"""On real measurements, away from where a model was made. benchmarks/ranging.py has all figures."""

from statistics import fmean

import pytest

from ftmkit.datasets import rows_of
from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.evaluate import evaluate, score
from ftmkit.ranging.predict import predict
from ftmkit.ranging.score import Score
from ftmkit.ranging.train import train

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def real(dataset):
    return lambda name: rows_of(name, dataset(name).parent)


def test_bike_at_unseen_distances(real):
    training = train(real("esp32s3-bike")).training
    assert training.held_out_error_m <= 1.6
    assert 0.85 <= training.coverage <= 0.95


def test_bike_in_an_unseen_run(real):
    assert evaluate(real("esp32s3-bike"), "run").figures["auto"]["mean_m"] <= 1.8


def test_each_room_unseen(real):
    figures = evaluate(real("rtt-feng-3rooms")[::7], "run").figures
    own_m, device_m = figures["auto"]["runs"], figures["chip"]["runs"]
    assert all(own_m[room] <= 1.03 * device_m[room] for room in ("lecture", "office"))
    assert own_m["corridor"] <= 1.2


def test_a_bike_model_does_no_harm_in_the_rooms(real):
    model = train(real("esp32s3-bike"), features="paper").model
    figures = score(real("rtt-feng-3rooms")[::7], {"bike": model}).figures
    for room, device_m in figures["chip"]["runs"].items():
        assert figures["bike"]["runs"][room] <= device_m
    assert 0 < figures["bike"]["flagged"] < 0.2


@pytest.mark.parametrize("phone", ["01_rtt-poco", "01_rtt-xiaomi-m2007"])
def test_a_phone_calibrated_at_one_distance(real, phone):
    rows = [row for row in real("android-uji") if row["run"] == phone]
    errors_m = []
    for true_m in {row["true_m"] for row in rows}:
        model, _ = calibrate([row for row in rows if row["true_m"] == true_m])
        others = [row for row in rows if row["true_m"] != true_m]
        errors_m.append(Score.of(predict(others, model)).own_error_m)
    assert fmean(errors_m) <= 0.4

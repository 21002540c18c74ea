"""On real measurements, away from where a model was made. The benchmarks have all figures."""

import pytest

from ftmkit.datasets import rows_of
from ftmkit.monitor.sources import from_virtual_board
from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.evaluate import evaluate
from ftmkit.ranging.predict import ESTIMATE_COLUMNS, predict
from ftmkit.ranging.train import train
from ftmtag.lines import FILTERED
from indoors import ESP32_SITES, calibrated, carried, chip_error_m, figure_of, real_sets
from support import lacking

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def real(dataset):
    return lambda name: rows_of(name, dataset(name).parent)


@pytest.fixture(scope="module")
def sets(dataset):
    folder = dataset("carleton").parent
    if not (folder / "prepared").is_dir():
        lacking("The derived indoor tables are not here: see datasets/README.md")
    return real_sets(folder)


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
    assert own_m["corridor"] <= 1.26


def test_bike_filtered_at_unseen_distances(real):
    figures = evaluate(real("esp32s3-bike"), window_s=30).figures
    assert figures["builtin"]["filtered_mean_m"] <= 1.55
    assert figures["auto"]["filtered_mean_m"] <= 1.25


@pytest.mark.parametrize(
    ("name", "limit_m"),
    [("Bike", 1.8), ("Carleton, walk", 3), ("Carleton, stops", 2.1), ("Intel's walks", 3.3)],
)
def test_the_filter_with_no_training(sets, name, limit_m):
    found = figure_of(predict(sets[name]), filtered=True)
    assert found.error_m <= limit_m
    assert found.coverage >= 0.8


@pytest.mark.parametrize("name", ESP32_SITES)
def test_the_built_in_interval_holds(sets, name):
    assert figure_of(predict(sets[name])).coverage >= 0.8


@pytest.mark.parametrize(
    ("name", "placements", "limit_m", "most_covered"),
    [
        ("Voeth, line of sight", 1, 2.4, 0.97),
        ("Voeth, line of sight", 3, 1.6, 0.97),
        ("UVic", 3, 2.6, 0.97),
        ("Bike, run 01", 1, 1.05 * 1.069, 0.97),
        ("Bike, run 02", 1, 1.05 * 1.27, 0.97),
        ("POCO F2 Pro", 1, 0.45, 1),  # one placement cannot show how steady a phone is
        ("Xiaomi M2007", 1, 0.45, 1),
    ],
)
def test_a_calibration_at_other_distances(sets, name, placements, limit_m, most_covered):
    found = calibrated(sets[name], placements)
    assert found.error_m <= limit_m
    assert 0.8 <= found.coverage <= most_covered


def test_no_model_does_harm_at_another_site(sets):
    for (_, away), found in carried(sets).items():
        assert found.error_m <= 1.05 * chip_error_m(sets[away])
        assert found.coverage >= 0.8


@pytest.mark.parametrize("name", ["Voeth", "UVic"])
def test_the_firmware_replays_a_calibrated_indoor_table_as_predict(sets, name, micropython):
    model, _ = calibrate(sets[name][:20])
    board, host = (
        [*from_virtual_board(sets[name], model, window_s=60)],
        predict(sets[name], model, 60),
    )
    for column in (*ESTIMATE_COLUMNS, *FILTERED):
        assert [row.get(column) for row in board] == [row.get(column) for row in host]

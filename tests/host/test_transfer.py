"""A model at its site, and at another."""

import json
import re

import numpy as np
import pytest

from ftmkit.data.table import write_table
from ftmkit.device import bundle
from ftmkit.monitor.sources import from_virtual_board
from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.evaluate import evaluate
from ftmkit.ranging.model import load_model
from ftmkit.ranging.predict import estimates, predict
from ftmkit.ranging.selection import Plan
from support import ROOT, row_of
from support.air import anchor
from support.board import DEEP_SLEEP
from support.training import bound, summaries

HOME, OTHER, THIRD = (f"02:00:00:00:00:0{n}" for n in (2, 1, 3))


def site(gain, **more):
    true_m = np.repeat(np.arange(2, 21, 2.0), 3)
    return summaries(true_m, gain * true_m + np.tile([-0.1, 0, 0.1], 10), **more)


@pytest.fixture(scope="module")
def model():
    return bound(site(2, anchor=HOME))


def heard(*anchors, **more):
    return [{"dist_est_m": 20} | ({"anchor": a} if a else {}) | more for a in anchors]


def answers(rows):
    return [(round(row["own_est_m"]), row.get("own_flag")) for row in rows]


AT_HOME, AWAY = (10, None), (20, "new_site")


def test_elsewhere_it_gives_the_built_in_estimate_with_a_wide_interval(model):
    assert (model.anchors, model.transfer) == ([HOME], 0)
    for row in predict(heard(OTHER, None), model):
        assert row == predict([row])[0] | {"own_flag": "new_site"}


@pytest.mark.parametrize("replayed", [False, True])
def test_one_known_anchor_shows_the_site_for_its_whole_run(model, replayed, micropython):
    rows = heard(OTHER, THIRD, HOME.upper(), run="flat") + heard(OTHER, run="office")
    found = from_virtual_board(rows, model) if replayed else predict(rows, model)
    assert answers(found) == [AT_HOME] * 3 + [AWAY]


def test_a_stream_is_at_the_site_once_it_has_a_known_anchor(model):
    assert answers(estimates(iter(heard(OTHER, HOME, OTHER)), model)) == [AWAY, AT_HOME, AT_HOME]


def test_data_that_name_no_anchor_are_a_site_too():
    unnamed = bound(site(2))
    assert answers(predict(heard(None), unnamed) + predict(heard(HOME), unnamed)) == [AT_HOME, AWAY]
    assert "`same_site`" in unnamed.unrecognisable


def test_one_option_says_that_it_is_the_site(model, cli, tmp_path):
    model.save(tmp_path / "m.json")
    write_table(heard(OTHER, true_m=10), tmp_path / "t.csv")
    command = "predict", "t.csv", "--model-file", "m.json", "-o", "out.csv", "--json"
    away, home = cli(*command), cli(*command, "--same-site")
    assert ("--same-site" in away.stderr, "--same-site" in home.stderr) == (True, False)
    assert [round(json.loads(each.stdout)["own_error_m"]) for each in (away, home)] == [10, 0]


@pytest.mark.parametrize("for_all", [False, True])
def test_a_calibration_at_a_new_site_adapts_the_built_in_estimate(model, for_all, caplog):
    calibrated, [adapted] = calibrate(site(1.25, anchor=OTHER), model, for_all)
    assert answers(predict(heard(HOME), calibrated)) == [AT_HOME]
    rows = predict(heard(OTHER, THIRD), calibrated)
    assert answers(rows) == [(16, "new_site"), (16, "new_site") if for_all else AWAY]
    assert (rows[0]["own_low_m"] > 14, adapted.held_out_error_m < 0.3) == (True, True)
    assert "`same_site`" in caplog.text


def test_a_calibration_at_home_keeps_the_site(model):
    calibrated, _ = calibrate(site(2, anchor=HOME), model, site=True)
    assert answers(predict(heard(HOME), calibrated)) == [AT_HOME]
    assert predict(heard(THIRD), calibrated) == predict(heard(THIRD), model)


def test_a_calibration_said_to_be_at_the_site_adds_its_anchors(model):
    calibrated, _ = calibrate(site(2, anchor=OTHER), model, same_site=True)
    found = [predict(heard(each), calibrated)[0] for each in (HOME, OTHER, THIRD)]
    assert answers(found) == [AT_HOME, AT_HOME, AWAY]


def test_the_command_states_the_line_that_applies_at_a_new_site(model, cli, tmp_path):
    model.save(tmp_path / "m.json")
    write_table(site(2, anchor=OTHER), tmp_path / "t.csv")
    said = cli("calibrate", "t.csv", "--model-file", "m.json", "-o", "c.json").stdout
    assert re.search(r"the built-in estimate x 0\.(49|50)", said)


@pytest.mark.parametrize("made_at", [HOME, OTHER])
def test_the_firmware_keeps_a_calibration_to_where_it_was_made(made_at, model, micropython):
    calibrated, _ = calibrate(site(2.5, anchor=made_at), model, site=True)
    rows = heard(HOME, run="flat") + heard(THIRD, run="office")
    expected = [(8, None), AWAY] if made_at == HOME else [AT_HOME, (8, "new_site")]
    assert answers(from_virtual_board(rows, calibrated)) == expected


def test_a_model_on_rssi_gives_way_only_where_there_is_a_round_trip_time():
    rows = [row | {"rssi_dbm": -45 - row["true_m"]} for row in site(2, anchor=HOME)]
    both = [*heard(OTHER, rssi_dbm=-55), {"anchor": OTHER, "rssi_dbm": -55}]
    ranged, bare = predict(both, bound(rows, features="rssi"))
    assert answers([ranged]) == [AWAY]
    assert (bare["own_est_m"], bare["own_flag"]) == (pytest.approx(10, abs=1), "new_site")


def test_anchors_and_runs_of_one_site_show_nothing_of_another():
    runs = [site(2, run=run, anchor=name) for run in "ab" for name in (HOME, run)]
    assert bound([row for rows in runs for row in rows]).transfer == 0


@pytest.mark.parametrize(
    ("gains", "least", "most"), [((2, 2), 32, 32), ((1.2, 3), 8, 28), ((1, 2), 0, 0)]
)
def test_as_much_applies_as_did_no_harm_at_held_out_sites(gains, least, most):
    rows = [row for n, gain in enumerate(gains) for row in site(gain, run=str(n), anchor=str(n))]
    model = bound(rows)
    [there], [home] = predict(heard(OTHER), model), predict(heard("0"), model)
    assert least <= model.transfer <= most
    share = (20 - there["own_est_m"]) / (20 - home["own_est_m"])
    assert (share, there["own_flag"]) == (pytest.approx(model.transfer / 32, abs=0.01), "new_site")


def test_evaluate_takes_a_run_with_other_anchors_for_a_new_site():
    rows, plan = site(2, run="a", anchor="a") + site(2, run="b", anchor="b"), Plan("linear")
    away, home = (evaluate(rows, "run", plan, same_site=each).figures for each in (False, True))
    assert away["linear"]["mean_m"] == pytest.approx(away["chip"]["mean_m"])
    assert (away["linear"]["flagged"], home["linear"]["mean_m"] < 0.2) == (1, True)


@pytest.mark.parametrize("settings", [{}, {"battery": True, "period_s": 60}], ids=str)
def test_a_tag_keeps_the_site_while_it_hears_an_anchor_that_was_there(settings, model, air, tag):
    air.access_points = [anchor(1, 20), anchor(2, 20)]
    board = tag(bundle.model_files(model, "x86"), rescan_sweeps=1, SPEED=3000, **settings)
    assert answers(board.wait("ftm", 2)) == [AT_HOME] * 2

    for moved, gone, expected in ((1, HOME, AT_HOME), (3, OTHER, AWAY)):
        air.access_points = [anchor(moved, 20)]
        board.wait("note", text="anchor_lost", anchor=gone)
        rows = board.wait("ftm", len(board.said("ftm")) + 3)
        assert answers(rows[-1:]) == [expected]
    assert (DEEP_SLEEP in board.starts) == bool(settings)


def test_a_stored_model_knows_no_site_and_keeps_its_intervals():
    stored = load_model(ROOT / "tests/stored/model-v3.json")
    rows = [{"dist_est_m": 90, "rssi_dbm": -50}, {"dist_est_m": 9}, row_of([66_713] * 30)]
    found = predict([row | {"anchor": OTHER} for row in rows], stored)
    columns = ("own_est_m", "own_low_m", "own_high_m", "own_flag")
    assert [[row.get(name) for name in columns] for row in found] == [
        [84.6, 26.69, 115.157, "unfamiliar"],
        [3.6, 0.948, 4.6, "fallback"],
        [6.21, 1.008, 8.913, None],
    ]

import json
from itertools import chain

import numpy as np
import pytest

from ftmkit import simulation
from ftmkit.data.table import succeeded, write_table
from ftmkit.errors import UserError
from ftmkit.monitor.sources import from_virtual_board
from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.model import load_model
from ftmkit.ranging.placements import next_distance_m
from ftmkit.ranging.predict import predict
from ftmkit.ranging.score import Score
from ftmkit.readers import read
from support import row_of
from support.training import learnt, summaries

A, B, C = (f"7c:df:a1:00:00:0{n}" for n in "abc")


def readings(truths_m, offset_m=0, gain=1, **more):
    truths_m = [*truths_m] * 5
    return summaries(truths_m, [gain * true_m + offset_m for true_m in truths_m], **more)


def about(*values_m):
    return pytest.approx(values_m, abs=0.15)


def own_m(model, dist_est_m, **more):
    return predict([{"dist_est_m": dist_est_m} | more], model)[0]["own_est_m"]


def test_one_distance_gives_an_offset_in_spite_of_outliers():
    model, [adapted] = calibrate([*readings([3], 2), {"true_m": 3, "dist_est_m": 45}])
    assert own_m(model, 10) == own_m(model, 10, anchor=A) == pytest.approx(8, abs=0.1)
    assert (adapted.sessions, adapted.held_out_error_m, adapted.next_distance_m) == (6, None, 9)


@pytest.mark.parametrize(
    ("offset_m", "gain"), [(1, 1.3), (0, 2.1), (0, 4.5), (18, 1.8), (43, 1), (-2, 1), (2, 1)]
)
def test_three_distances_undo_a_stretch_and_a_shift(offset_m, gain):
    model, [adapted] = calibrate(readings([3, 6, 12], offset_m, gain))
    for true_m in (4, 9, 15):
        assert own_m(model, gain * true_m + offset_m) == pytest.approx(true_m, rel=0.06, abs=0.3)
    assert adapted.held_out_error_m < 0.4 * adapted.error_before_m


def test_one_distance_takes_a_large_error_for_a_stretch():
    model, _ = calibrate(readings([6], 0, 2.3))
    assert own_m(model, 2.3 * 2) == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize(("true_m", "read_m"), [(3, 2.7), (5, 5.4), (12, 12.6), (30, 29)])
def test_a_good_estimate_is_left_alone_and_gets_a_narrower_interval(true_m, read_m):
    model, _ = calibrate(readings([true_m], read_m - true_m))
    [before], [after] = (predict([{"dist_est_m": 20}], each) for each in (None, model))
    assert (after["own_est_m"], before["own_low_m"]) == (20, pytest.approx(0, abs=0.1))
    assert 12 < after["own_low_m"] < 20 < after["own_high_m"] < 26


def test_close_distances_give_little_of_a_slope():
    model, [adapted] = calibrate(readings([4], 1.8) + readings([5], 2.3))
    assert own_m(model, 22) == pytest.approx(20, abs=1.5)  # a line gives 14.7
    assert adapted.next_distance_m == 12


def test_the_held_out_error_owes_nothing_to_the_distance_that_it_is_of():
    near, far = readings([3], 2), readings([9], 6)
    _, [adapted] = calibrate(near + far)
    crossed = [predict(a, calibrate(b)[0]) for a, b in ((near, far), (far, near))]
    assert adapted.held_out_error_m == pytest.approx(Score.of(chain(*crossed)).own_error_m)
    assert adapted.held_out_error_m > 2 * adapted.error_after_m


@pytest.mark.parametrize(
    ("have_m", "next_m"),
    [([1], 6), ([4], 12), ([15], 5), ([2, 12], 5), ([2, 4, 16], 8), ([1, 2, 3, 4, 5], None)],
)
def test_the_next_distance_is_far_from_those_that_it_has(have_m, next_m):
    assert next_distance_m(have_m) == next_m


def test_anchors_that_agree_lend_each_other_their_scale():
    rows = [row for n, m in enumerate([2, 4, 7, 10]) for row in readings([m], 18, 1.8, anchor=n)]
    rows = [row | {"anchor": str(row["anchor"])} for row in rows]
    together, alone = (calibrate(each)[0] for each in (rows, rows[:5]))
    errors_m = [abs(own_m(each, 18 + 1.8 * 12, anchor="0") - 12) for each in (together, alone)]
    assert errors_m[0] < min(0.7, errors_m[1] / 2)


def test_the_interval_holds_at_a_simulated_indoor_site():
    shares, site = [], simulation.campaign(np.linspace(2, 12, 100).tolist(), 2, indoors=True)
    for seed in range(1, 9):
        model, _ = calibrate(simulation.campaign([3, 6, 10], 8, seed, indoors=True), site=True)
        rows = [row for row in predict(site, model) if "own_est_m" in row]
        shares.append(np.mean([r["own_low_m"] <= r["true_m"] <= r["own_high_m"] for r in rows]))
    assert 0.75 < np.mean(shares) < 0.97


def test_the_command_says_what_is_held_out_and_what_to_measure_next(cli, tmp_path):
    write_table(readings([4], 0, 2.2, anchor=A), tmp_path / "one.csv")
    write_table(readings([12], 0, 2.2, anchor=A), tmp_path / "two.csv")
    said = cli("calibrate", "one.csv", "-o", "m.json").stdout
    assert ("none to hold out" in said, f"measure about 12 m from {A}" in said) == (True, True)
    said = cli("calibrate", "one.csv", "two.csv", "-o", "m.json", "--json").stdout
    [figures] = json.loads(said)["anchors"]
    assert figures["gain"] == pytest.approx(1 / 2.2, abs=0.03)
    assert figures["held_out_error_m"] < figures["error_before_m"] / 4


def test_each_anchor_gets_its_own_and_a_later_run_keeps_the_others(caplog, tmp_path):
    first, _ = calibrate(readings([3, 9], 2, anchor=A) + readings([4, 9], -1.5, anchor=B))
    first.save(tmp_path / "m.json")
    again = readings([5, 9], 3, anchor=B.upper().replace(":", "-"))
    second, _ = calibrate(again, load_model(tmp_path / "m.json"))
    assert [own_m(first, 10, anchor=each) for each in (A.upper(), B, C)] == about(8, 11.5, 10)
    assert [own_m(second, 10, anchor=each) for each in (A, B, C)] == about(8, 7, 10)
    assert first.name != second.name
    assert "leaves 1 session of other anchors" in caplog.text
    site, _ = calibrate(again, second, site=True)
    assert [own_m(site, 10, anchor=each) for each in (A, B, C)] == about(7, 7, 7)


def test_a_trained_model_keeps_its_correction_beneath(survey, models):
    rows = [*filter(succeeded, survey)]
    shorter = [row | {"true_m": row["true_m"] - 4} for row in rows if 7 < row["true_m"] < 20]
    model, [adapted] = calibrate(shorter, models["linear"], site=True)
    rows = [row for row in predict(rows, models["linear"]) if "own_flag" not in row]
    before, after = ([r["own_est_m"] for r in predict(rows, m)] for m in (models["linear"], model))
    line = np.multiply(before, 1 + adapted.calibration.slope / 1024)
    assert after == pytest.approx((line + adapted.calibration.offset_mm / 1000).clip(0), abs=0.02)
    assert adapted.error_after_m < 0.4 * adapted.error_before_m


def test_sessions_outside_a_models_data_calibrate_a_line_and_its_fallback_and_no_tree():
    def at(truths_m, offset_m):
        return [row | {"rssi_dbm": -60} for row in readings(truths_m, offset_m, 1.2)]

    home = at(range(15, 46, 2), 1)
    model, _ = calibrate(at([3, 6, 20], 3), learnt(home))
    bare = {"dist_est_m": 1.2 * 3 + 3}
    rows = predict([at([30], 3)[0], at([3], 3)[0], bare], model)
    assert [row.get("own_flag") for row in rows] == [None, "unfamiliar", "fallback"]
    assert [row["own_est_m"] for row in rows] == pytest.approx([30, 3, 3], abs=0.3)
    with pytest.raises(UserError, match="unlike the model's training data"):
        calibrate(at([3], 3), learnt(home, "tree"))


def test_a_name_is_one_anchor_in_any_case_and_with_composed_or_split_accents():
    model, _ = calibrate(readings([3], 2, anchor="T\u00fcr"))
    assert [own_m(model, 10, anchor=name) for name in ("TU\u0308R", "Tur")] == about(8, 10)


def test_a_stray_row_with_no_anchor_calibrates_no_other(caplog):
    model, _ = calibrate(readings([3], 2, anchor=A) + readings([3], 9)[:1])
    assert [own_m(model, 10, anchor=each) for each in (A, B)] == about(8, 10)
    assert "Left out 1 session with no anchor" in caplog.text


def test_one_anchor_adds_its_set_up_and_a_site_replaces_the_models(caplog):
    model = learnt(readings(range(2, 12), 1, chip="ESP32-S2"))
    rows = readings([4], 2, chip="ESP32-C3", anchor=A)
    chips = [calibrate(rows, model, site)[0].set_up["chip"] for site in (False, True)]
    assert chips == [["ESP32-C3", "ESP32-S2"], ["ESP32-C3"]]
    assert "made with the chip ESP32-S2" in caplog.text


@pytest.mark.parametrize("native", [True, False])
def test_the_virtual_board_knows_anchors_by_mac_and_by_name(native, micropython):
    model, _ = calibrate(
        readings([3, 9], 2, anchor=A.upper()) + readings([4, 12, 30], -1, 1.2, anchor="塔'")
    )
    rows = [{"dist_est_m": 10, "anchor": anchor} for anchor in (A, "塔'", B)]
    on_board = [row["own_est_m"] for row in from_virtual_board(rows, model, native)]
    assert on_board == [row["own_est_m"] for row in predict(rows, model)]
    assert on_board == pytest.approx([8, 11 / 1.2, 10], abs=0.2)


def test_real_boards_at_1_m_are_refused(dataset):
    with pytest.raises(UserError, match=r"too close: 8 of 8 at 1 m. Move the boards further apart"):
        calibrate(read([dataset("serial-logs") / "c3-idf55-1m.log"]))


def test_a_distance_that_is_partly_clipped_is_left_out(caplog):
    clipped = readings([1], -1) + readings([1], -0.7)
    _, [adapted] = calibrate(clipped + readings([3], -2))
    assert (adapted.distances_m, adapted.calibration.offset_mm) == (
        [3],
        pytest.approx(2000, abs=250),
    )
    assert "5 of 10 at 1 m" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"dist_est_m": 3}, {"true_m": 3, "status": "fail"}], "known distance"),
        (readings([3], 15) + readings([18], -15), "reads 3.0 m at a true 18 m"),
        (readings([300], -297), "3.0 m at a true 300 m.* in centimetres"),
        ([row_of([20_000] * 2, true_m=3)], "No session gives an estimate"),
        ([r for n in range(33) for r in readings([3], anchor=str(n))], "at most 32 anchors"),
    ],
)
def test_what_gives_no_calibration_is_refused(rows, message):
    with pytest.raises(UserError, match=message):
        calibrate(rows)


@pytest.mark.parametrize(("typed_m", "warns"), [([3, 5, 10], False), ([3, 15, 10], True)])
def test_placements_that_disagree_are_warned_of(typed_m, warns, caplog):
    pairs = zip(typed_m, [3, 5, 10], strict=True)
    calibrate([row | {"true_m": m} for m, true_m in pairs for row in readings([true_m], 0, 2.5)])
    assert ("disagree" in caplog.text) == warns


def test_a_lone_glitch_among_many_placements_is_no_typing_error():
    model, _ = calibrate([*readings(range(3, 12), 2), {"true_m": 20, "dist_est_m": 4}])
    assert own_m(model, 10) == pytest.approx(8, abs=0.1)

import pytest

from ftmkit.errors import UserError
from ftmkit.monitor.sources import from_virtual_board
from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.model import load_model
from ftmkit.ranging.predict import predict
from ftmkit.readers import read
from ftmkit.table import succeeded
from support import row_of
from support.training import learnt, summaries

A, B, C = (f"7c:df:a1:00:00:0{n}" for n in "abc")


def readings(truths_m, offset_m=0, gain=1, **more):
    truths_m = [*truths_m] * 5
    return summaries(truths_m, [gain * true_m + offset_m for true_m in truths_m], **more)


def own_m(model, dist_est_m, **more):
    return predict([{"dist_est_m": dist_est_m} | more], model)[0]["own_est_m"]


def test_one_distance_gives_an_offset_in_spite_of_outliers():
    model, [adapted] = calibrate([*readings([3], 2), {"true_m": 3, "dist_est_m": 45}])
    assert (own_m(model, 22), own_m(model, 22, anchor=A), adapted.sessions) == (20, 20, 6)


def test_distances_far_apart_give_a_slope_and_close_ones_little_of_it():
    model, _ = calibrate(readings([2, 10, 20], 1, 1.3))
    assert own_m(model, 1.3 * 30 + 1) == pytest.approx(30, abs=0.2)
    assert own_m(model, 600) - own_m(model, 500) == pytest.approx(100)  # the slope has an end
    model, _ = calibrate(readings([4], 1) + readings([5], 1.5))
    assert own_m(model, 31.25) == pytest.approx(30, abs=0.7)


def test_each_anchor_gets_its_own_and_a_later_run_keeps_the_others(caplog, tmp_path):
    first, _ = calibrate(readings([3], 2, anchor=A) + readings([4], -1, anchor=B))
    first.save(tmp_path / "m.json")
    again = readings([5], 3, anchor=B.upper().replace(":", "-"))
    second, _ = calibrate(again, load_model(tmp_path / "m.json"))
    assert [own_m(first, 10, anchor=each) for each in (A.upper(), B, C)] == [8, 11, 10]
    assert [own_m(second, 10, anchor=each) for each in (A, B, C)] == [8, 7, 10]
    assert first.name != second.name
    assert "leaves 1 session of other anchors" in caplog.text
    site, _ = calibrate(again, second, site=True)
    assert [own_m(site, 10, anchor=each) for each in (A, B, C)] == [7, 7, 7]


def test_a_trained_model_keeps_its_correction_beneath(survey, models):
    rows = [*filter(succeeded, survey)]
    longer = [row | {"true_m": row["true_m"] + 4} for row in rows if row["true_m"] == 9]
    model, [adapted] = calibrate(longer, models["linear"], site=True)
    rows = [row for row in predict(rows, models["linear"]) if "own_flag" not in row]
    before, after = (predict(rows, each) for each in (models["linear"], model))
    shifts_mm = {
        round(1000 * (b["own_est_m"] - a["own_est_m"])) for a, b in zip(before, after, strict=True)
    }
    assert shifts_mm == {adapted.calibration.offset_mm}
    assert adapted.error_after_m < 0.3 * adapted.error_before_m


def test_sessions_outside_a_models_data_calibrate_a_line_and_its_fallback_and_no_tree():
    def at(truths_m, offset_m):
        return [row | {"rssi_dbm": -60} for row in readings(truths_m, offset_m, 1.2)]

    home = at(range(15, 46, 2), 1)
    model, _ = calibrate(at([3], 3), learnt(home))
    bare = {"dist_est_m": 1.2 * 3 + 3}
    rows = predict([at([30], 3)[0], at([3], 3)[0], bare], model)
    assert [row.get("own_flag") for row in rows] == [None, "unfamiliar", "fallback"]
    assert [row["own_est_m"] for row in rows] == pytest.approx([30, 3, 3], abs=0.1)
    with pytest.raises(UserError, match="unlike the model's training data"):
        calibrate(at([3], 3), learnt(home, "tree"))


def test_a_name_is_one_anchor_in_any_case_and_with_composed_or_split_accents():
    model, _ = calibrate(readings([3], 2, anchor="T\u00fcr"))
    assert [own_m(model, 10, anchor=name) for name in ("TU\u0308R", "Tur")] == [8, 10]


def test_a_stray_row_with_no_anchor_calibrates_no_other(caplog):
    model, _ = calibrate(readings([3], 2, anchor=A) + readings([3], 9)[:1])
    assert [own_m(model, 10, anchor=each) for each in (A, B)] == [8, 10]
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
        readings([3], 2, anchor=A.upper()) + readings([4, 30], -1, 1.2, anchor="塔'")
    )
    rows = [{"dist_est_m": 10, "anchor": anchor} for anchor in (A, "塔'", B)]
    on_board = [row["own_est_m"] for row in from_virtual_board(rows, model, native)]
    assert on_board == [row["own_est_m"] for row in predict(rows, model)]
    assert on_board == pytest.approx([8, 11 / 1.2, 10], abs=0.1)


def test_real_boards_at_1_m_are_refused(dataset):
    with pytest.raises(UserError, match=r"too close: 8 of 8 at 1 m. Move the boards further apart"):
        calibrate(read([dataset("serial-logs") / "c3-idf55-1m.log"]))


def test_a_distance_that_is_partly_clipped_is_left_out(caplog):
    clipped = readings([1], -1) + readings([1], -0.7)
    _, [adapted] = calibrate(clipped + readings([5], -1))
    assert (adapted.distances_m, adapted.calibration.offset_mm) == ([5], 1000)
    assert "5 of 10 at 1 m" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"dist_est_m": 3}, {"true_m": 3, "status": "fail"}], "known distance"),
        (readings([3], 15) + readings([18], -15), "do not follow the distances: 18.0 m at 3 m"),
        (readings([300], -297), "3.0 m at 300 m.* in metres"),
        ([row_of([20_000] * 2, true_m=3)], "No session gives an estimate"),
        ([r for n in range(33) for r in readings([3], anchor=str(n))], "at most 32 anchors"),
    ],
)
def test_what_gives_no_calibration_is_refused(rows, message):
    with pytest.raises(UserError, match=message):
        calibrate(rows)

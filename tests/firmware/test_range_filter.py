import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ftmkit.data.table import write_table
from ftmkit.errors import UserError
from ftmkit.monitor.sources import from_virtual_board
from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.predict import ESTIMATE_COLUMNS, predict
from ftmtag.lines import FILTERED
from support.air import anchor, at
from support.board import DEEP_SLEEP
from support.training import summaries

COLUMNS = (*ESTIMATE_COLUMNS, *FILTERED)


def series(reads_m, step_s=0.5, **more):
    return [{"time_s": i * step_s, "dist_est_m": m} | more for i, m in enumerate(reads_m)]


def filtered(rows, window_s=6, model=None):
    return [row.get("own_filtered_m") for row in predict(rows, model, window_s)]


def answers(rows):
    return [[row.get(name) for name in COLUMNS] for row in rows]


def test_long_readings_are_passed_over_and_own_est_keeps_them():
    rows = predict(series(reads_m := [10, 14, 40, 10, 12, 25, 11]))
    assert [row["own_est_m"] for row in rows] == reads_m
    assert [row["own_filtered_m"] for row in rows] == [10] * 7


@pytest.mark.parametrize("step_s", [0.05, 0.5, 1.5, 4.4])
@pytest.mark.parametrize("glitch_m", [0.3, 5, 7.5])
def test_one_short_glitch_leaves_no_trace(step_s, glitch_m):
    assert set(filtered(series([10] * 9 + [glitch_m] + [10] * 9, step_s))) == {10}


def test_a_second_short_reading_is_believed():
    assert filtered(series([20] * 5 + [12, 20, 12, 20]))[5:] == [20, 20, 12, 12]


def test_a_glitch_in_the_first_reading_fades_before_the_window_ends():
    assert filtered(series([2] + [10] * 12))[8:] == pytest.approx([10] * 5, abs=0.1)


@pytest.mark.parametrize("step_s", [0.1, 0.5, 1.5])
@pytest.mark.parametrize("speed", [0.3, 0.7, 1.4, 2])
def test_a_walk_is_followed_closely(speed, step_s):
    times_s = np.arange(0, 40, step_s)
    true_m = 5 + speed * (20 - np.abs(times_s - 20))
    rows = predict(series(true_m.tolist(), step_s))
    lags_m = np.abs([row["own_filtered_m"] for row in rows] - true_m)
    assert lags_m.max() <= max(3.3, 3.1 * speed)  # as it sets off or turns
    assert lags_m[(times_s > 7) & (times_s < 20)].max() <= min(3.3, 6 * speed)
    assert lags_m[times_s > 24].max() < 0.3


@pytest.mark.parametrize("step_s", [2.5, 4])
def test_a_walk_is_followed_in_slow_sweeps_too(step_s):
    true_m = (5 + 1.4 * step_s * np.arange(12)).tolist()
    assert filtered(series(true_m, step_s))[4:] == pytest.approx(true_m[4:], abs=1.5)


@pytest.mark.parametrize("step_s", [0.3, 1.5, 3, 4.4])
@pytest.mark.parametrize("calibrated", [False, True])
def test_a_tag_that_comes_closer_is_followed_at_once(step_s, calibrated):
    model = calibrate(summaries([5] * 5, [12.5] * 5))[0] if calibrated else None
    rows = predict(series((90 - 1.2 * step_s * np.arange(16)).tolist(), step_s), model)
    assert [row["own_filtered_m"] for row in rows] == [row["own_est_m"] for row in rows]


@pytest.mark.parametrize("step_s", [0.25, 1, 3])
@pytest.mark.parametrize(("speed", "least"), [(1, 0.9), (2, 0.75)])
def test_the_interval_holds_a_tag_that_walks_away_through_multipath(speed, least, step_s):
    random, true_m = np.random.default_rng(0), 3 + speed * step_s * np.arange(300)
    reads_m = true_m + random.normal(0, 0.3, 300) + random.exponential(1.5, 300)
    highs_m = [row["own_filtered_high_m"] for row in predict(series(reads_m.tolist(), step_s))]
    assert np.mean(true_m <= highs_m) > least


def test_a_clock_that_stands_still_joins_no_sessions_and_a_coarse_one_does(micropython):
    for times_s, expected in (([7] * 4, [10, 15, 20, 25]), ([7, 8, 8, 8], [10] * 4)):
        rows = [{"time_s": t, "dist_est_m": 10 + 5 * i} for i, t in enumerate(times_s)]
        assert filtered(rows) == expected
        assert [row["own_filtered_m"] for row in from_virtual_board(rows, None)] == expected


@pytest.mark.parametrize("window_s", [6, 30])
def test_a_reading_counts_for_most_of_the_window_and_no_longer(window_s):
    found = filtered(series([10] + [11] * 80), window_s)
    assert found[int(2 * window_s * 0.86)] == 10
    assert found[2 * window_s] == 11


@pytest.mark.parametrize("time_s", [9, 3600, 0.2, -5])
def test_it_restarts_after_a_gap_and_when_time_goes_back(time_s):
    for read_m in (30, 2):
        assert filtered([*series([10] * 5), {"time_s": time_s, "dist_est_m": read_m}])[-1] == read_m


@pytest.mark.parametrize("column", ["anchor", "tag", "run", "recording"])
def test_each_has_a_history_of_its_own(column):
    pairs = zip(series([10, 15], **{column: "a"}), series([30, 35], **{column: "b"}), strict=True)
    assert filtered([row for pair in pairs for row in pair]) == [10, 30, 10, 30]


def test_with_no_time_no_window_or_only_rssi_a_session_stands_alone(models):
    assert filtered([{"dist_est_m": 10}, {"dist_est_m": 15}]) == [10, 15]
    assert filtered(series([10, 15]), 0) == [10, 15]
    rows = series([10], rssi_dbm=-50) + series([10], rssi_dbm=-70)
    near, far = predict(rows, models["rssi"])
    assert near["own_filtered_m"] < far["own_filtered_m"] == far["own_est_m"]


def test_a_session_with_no_estimate_has_no_filtered_one_and_ends_nothing():
    rows = series([10, 0, 12, 14])
    rows[2]["status"] = "fail"
    assert filtered(rows) == [10, None, None, 10]


def test_after_a_calibration_noise_is_averaged_and_not_taken_for_multipath():
    random = np.random.default_rng(0)
    true_m = np.repeat([2, 5, 9], 30)
    model, _ = calibrate(summaries(true_m, true_m + 2 + random.normal(0, 0.3, 90)))
    rows = predict(series(9 + random.normal(0, 0.3, 300), 1), model)
    own_m, found_m = np.array([(row["own_est_m"], row["own_filtered_m"]) for row in rows]).T
    least_m = [own_m[max(0, i - 5) : i + 1].min() for i in range(300)]
    assert np.abs(found_m - 7).mean() < 0.7 * np.abs(np.subtract(least_m, 7)).mean()


@pytest.mark.parametrize("window_s", [-1, 3601, float("nan")])
def test_a_bad_window_is_refused(window_s):
    with pytest.raises(UserError, match="window is from 0 to 3600 seconds"):
        predict(series([10]), None, window_s)


steps = st.lists(st.tuples(st.floats(-1, 8), st.floats(0.1, 60) | st.just(2500)), max_size=30)


@given(steps, st.sampled_from([0.01, 6, 3600]))
def test_it_is_causal_and_stays_among_the_readings_and_within_its_interval(steps, window_s):
    times_s = np.cumsum([step_s for step_s, _ in steps]).tolist()
    rows = [{"time_s": t, "dist_est_m": m} for t, (_, m) in zip(times_s, steps, strict=True)]
    found = predict(rows, None, window_s)
    assert predict(rows[:9], None, window_s) == found[:9]
    for count, row in enumerate(found, 1):
        assert row["own_filtered_m"] >= min(each["own_est_m"] for each in found[:count])
        assert 0 <= row["own_filtered_low_m"] <= row["own_filtered_m"] < row["own_filtered_high_m"]


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("window_s", [0, 6, 30])
def test_the_virtual_board_filters_as_the_host(native, window_s, micropython):
    random = np.random.default_rng(0)
    times_s = 1.7e9 + np.cumsum(
        random.choice([0.1, 0.4, 1, 9, -2], 900, p=[0.5, 0.3, 0.16, 0.02, 0.02])
    )
    rows = [
        {"run": str(i // 6 if i < 500 else i // 200), "tag": random.choice(["p", "q"]).item()}
        | {"anchor": "ab"[i % 2], "dist_est_m": round(5 + i % 70 / 3 + random.exponential(2), 2)}
        | ({"time_s": time_s} if i % 50 else {})
        for i, time_s in enumerate(times_s.round(3).tolist())
    ]
    expected = predict(rows, None, window_s)
    assert answers(from_virtual_board(rows, None, native, window_s=window_s)) == answers(expected)
    assert any(row["own_filtered_m"] != row["own_est_m"] for row in expected) == bool(window_s)


@pytest.mark.parametrize(("window_s", "last_m"), [(0, 25), (20, 10)])
def test_a_tag_filters_by_its_setting_as_predict_does_on_its_lines(window_s, last_m, air, tag):
    air.access_points = [anchor(1, first=[at(m) for m in (10, 18, 10, 3, 12, 25)]), anchor(2, 30)]
    rows = tag(window_s=window_s).wait("ftm", 12)
    assert rows[10]["own_filtered_m"] == pytest.approx(last_m, abs=0.2)
    assert answers(rows) == answers(predict(rows, None, window_s))


@pytest.mark.parametrize("anchors", [1, 16])
def test_a_history_lasts_through_deep_sleep(anchors, air, tag):
    air.access_points = [
        anchor(i, 25, ssid=b"ftm_%028d" % i, first=[at(10)]) for i in range(anchors)
    ]
    board = tag(battery=True, period_s=60, window_s=600, SPEED=10**4)
    row = board.wait("ftm", 2 * anchors + 1)[2 * anchors]
    assert board.starts[1:3] == [DEEP_SLEEP] * 2
    assert (row["own_est_m"], row["own_filtered_m"]) == pytest.approx((25, 10), abs=0.2)


@pytest.mark.slow
def test_the_commands_take_a_window(cli, tmp_path, micropython):
    write_table(series([10, 12, 14], 10, true_m=10), tmp_path / "t.csv")
    for window, error_m in (([], 2), (["--window", 30], 0)):
        said = cli("predict", "t.csv", "-o", "out.csv", "--json", *window).stdout
        assert json.loads(said)["filtered_error_m"] == error_m
        said = cli("evaluate", "t.csv", "--json", *window).stdout
        assert json.loads(said)["estimators"]["builtin"]["filtered_mean_m"] == error_m
    shown = cli("monitor", "--replay", "t.csv", "--window", 30)
    assert shown.stdout.count("own_filtered_m=10.000") == 3
    assert shown.stderr.count("one measured distance narrows it") == 1

import math
import random

import numpy as np
import pytest

from ftmkit.data.scans import Scan
from ftmkit.errors import UserError
from ftmkit.positioning.fixes import Fix
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import locate
from ftmkit.positioning.track import FixTrack
from ftmtag import kalman
from ftmtag.range_filter import TIME_MASK
from ftmtag.tracker import MOTIONS, Tracker
from support.sites import ROOM, anywhere, column, scans_at, without
from tag_position import real_walks
from tracking import error_m, in_ellipse

LOST = ("no_anchors", 0, False)


def circling(count=120, period_s=1.0, **options):
    """At about 1 m/s."""
    angles = np.arange(count) * period_s / 3.5
    places = np.transpose([6 + 4 * np.cos(angles), 4.5 + 3 * np.sin(angles)])
    return scans_at(places, noise_m=0.7, period_s=period_s, **options)


def tracked(rows, anchors=ROOM):
    return locate(rows, Geometry(anchors), track=True)


def test_tracking_beats_single_scans_with_nlos_ranges():
    rows, rng = circling(300, period_s=0.4), np.random.default_rng(1)
    for row in rows:
        row["dist_est_m"] += rng.exponential(5) * (rng.random() < 0.25)
    found = tracked(rows)
    alone_m = column(locate(rows, Geometry(ROOM)), "error_m").mean()
    assert column(found, "error_m").mean() < min(0.9, 0.6 * alone_m)
    assert np.mean(column(found, "error_m") < column(found, "uncertainty_m")) > 0.85


def test_a_position_owes_nothing_to_later_rows_or_to_the_truth():
    rows = without(circling(40), "scan")
    early = tracked(without(rows[:70], "x_m", "y_m"))
    assert early == without(tracked(rows)[:70], "x_m", "y_m", "error_m")


def test_the_first_ranges_are_ambiguous():
    found = tracked(without(circling(5), "scan"))
    assert [row.get("flag") for row in found[:4]] == ["ambiguous", "ambiguous", None, None]


@pytest.mark.parametrize("gap_s", [0, 5, 20, 3600, -500])
def test_a_tag_that_is_carried_off_is_found_again_in_six_scans(gap_s):
    hall = {name: (4 * x, 4 * y) for name, (x, y) in ROOM.items()}
    rows = scans_at(np.repeat(4 * anywhere(10), 8, axis=0), hall, noise_m=0.3)
    for row in rows:
        row["time_s"] += row["scan"] // 8 * gap_s
    errors_m = column(tracked(rows, hall), "error_m").reshape(10, 8)
    assert errors_m[:, 5].mean() < 0.8
    assert errors_m[:, -1].max() < 1


def test_one_range_that_is_far_too_short_does_not_move_the_tag():
    rows = without(scans_at([(10, 7)] * 20, noise_m=0.2), "scan")
    rows[40]["dist_est_m"] = 1
    assert column(tracked(rows), "error_m")[20:].max() < 0.7


def test_anchors_in_a_line_stay_ambiguous():
    line = {"a": (0, 0), "b": (6, 0), "c": (12, 0)}
    found = tracked(scans_at([(4, 5)] * 100, line, noise_m=0.3), line)
    assert {row["flag"] for row in found} == {"ambiguous"}
    assert found[-1]["est_x_m"] == pytest.approx(4, abs=0.6)
    assert found[-1]["uncertainty_m"] > found[-1]["error_m"]


def test_a_tag_whose_anchors_stop_answering_stays_put_and_is_lost_after_one_sweep():
    rows = without(scans_at([(9, 1)] * 20), "scan")
    rows[40:60] = [row | {"status": "no_response"} for row in rows[40:60]]
    last, *held = (found := tracked(rows))[39:43]
    assert {(row["est_x_m"], row["est_y_m"]) for row in held} == {
        (last["est_x_m"], last["est_y_m"])
    }
    assert held[-1]["uncertainty_m"] > last["uncertainty_m"]
    assert {(row["flag"], row["anchors"], "est_x_m" in row) for row in found[43:60]} == {LOST}
    assert found[-1]["error_m"] < 0.3


def test_anchors_that_fail_are_not_counted_and_the_others_carry_on():
    six = ROOM | {"e": (6, -1), "f": (6, 10)}
    rows = scans_at([(4, 5)] * 9, six)
    rows[18:] = [r | {"status": "fail"} if r["anchor"] in "ef" else r for r in rows[18:]]
    for each in (rows, without(rows, "scan")):
        found = tracked(each, six)[2:]
        assert (found[-1]["anchors"], {row.get("flag") for row in found}) == (4, {None})


def test_the_height_keeps_up_on_stairs():
    corners = [(0, 0), (10, 0), (10, 8), (0, 8)]
    house = {f"{n}-{i}": (*at, 3 * n + 1 + i % 2) for n in range(3) for i, at in enumerate(corners)}
    heights = np.interp(np.arange(60), [10, 25, 35, 50], [1, 4, 4, 7])
    found = tracked(scans_at([(3, 2, z) for z in heights], house, noise_m=0.2), house)
    off_m = abs(column(found, "est_z_m") - heights)
    assert (off_m.mean() < 0.25, off_m.max() < 1) == (True, True)


@pytest.mark.parametrize(("motion", "speed"), [("still", 0), ("walking", 1.2), ("driving", 8)])
def test_the_velocity_is_that_of_the_tag(motion, speed):
    yard = {name: (6 * x, 6 * y) for name, (x, y) in ROOM.items()}
    places = [(8 + 0.8 * speed * t, 10 + 0.6 * speed * t) for t in np.arange(32) / 4]
    rows = scans_at(places, yard, noise_m=0.2, period_s=0.25)
    found = locate(rows, Geometry(yard), True, motion=motion)[20:]
    velocity = [column(found, name).mean() for name in ("est_vx_m_s", "est_vy_m_s")]
    assert velocity == pytest.approx([0.8 * speed, 0.6 * speed], rel=0.2, abs=0.02)
    assert column(found, "error_m").mean() < 0.3 + speed / 16  # a scan takes 0.25 s


def test_each_motion_suits_its_tag_best():
    def mean_m(rows, motion):
        return error_m(locate(rows, Geometry(ROOM), True, motion=motion))

    standing = scans_at([(4, 5)] * 100, noise_m=0.5)
    assert mean_m(standing, "still") < 0.6 * mean_m(standing, "walking")
    assert mean_m(circling(), "walking") < 0.9 * mean_m(circling(), "still")
    with pytest.raises(UserError, match="still, walking, driving, and not 'flying'"):
        mean_m(standing, "flying")


def test_the_ellipse_is_long_where_the_anchors_say_little():
    cluster = {"a": (0, 0), "b": (3, 0), "c": (3, 3), "d": (0, 3)}
    last = tracked(scans_at([(12, 12)] * 30, cluster, noise_m=0.1), cluster)[-1]
    assert last["cov_xy_m2"] < -0.5 * last["var_x_m2"]
    radius_m = 1.5 * (last["var_x_m2"] + last["var_y_m2"]) ** 0.5
    assert last["uncertainty_m"] == pytest.approx(radius_m, abs=0.03)


def test_tags_are_tracked_apart():
    one = [row | {"tag": "one"} for row in circling(20)]
    two = [row | {"tag": "two"} for row in scans_at([(1, 1)] * 20)]
    mixed = tracked([row for pair in zip(one, two, strict=True) for row in pair])
    assert (mixed[::2], mixed[1::2]) == (tracked(one), tracked(two))


@pytest.mark.parametrize("key", [lambda row: -row["time_s"], lambda row: row["anchor"]])
def test_a_table_sorted_otherwise_gives_the_same_track(key):
    rows = without(circling(30), "scan")
    found = sorted(tracked(sorted(rows, key=key)), key=lambda row: row["time_s"])
    assert without(found, "scan") == without(tracked(rows), "scan")


def test_tracking_needs_times():
    with pytest.raises(UserError, match="needs time_s"):
        tracked(without(circling(3), "time_s"))


def test_the_order_of_a_scans_rows_does_not_matter():
    rows = circling(20, period_s=2)
    assert tracked(sorted(rows, key=lambda row: (row["scan"], -row["time_s"]))) == tracked(rows)


@pytest.mark.parametrize("step_s", [60, 1e6])
def test_times_too_coarse_to_track_by_are_refused(step_s):
    with pytest.raises(UserError, match="to the second"):
        tracked([row | {"time_s": row["time_s"] // step_s * step_s} for row in circling()])


def test_a_tag_that_scans_seldom_in_a_hall_loses_nothing_by_tracking():
    hall = {name: (15 * x, 15 * y) for name, (x, y) in ROOM.items()}
    rows = scans_at(15 * anywhere(30), hall, noise_m=0.5)
    rows = [row | {"time_s": row["time_s"] + 25 * row["scan"]} for row in rows]
    alone_m = column(locate(rows, Geometry(hall)), "error_m").mean()
    assert column(tracked(rows, hall), "error_m").mean() < 1.1 * alone_m


@pytest.mark.parametrize("seed", range(60))
def test_no_ranges_overflow_the_filter_or_spoil_its_covariance(seed):
    rng = random.Random(seed)
    size, count = rng.choice([0, 1000, 10**4, 4 * 10**5, 10**8]), rng.choice([1, 2, 4, 20])
    span, step_ms = rng.choice([0, 2000, 10**5]), rng.choice([0, 10, 1000, 3900])
    places = [rng.randint(0, most) for _ in range(count) for most in (size, size, span)]
    tracker = Tracker(kalman, places, span, span > 0, rng.choice([*MOTIONS]))
    for i in range(200):
        now_ms, most = (i * step_ms - 5000) & TIME_MASK, rng.choice([20_000, 20_000, 2_500_000])
        tracker.add(now_ms, rng.randrange(count), rng.randint(-3000, most), rng.randint(50, most))
        tracker.locate(now_ms)
        var_x, var_y, cov_xy = tracker.position[-3:]
        assert var_x > 0 < var_x * var_y - cov_xy**2
        assert max(map(abs, tracker._state)) < 2**30


@pytest.mark.slow
def test_real_walks_keep_their_errors_and_their_ellipses_hold(dataset):
    dataset("carleton")
    *intel, carleton = found = [
        locate(rows, Geometry(geometry.anchors, calibrates=False), track=True)
        for _, geometry, rows in real_walks(dataset("intel-office").parent)
    ]
    assert (np.mean([*map(error_m, intel)]) < 1.3, error_m(carleton) < 1.5) == (True, True)
    assert all(0.8 <= in_ellipse(each) <= 0.97 for each in found)


@pytest.mark.parametrize("period_s", [1.5, 5])
@pytest.mark.parametrize("speed", [1.4, 100])
@pytest.mark.parametrize("seed", range(5))
def test_a_tag_that_leaves_its_anchors_does_not_lock_on_to_their_other_side(seed, speed, period_s):
    x_m = np.clip(6 + speed * period_s * np.arange(-5, 25), 6, 30)
    rows = scans_at([(x, 4) for x in x_m], noise_m=0.4, period_s=period_s, seed=seed)
    assert column(tracked(rows), "error_m")[-5:].mean() < 2


def test_anchors_that_are_never_ranged_twice_are_tracked_all_the_same():
    grid = {f"n{i}": (10 * (i % 6), 10 * (i // 6)) for i in range(24)}
    rows = without(scans_at([(5 + 3 * n, 15) for n in range(10)], grid, period_s=3), "scan")
    assert tracked(rows, grid)[-1]["est_vx_m_s"] > 0.05


def test_a_tag_that_sleeps_between_sweeps_stays_near_its_place_as_it_wakes():
    rows = without(scans_at([(6, 5)] * 10, noise_m=0.2), "scan")
    rows = [row | {"time_s": row["time_s"] + 10 * (n // 4)} for n, row in enumerate(rows)]
    assert column(tracked(rows), "error_m")[4:].max() < 1


@pytest.mark.parametrize("is_told", [True, False])
def test_with_two_anchors_left_the_uncertainty_reaches_their_other_side(is_told):
    rows = scans_at([(6, y) for y in np.linspace(6, -6, 30)], noise_m=0.1)
    dead = [row for row in rows if row["scan"] > 3 and row["anchor"] in "cd"]
    rows = [r | {"status": "fail"} if r in dead else r for r in rows if is_told or r not in dead]
    last = tracked(rows)[-1]
    assert (last["flag"], last["anchors"]) == ("ambiguous", 2)
    assert last["error_m"] < last["uncertainty_m"]


def test_in_a_corridor_the_tag_is_placed_between_its_walls():
    walls = {f"n{i}": (10 * i, 2 * (i % 2)) for i in range(5)}
    rows = scans_at([(x, 1) for x in range(2, 38)], walls, noise_m=0.1)
    assert abs(column(tracked(rows, walls), "est_y_m")[2:] - 1).max() < 0.2


@pytest.mark.parametrize("period_s", [1, 6])
def test_a_sites_track_keeps_up_with_a_walk_and_follows_a_jump(period_s):
    track, places = FixTrack(), [(period_s * n, 3) for n in range(20)] + [(2, 15)] * 2
    for n, place in enumerate(places):
        fix = track.add(Scan({"time_s": period_s * n}), Fix(place, 2, None, 4))
        assert math.dist(fix.position, place) < 1


def test_a_motion_needs_tracking():
    with pytest.raises(UserError, match="Give `track` too"):
        locate(circling(3), Geometry(ROOM), motion="driving")

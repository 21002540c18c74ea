import numpy as np
import pytest

from ftmkit.errors import UserError
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import locate
from support.sites import ROOM, anywhere, column, scans_at, without


def circling(count=120, period_s=1.0, **options):
    """At about 1 m/s."""
    angles = np.arange(count) * period_s / 3.5
    places = np.transpose([6 + 4 * np.cos(angles), 4.5 + 3 * np.sin(angles)])
    return scans_at(places, noise_m=0.7, period_s=period_s, **options)


def tracked(rows, anchors=ROOM):
    return locate(rows, Geometry(anchors), track=True)


def test_tracking_beats_single_scans_with_nlos_ranges():
    rows, random = circling(300, period_s=0.4), np.random.default_rng(1)
    for row in rows:
        row["dist_est_m"] += random.exponential(5) * (random.random() < 0.25)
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


def test_a_tag_that_hears_nothing_grows_uncertain_and_is_then_lost():
    rows = scans_at([(4, 5)] * 60)
    rows[40:] = [row | {"status": "no_response"} for row in rows[40:]]
    found = tracked(rows)
    assert found[20]["uncertainty_m"] > found[9]["uncertainty_m"] + 10
    assert found[-1]["flag"] == "no_anchors"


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

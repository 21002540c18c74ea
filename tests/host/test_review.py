"""Mistakes in an anchors file, and calibration, from scans with no truth."""

import logging

import numpy as np
import pytest

from ftmkit.anchors import read_anchors
from ftmkit.errors import UserError
from ftmkit.positioning.agreement import agreement
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.live import Tags
from ftmkit.positioning.locate import locate
from ftmkit.positioning.walk_labels import labelled
from ftmkit.ranging.calibrate import calibrate
from support.sites import ROOM, anywhere, column, scans_at, without

SITE = ROOM | {"e": (3.0, -2.0)}
LAPS = [(6 + 4.5 * np.cos(n / 6), 4.5 + 3.5 * np.sin(n / 6)) for n in range(70)]
ROWS = scans_at(LAPS, SITE, noise_m=0.3)
SWAPPED = SITE | {"b": SITE["c"], "c": SITE["b"]}
MOVED = SITE | {"d": (-4.0, 9.0)}
MISTAKES = [(SWAPPED, "b and c seem to be swapped"), (MOVED, "d seems to have moved")]


def reading(rows, scale=1, offset_m=0):
    return [row | {"dist_est_m": scale * row["dist_est_m"] + offset_m} for row in rows]


def test_a_right_file_gets_no_word_and_no_correction(caplog):
    caplog.set_level(logging.INFO)
    assert locate(ROWS, Geometry(SITE)) == locate(ROWS, Geometry(SITE, calibrates=False))
    assert not caplog.text


@pytest.mark.parametrize(("anchors", "message"), MISTAKES)
def test_a_mistake_is_named_and_does_not_reach_the_positions(anchors, message, caplog):
    found = locate(ROWS, Geometry(anchors))
    assert [message in each for each in caplog.messages] == [True]
    assert column(found, "error_m").mean() < 0.4


@pytest.mark.parametrize(("anchors", "message"), MISTAKES)
def test_a_mistake_is_named_once_while_sessions_arrive(anchors, message, caplog):
    tags = Tags(Geometry(anchors))
    found = [each for row in without(ROWS, "scan") for each in tags.add(row, row["time_s"])]
    assert [message in each for each in caplog.messages] == [True]
    assert column(found[-100:], "error_m").mean() < 0.7


@pytest.mark.parametrize("pair", ["ab", "el", "fg"])
def test_a_swap_is_named_where_each_scan_hears_only_some_anchors(pair, caplog):
    places = np.mgrid[0:40:10, 0:30:10].reshape(2, -1).T + anywhere(12, (3, 3), -3)
    anchors = dict(zip("abcdefghijkl", map(tuple, places.tolist()), strict=True))
    rows = scans_at(anywhere(200, (30, 20)), anchors, noise_m=0.3)
    swapped = anchors | dict(zip(pair, map(anchors.get, pair[::-1]), strict=True))
    locate([row for row in rows if row["dist_est_m"] < 18], Geometry(swapped))
    assert f"Anchors {' and '.join(pair)} seem to be swapped" in caplog.text
    assert caplog.text.count("seem") == 1


def test_in_a_symmetric_layout_both_swaps_are_named_and_the_uncertainty_reaches_both(caplog):
    anchors = ROOM | {"e": (6.0, -2.0)}
    swapped = anchors | {"c": ROOM["d"], "d": ROOM["c"]}
    found = locate(scans_at(LAPS, anchors, noise_m=0.3), Geometry(swapped))
    assert "a and b seem to be swapped" in caplog.text
    assert "Or else c and d" in caplog.text
    assert all(row["error_m"] <= row["uncertainty_m"] for row in found)


def test_each_anchor_has_its_agreement():
    found = agreement(ROWS, MOVED)
    assert [name for name in found if found[name].mistake] == ["d"]
    assert found["d"].residual_m < -2 < 0.3 > abs(found["a"].residual_m)


@pytest.mark.parametrize(("scale", "offset_m"), [(1, 3), (1.8, 18), (1, -3), (1.4, 0)])
def test_an_offset_and_a_scale_are_learned(scale, offset_m):
    rows = reading(ROWS, scale, offset_m)
    as_read, found = (locate(rows, Geometry(SITE, None, each)) for each in (False, True))
    assert column(found, "error_m").mean() < min(0.4, column(as_read, "error_m").mean())


def test_each_tag_has_its_own_calibration():
    rows = [row | {"tag": "right"} for row in ROWS]
    rows += [row | {"tag": "long"} for row in reading(ROWS, 1, 12)]
    assert column(locate(rows, Geometry(SITE)), "error_m").mean() < 0.4


def test_a_walk_calibrates_a_model():
    walk = without(reading(ROWS, 1.5, 6), "x_m", "y_m")
    model, _ = calibrate(labelled(walk, SITE), site=True)
    rows = reading(scans_at(anywhere(30), SITE, noise_m=0.3, seed=1), 1.5, 6)
    assert column(locate(rows, Geometry(SITE, None, False), model=model), "error_m").mean() < 0.5


@pytest.mark.parametrize(
    ("rows", "anchors", "message"),
    [(ROWS, SITE, "best left"), (ROWS, SWAPPED, "swapped"), (ROWS[:15], SITE, "longer walk")],
)
def test_a_walk_that_cannot_calibrate_a_model_says_why(rows, anchors, message):
    with pytest.raises(UserError, match=message):
        labelled(rows, anchors)


@pytest.mark.parametrize(("factor", "unit"), [(1000, "milliseconds"), (1 / 60, "minutes")])
def test_times_in_another_unit_are_named(factor, unit, caplog):
    rows = [row | {"time_s": factor * row["time_s"]} for row in ROWS]
    locate(rows, Geometry(SITE))
    assert f"Is time_s in {unit}?" in caplog.text


def test_tracking_refuses_a_clock_by_which_the_tag_would_fly():
    with pytest.raises(UserError, match="Is time_s in hours"):
        locate([row | {"time_s": row["time_s"] / 3600} for row in ROWS], Geometry(SITE), True)


def test_a_sleeping_tag_is_no_mistake(caplog):
    locate(scans_at(np.repeat(anywhere(4), 12, axis=0), SITE, 0.3, period_s=600), Geometry(SITE))
    assert not caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "anchor,latitude,longitude\na,50,8\nb,50,8.001\nc,50.001,8\n",
        "Anchor;Lon;Lat\na;8;50\nb;8,0010;50\nc;8;50,0010\n",
    ],
)
def test_anchors_in_degrees_are_east_and_north_of_the_first(tmp_path, text):
    (path := tmp_path / "anchors.csv").write_text(text)
    # A degree at 50 degrees north is 71,696 m of longitude and 111,229 m of latitude.
    assert read_anchors(path) == {"a": (0, 0), "b": (71.696, 0), "c": (0, 111.229)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("anchor,x_m,y_m\na,8.1,50.2\nb,8.1002,50.2\n", "seem to be degrees.*longitude and lat"),
        ("anchor,latitude,longitude\na,120.5,8\n", "line 2: give decimal degrees"),
        ("anchor,latitude,longitude\na,,8\n", "line 2: latitude is empty"),
    ],
)
def test_degrees_in_the_wrong_place_are_refused(tmp_path, text, message):
    (path := tmp_path / "anchors.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_anchors(path)


def test_three_anchors_in_each_others_places_are_put_right(caplog):
    found = locate(ROWS, Geometry(SITE | {"a": SITE["c"], "c": SITE["e"], "e": SITE["a"]}))
    assert "a, e and c seem to be swapped" in caplog.text
    assert column(found, "error_m").mean() < 0.4


def test_an_anchor_that_moves_late_in_a_recording_is_named(caplog):
    later = [row | {"run": "later"} for row in scans_at(LAPS[:45], MOVED, noise_m=0.3)]
    found = locate(ROWS + [row | {"run": "next"} for row in ROWS] + later, Geometry(SITE))
    assert "d seems to have moved" in caplog.text
    assert column(found[-45:], "error_m").mean() < 0.5


def test_a_file_that_is_too_large_is_named_and_not_calibrated_away(caplog):
    large = {name: (1.6 * x, 1.6 * y) for name, (x, y) in SITE.items()}
    assert locate(ROWS, Geometry(large)) == locate(ROWS, Geometry(large, calibrates=False))
    assert "further apart than the ranges allow" in caplog.text


def test_a_swap_is_dropped_when_the_boards_are_put_back(caplog):
    caplog.set_level(logging.INFO)
    tags = Tags(Geometry(SWAPPED), track=False)
    resting = [
        row | {"time_s": 70 + row["time_s"]} for row in scans_at([(3, 3)] * 70, SWAPPED, 0.3)
    ]
    found = [each for row in ROWS + resting for each in tags.add(row, row["time_s"])]
    assert "No longer so: Anchors b and c" in caplog.text
    assert column(found[-10:], "error_m").mean() < 0.5

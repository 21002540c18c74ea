"""Positions on real measurements. benchmarks/positioning.py has all figures."""

import math
from statistics import fmean, median

import pytest

from ftmkit.datasets import anchors_of, rows_of
from ftmkit.monitor.sources import from_virtual_board
from ftmkit.positioning.fit import fit
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import locate
from ftmkit.positioning.self_survey import self_survey
from ftmkit.report.positions import Located, by_run
from positioning import flagged, halves, honest, point_folds, published, surveyed
from self_survey import errors_m, laid_over, mean_error_m, named, sets_of
from tag_position import spread

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def real(dataset):
    return lambda name: (
        rows_of(name, dataset(name).parent),
        anchors_of(name, dataset(name).parent),
    )


@pytest.mark.parametrize(
    ("room", "most_m"), [("lecture", 0.42), ("office", 0.61), ("corridor", 0.63)]
)
def test_a_surveyed_room(real, room, most_m):
    rows, anchors = real("rtt-feng-3rooms")
    figures = surveyed([published(rows, room)], anchors, "auto").figures()
    assert figures["mean_m"] <= most_m
    assert figures["coverage"] >= 0.8


@pytest.mark.parametrize(("room", "most_m"), [("lecture", 0.8), ("office", 1.05)])
def test_a_room_with_no_survey(real, room, most_m):
    rows, anchors = real("rtt-feng-3rooms")
    figures = Located.of_rows(locate(published(rows, room)[1], Geometry(anchors))).figures()
    assert figures["mean_m"] <= most_m
    assert figures["coverage"] >= 0.8


def test_neighbours_in_the_office_where_sessions_fail_by_chance(real):
    rows, anchors = real("rtt-feng-3rooms")
    assert surveyed([published(rows, "office")], anchors, "neighbours").figures()["mean_m"] <= 0.52


@pytest.mark.parametrize("side", ["left", "right", "front", "back"])
def test_host_and_tag_are_honest_beyond_half_a_survey(real, side):
    rows, anchors = real("rtt-feng-3rooms")
    [half] = [each for each in halves(rows, "lecture", anchors) if each.title == side]
    site = fit(half.surveyed, anchors, "cascade").site
    assert honest(locate(half.beyond, site)) >= 0.85
    inside = locate(half.inside, site)
    assert flagged(inside) <= 0.01
    assert median(row["uncertainty_m"] for row in inside) <= 1

    walk, tags = spread(half.beyond, 400), []
    list(from_virtual_board(walk, None, locator=site, on_position=tags.append))
    for tag, host in zip(tags, locate(walk, site), strict=True):
        tag["error_m"] = math.hypot(tag["est_x_m"] - host["x_m"], tag["est_y_m"] - host["y_m"])
    assert honest(tags) >= 0.85


def test_the_corridors_anchors_are_too_near_a_line(real):
    rows, anchors = real("rtt-feng-3rooms")
    found = locate(published(rows, "corridor")[1], Geometry(anchors))
    assert fmean(row.get("flag") == "ambiguous" for row in found) > 0.95


def test_four_walks_tracked(real):
    rows, anchors = real("intel-office")
    *walks, together = by_run(locate(rows, Geometry(anchors), track=True)).values()
    assert fmean(walk.figures()["mean_m"] for walk in walks) <= 1.6
    assert together.figures()["coverage"] >= 0.8


def test_the_cascade_in_the_triangle(real):
    rows, anchors = real("esp32-rssi-triangle")
    assert surveyed([*point_folds(rows)], anchors, "cascade").figures()["mean_m"] <= 0.45


@pytest.mark.parametrize(("method", "most_m"), [("auto", 1.23), ("cascade", 1.35)])
def test_another_drive_through_the_flat(real, method, most_m):
    rows, anchors = real("flat-ble")
    assert surveyed([published(rows)], anchors, method).figures()["mean_m"] <= most_m


@pytest.mark.parametrize(("room", "most_m"), [("lecture", 0.6), ("office", 0.65)])
def test_a_room_with_no_tape_measure(real, room, most_m, caplog):
    rows, anchors = real("rtt-feng-3rooms")
    rows = published(rows, room)[1]
    anchors = {name: at for name, at in anchors.items() if name.startswith(room)}
    found = laid_over(self_survey(rows), anchors)
    assert fmean(errors_m(found, anchors)) <= most_m
    assert mean_error_m(rows, Geometry(found)) <= 1.1 * mean_error_m(
        rows, Geometry(anchors, calibrates=False)
    )
    swaps, moves = named(rows, anchors, 2)
    assert min(fmean(swaps), fmean(moves)) >= 0.9
    assert not [each for each in caplog.messages if "seem" in each or "unsure" in each]


def test_walls_make_a_self_survey_unsure_and_are_no_mistake(real, caplog):
    for _, rows, anchors in sets_of(*real("intel-office"), "run"):
        locate(rows, Geometry(anchors))
        assert not [each for each in caplog.messages if "seem" in each or "time_s" in each]
        assert self_survey(rows).unsure

import math

import numpy as np
import pytest

from ftmkit.data.scans import scans_of
from ftmkit.data.table import FILE
from ftmkit.device import feed
from ftmkit.errors import UserError
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.live import Tags
from ftmkit.positioning.locate import locate
from ftmkit.positioning.readings import estimated
from ftmkit.ranging.predict import predict
from support.sites import ROOM, anywhere, column, scans_at, without

SIX = ROOM | {"e": (6.0, -2.0), "f": (6.0, 11.0)}
HALL = {
    name: (*at, z_m) for (name, at), z_m in zip(SIX.items(), (0.3, 6, 0.5, 5, 3, 1), strict=True)
}
CEILING = {name: (*at, 2.6) for name, at in ROOM.items()}


def located(rows, anchors=ROOM, **options):
    return locate(rows, Geometry(anchors, **options))


@pytest.mark.parametrize("anchors", [ROOM, SIX, dict([*ROOM.items()][:3])])
def test_exact_ranges_give_the_exact_position(anchors):
    found = located(scans_at(anywhere(200), anchors), anchors)
    assert np.quantile(column(found, "error_m"), 0.95) < 0.02
    assert column(found, "error_m").max() < 0.5  # beside an anchor, another place fits as well


def test_heights_that_differ_give_the_tags_height():
    found = located(scans_at(anywhere(200, (11, 8, 5)), HALL), HALL)
    assert column(found, "error_m").max() < 0.05
    assert np.abs(column(found, "est_z_m") - column(found, "z_m")).max() < 0.1


def test_anchors_on_a_ceiling_give_x_and_y_and_no_height():
    found = located(scans_at(anywhere(100, (11, 8, 2), low=0.2), CEILING), CEILING)
    assert column(found, "error_m").max() < 0.05
    assert not any("est_z_m" in row or "flag" in row for row in found)


def test_three_anchors_leave_the_height_ambiguous_unless_it_is_given():
    three = dict([*HALL.items()][:3])
    rows = scans_at([(8, 2, 1.2)], three)
    [free], [held] = located(rows, three), located(rows, three, height_m=1.2)
    assert free["flag"].startswith("ambiguous")
    assert "est_z_m" not in free
    assert held["error_m"] < 0.02
    assert "flag" not in held


@pytest.mark.parametrize("scale", [0.3, 4, 15, 60])
def test_the_fit_is_found_at_any_scale(scale):
    anchors = {name: (scale * x, scale * y) for name, (x, y) in ROOM.items()}
    found = located(scans_at(scale * anywhere(300), anchors, noise_m=0.2), anchors)
    assert column(found, "error_m").max() < 1


def test_large_coordinates_cost_no_accuracy():
    origin = np.array([537_000.0, 4_790_000.0])
    far = {name: tuple((origin + at).tolist()) for name, at in ROOM.items()}
    assert column(located(scans_at(anywhere(50) + origin, far), far), "error_m").max() < 0.02


@pytest.mark.parametrize("extra_m", [8, 30, 500])
def test_an_nlos_range_is_down_weighted(extra_m):
    rows = scans_at(anywhere(100), SIX)
    for row in rows[::6]:
        row["dist_est_m"] += extra_m
    assert column(located(rows, SIX), "error_m").mean() < 0.1


def test_a_range_with_a_wide_interval_counts_less():
    def error_m(reach_m):
        rows = scans_at([(4, 3)])
        for row, off_m, half_m in zip(rows, (-1.5, 0, 0, 0), (reach_m, 0.5, 0.5, 0.5), strict=True):
            own_m = row.pop("dist_est_m") + off_m
            row |= {"own_est_m": own_m, "own_low_m": own_m - half_m, "own_high_m": own_m + half_m}
        return located(rows)[0]["error_m"]

    assert error_m(3) < error_m(0.5) / 3


@pytest.mark.parametrize(
    "places", [[(0, 0)], [(0, 0), (12, 0)], [(0, 0), (5, 0), (12, 0)], [(0, 0), (5, 5.1), (9, 9)]]
)
def test_too_few_anchors_or_a_line_is_ambiguous_and_the_uncertainty_reaches_the_truth(places):
    anchors = {f"n{number}": at for number, at in enumerate(places)}
    found = located(scans_at(anywhere(50), anchors), anchors)
    assert {row["flag"] for row in found} == {"ambiguous"}
    assert (column(found, "error_m") < column(found, "uncertainty_m")).all()


def test_the_uncertainty_holds_most_errors_and_grows_outside_the_anchors():
    inside = located(scans_at(anywhere(300), noise_m=0.9))
    assert 0.8 < np.mean(column(inside, "error_m") < column(inside, "uncertainty_m")) < 0.99
    [outside] = located(scans_at([(40, 30)]))
    assert outside["uncertainty_m"] > 2 * np.median(column(inside, "uncertainty_m"))


def test_a_scan_alone_gets_what_it_gets_among_many():
    rows = scans_at(anywhere(30), SIX, noise_m=1)
    alone = [located(rows[start : start + 6], SIX)[0] for start in range(0, len(rows), 6)]
    assert alone == located(rows, SIX)


def test_predicted_rows_get_the_same_positions_as_raw_ones():
    rows = scans_at(anywhere(30, low=-0.2), noise_m=1)
    assert located(predict(rows)) == located(rows)


def test_a_scan_that_heard_nothing_keeps_its_row():
    rows = scans_at([(3, 3), (4, 4)])
    rows[4:] = [row | {"status": "no_response"} for row in rows[4:]]
    assert [(row.get("flag"), "est_x_m" in row) for row in located(rows)] == [
        (None, True),
        ("no_anchors", False),
    ]


def test_anchors_match_in_any_spelling():
    macs = {f"AA-BB-CC-00-00-0{n}": at for n, at in enumerate(ROOM.values())}
    rows = scans_at([(3, 3)], {name.lower().replace("-", ":"): at for name, at in macs.items()})
    assert located(rows, macs)[0]["error_m"] < 0.02


def test_other_names_are_refused_and_listed():
    with pytest.raises(UserError, match=r"anchors a, b, c, d, and the known ones are p"):
        located(scans_at([(3, 3)]), {"p": (0, 0)})


@pytest.mark.parametrize("scale", [100, 1 / 0.3048])
def test_an_anchors_file_in_other_units_is_warned_of(scale, caplog):
    rows = scans_at(anywhere(20), noise_m=0.5)
    located(rows)
    assert not caplog.text
    located(rows, {name: (scale * x, scale * y) for name, (x, y) in ROOM.items()})
    assert "Check the anchors file" in caplog.text


def test_sessions_with_one_range_keep_their_own_estimates():
    row = {"anchor": "a", "dist_est_m": 27.0}
    assert estimated(row).range_m == estimated(row | {"rssi_dbm": -70}).range_m == 27
    assert estimated(row | {"rssi_dbm": -20}).range_m < 2  # too close to resolve
    assert estimated(row | {"own_est_m": 20.0}).range_m == 20
    assert estimated(row | {"own_flag": "few_frames"}) is None
    assert estimated(row | {"time_s": 5}).time_s == 5


def sizes(rows):
    return [len(scan.readings) for scan in scans_of(rows, estimated)]


def test_a_scans_rows_may_lie_apart():
    rows = scans_at(anywhere(5))
    assert located(sorted(rows, key=lambda row: row["anchor"])) == located(rows)


def test_scans_of_two_files_tags_or_runs_with_one_id_stay_apart():
    first, second = scans_at(anywhere(2)), scans_at(anywhere(2, seed=1))
    assert sizes(first + second) == [4] * 4
    assert sizes(without(first[:4] + second[:4], "time_s")) == [4] * 2
    for name in ("tag", "run"):
        pairs = zip(without(first, "x_m"), without(second, "x_m"), strict=True)
        assert sizes([row for a, b in pairs for row in (a, b | {name: "other"})]) == [4] * 4


def test_without_scan_a_scan_ends_where_an_anchor_comes_again():
    rows = scans_at([(3, 3)] * 2)
    unnumbered = without(rows, "scan")
    assert located(unnumbered) == located(rows)
    assert [*map(len, feed.sweeps(unnumbered))] == [4, 4]
    tags = Tags(Geometry(ROOM), track=False)
    live = [found for row in unnumbered for found in tags.add(row, 0)] + tags.tick(math.inf)
    assert [row["est_x_m"] for row in live] == [row["est_x_m"] for row in located(rows)]


def test_tags_without_scan_may_take_turns():
    rows = without(scans_at([(3, 3)] * 2), "scan")
    assert sizes([row | {"tag": tag} for row in rows for tag in "ab"]) == [4] * 4


@pytest.mark.parametrize("other", [{FILE: 1}, {"time_s": 600}, {"x_m": 60}])
def test_an_id_from_another_file_time_or_place_is_another_scans(other):
    first = scans_at([(3, 3)] * 2)
    assert sizes(first + [row | other | {"anchor": 2 * row["anchor"]} for row in first]) == [4] * 4


def test_an_offset_of_all_ranges_is_named_where_the_scans_are_too_few_to_learn_it(caplog):
    located(
        [row | {"dist_est_m": row["dist_est_m"] - 3} for row in scans_at(anywhere(5, (8, 6), 4))]
    )
    assert "ftmkit calibrate" in caplog.text

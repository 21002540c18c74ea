import json

import numpy as np
import pytest

from ftmkit.errors import UserError
from ftmkit.learning import network
from ftmkit.positioning.fit import fit
from ftmkit.positioning.locate import locate
from ftmkit.positioning.site import METHODS, load_site
from ftmkit.positioning.survey import survey_of
from ftmkit.positioning.trend import with_all_anchors
from support import ROOT
from support.sites import ROOM, anywhere, column, grid, scans_at, without


def biased(rows):
    """As behind walls: each anchor reads long by its own amount."""
    for row in rows:
        row["dist_est_m"] = 1.2 * row["dist_est_m"] + "abcd".index(row["anchor"])
    return rows


SURVEY = biased(scans_at(grid(), noise_m=0.3, noise_db=2))
WALK = biased(scans_at(anywhere(150, (10.5, 7.5)), noise_m=0.3, noise_db=2, seed=1))


@pytest.fixture(scope="module")
def sites():
    return {method: fit(SURVEY, ROOM, method, synthetic="off").site for method in METHODS}


@pytest.mark.parametrize(
    ("method", "most_m"), [("neighbours", 0.7), ("map", 0.35), ("cascade", 0.4)]
)
def test_each_method_places_scans_at_new_places(sites, method, most_m):
    found = locate(WALK, sites[method])
    assert column(found, "error_m").mean() < most_m
    assert np.mean(column(found, "error_m") < column(found, "uncertainty_m")) > 0.8


@pytest.mark.parametrize("method", METHODS)
def test_an_unheard_anchor_costs_little_and_widens_the_uncertainty(sites, method):
    whole = locate(WALK, sites[method])
    failed = [row | {"status": "timeout"} if row["anchor"] == "c" else row for row in WALK]
    found = locate(failed, sites[method])
    assert found == locate([row for row in WALK if row["anchor"] != "c"], sites[method])
    assert column(found, "error_m").mean() < 0.9
    assert column(found, "uncertainty_m").mean() > column(whole, "uncertainty_m").mean()


def test_few_anchors_are_ambiguous_and_none_give_no_position(sites, caplog):
    found = locate([*WALK[:2], WALK[4] | {"status": "timeout"}], sites["map"])
    assert [row["flag"] for row in found] == ["ambiguous", "no_anchors"]
    assert "est_x_m" not in found[1]
    assert "1 position is ambiguous" in caplog.text


def test_the_cascade_reports_its_distances(sites):
    for row in locate(WALK[:80], sites["cascade"]):
        true_m = [np.hypot(row["x_m"] - x, row["y_m"] - y) for x, y in ROOM.values()]
        assert [row[f"dist_{anchor}_m"] for anchor in ROOM] == pytest.approx(true_m, abs=1)


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_site_answers_as_before(sites, method, tmp_path):
    sites[method].save(tmp_path / "site.json")
    assert locate(WALK, load_site(tmp_path / "site.json")) == locate(WALK, sites[method])


@pytest.mark.parametrize(
    ("method", "damage", "message"),
    [
        ("map", lambda site: site.update(version=3), "later version"),
        ("map", lambda site: site.update(format="ftmkit-model"), "not a site file"),
        ("map", lambda site: site.pop("map"), "map is missing"),
        ("map", lambda site: site.pop("references"), "references is missing"),
        ("map", lambda site: site["references"]["steps"].pop(), "does not fit"),
        ("map", lambda site: site["references"]["beyond_cm"].pop(), "does not fit"),
        ("neighbours", lambda site: site["neighbours"]["chances"].pop(), "does not fit"),
        ("map", lambda site: site["map"]["scales"][0].pop(), "does not fit"),
        ("neighbours", lambda site: site["channels"].pop(), "does not fit"),
        ("cascade", lambda site: site["cascade"]["inputs"].pop(), "does not fit"),
    ],
)
def test_a_damaged_site_is_refused(sites, method, damage, message, tmp_path):
    sites[method].save(path := tmp_path / "site.json")
    damage(stored := json.loads(path.read_text()))
    path.write_text(json.dumps(stored))
    with pytest.raises(UserError, match=message):
        load_site(path)


def test_auto_is_no_worse_than_any_method_at_held_out_places():
    site, truths, held_out = fit(SURVEY, inputs="rssi", synthetic="off")[:3]
    errors_m = {name: np.linalg.norm(at - truths, axis=1).mean() for name, at in held_out.items()}
    assert errors_m["auto"] <= min(errors_m[name] for name in METHODS)
    assert column(locate(without(WALK, "dist_est_m"), site), "error_m").mean() < 1.3


def test_the_held_out_error_does_not_reward_memorising_a_place():
    """Each place has readings of its own that say nothing of where it is."""
    rows = scans_at(np.repeat(anywhere(40), 10, axis=0), noise_m=0.01)
    places = np.repeat(anywhere(40, seed=1), 40, axis=0).tolist()
    rows = [row | {"x_m": x_m, "y_m": y_m} for row, (x_m, y_m) in zip(rows, places, strict=True)]
    assert fit(rows, method="neighbours", synthetic="off").site.survey.held_out_error_m > 3


def test_unlisted_anchors_are_placed_by_their_ranges():
    placed = with_all_anchors(survey_of(scans_at(grid(), noise_m=0.2))).anchors
    assert np.array([*placed.values()]) == pytest.approx(np.array([*ROOM.values()]), abs=0.5)


def test_a_survey_on_two_floors_gives_heights():
    anchors = {name: (*at, 6 * (name in "ac")) for name, at in ROOM.items()}
    places = [(*at, z_m) for at in grid(2, 1) for z_m in (1, 4)]
    site = fit(scans_at(places, anchors, noise_m=0.1), anchors, "map").site
    found = locate(scans_at([(3, 3, 1), (3, 3, 4)], anchors), site)
    assert column(found, "est_z_m") == pytest.approx([1, 4], abs=0.3)


def test_rows_with_no_scan_are_surveyed_and_tracked():
    site = fit(without(SURVEY, "scan"), ROOM, "map").site
    assert site.survey.scans == len(SURVEY) / 4
    rows = without(biased(scans_at([(4, 5)] * 10, noise_m=0.3, noise_db=2)), "scan")
    assert column(locate(rows, site, track=True), "error_m")[8:].max() < 0.6


def test_a_site_ignores_the_tags_ranging_model(sites):
    other = [row | {"own_est_m": 1.0} for row in WALK]
    assert locate(other, sites["map"]) == locate(WALK, sites["map"])


def test_a_site_takes_no_range_model(sites):
    with pytest.raises(UserError, match="Leave out `model`"):
        locate(WALK, sites["map"], model=object())


def test_data_without_one_of_the_sites_inputs_are_refused(sites):
    with pytest.raises(UserError, match="`inputs` rssi"):
        locate(without(WALK, "dist_est_m"), sites["map"])


@pytest.mark.parametrize(
    ("rows", "anchors", "message"),
    [
        (without(SURVEY, "y_m"), None, "x_m and y_m"),
        (without(SURVEY, "anchor"), None, "anchor and"),
        (SURVEY[:48], None, "has 3 places"),
        ([row | {"x_m": 1000 * row["x_m"]} for row in SURVEY], None, "in metres"),
        (SURVEY, {"p": (0, 0)}, "the MAC or the network"),
    ],
)
def test_a_survey_that_cannot_be_fitted_is_refused(rows, anchors, message):
    with pytest.raises(UserError, match=message):
        fit(rows, anchors)


@pytest.mark.slow
def test_the_smallest_survey_on_a_line_with_a_rare_anchor_fits():
    rows = scans_at(np.repeat([(x_m, 2) for x_m in (1, 4, 7, 10)], 4, axis=0), noise_m=0.1)
    site = fit([row for row in rows if row["anchor"] != "d" or row["x_m"] == 1]).site
    assert column(locate(rows[:16], site), "error_m").max() < 2


def test_the_normal_equations_are_those_of_the_full_jacobian():
    random = np.random.default_rng(0)
    inputs, errors, weights = (
        random.normal(size=(9, 3)),
        random.normal(size=(9, 2)),
        random.random(9),
    )
    flat = random.normal(size=26)

    def made(flat):
        return network.Network([flat[:16].reshape(4, 4), flat[16:].reshape(2, 5)])

    steps = [made(flat + e).predict(inputs) - made(flat).predict(inputs) for e in 1e-7 * np.eye(26)]
    jacobian = np.reshape(steps, (26, -1)).T / 1e-7
    weighted = jacobian.T * np.repeat(weights, 2)
    columns = network.with_ones(inputs).T
    state = network._Fit(made(flat), np.tanh(made(flat).layers[0] @ columns), errors.T, weights, 0)
    curvature, slope = network._normal_equations(columns, state)
    assert curvature == pytest.approx(weighted @ jacobian, abs=1e-4)
    assert slope == pytest.approx(weighted @ errors.ravel(), abs=1e-4)


def test_a_truth_that_jitters_is_still_one_place():
    stops = np.repeat(anywhere(20), 30, axis=0)
    rows = scans_at(stops + np.random.default_rng(0).normal(0, 0.05, stops.shape))
    assert survey_of(rows).places().max() + 1 in range(17, 24)


@pytest.mark.parametrize("method", METHODS)
def test_a_tag_well_outside_the_survey_is_unfamiliar(sites, method):
    outside = anywhere(50, (20, 8), low=(16, 1))
    found = locate(biased(scans_at(outside, noise_m=0.3, noise_db=2)), sites[method])
    assert {row.get("flag") for row in found} == {"unfamiliar"}
    assert np.mean(column(found, "error_m") < column(found, "uncertainty_m")) > 0.7
    assert sum("flag" in row for row in locate(WALK, sites[method])) < 3


def test_own_est_stands_in_for_a_range_beside_rssi():
    rows = [row | {"own_est_m": row["dist_est_m"]} for row in SURVEY]
    assert survey_of(without(rows, "dist_est_m")).values == pytest.approx(survey_of(SURVEY).values)


def test_the_anchors_in_use_cover_a_wing_with_few_scans():
    anchors = {f"n{x_m}": (x_m, 0) for x_m in range(0, 100, 2)}
    places = [(x_m, x_m % 3) for x_m in range(0, 100, 2) for _ in range(6 if x_m < 60 else 1)]
    rows = [row for row in scans_at(places, anchors) if row["dist_est_m"] < 8]
    assert len(survey_of(rows, most=16)) == len(places)


def test_a_scan_with_no_height_does_not_flatten_two_floors():
    rows = scans_at([(*at, z_m) for at in grid(3, 1) for z_m in (1, 4)])
    assert survey_of(without(rows[:4], "z_m") + rows[4:]).positions.shape == (23, 3)


def test_rows_with_no_scan_make_complete_scans_in_any_order():
    rows = sorted(without(SURVEY, "scan"), key=lambda row: row["anchor"])
    assert survey_of(rows).values == pytest.approx(survey_of(SURVEY).values)


def test_a_stored_site_of_version_1_gives_the_same_position():
    heard = [("a", 2.2, -51), ("b", 2.8, -53), ("c", 1.4, -47)]
    rows = [dict(scan=0, anchor=name, dist_est_m=m, rssi_dbm=dbm) for name, m, dbm in heard]
    [found] = locate(rows, load_site(ROOT / "tests/stored/site-v1.json"))
    lengths_m = [found[name] for name in ("est_x_m", "est_y_m", "uncertainty_m", "dist_a_m")]
    assert lengths_m == pytest.approx([1.105, 2.046, 0.548, 2.388], abs=0.001)

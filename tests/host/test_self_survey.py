import json
import math
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import ftmkit
from ftmkit.anchors import read_anchors
from ftmkit.data.table import write_table
from ftmkit.errors import UserError
from ftmkit.positioning.self_survey import self_survey
from ftmkit.positioning.unlabelled.layout import Layout
from ftmkit.positioning.unlabelled.likelihood import Likelihood, pair_gradients
from ftmkit.positioning.unlabelled.walk import Walk
from self_survey import errors_m, laid_over
from support.sites import ROOM, anywhere, scans_at, without

SITE = ROOM | {"e": (4.0, -2.0)}


def walk(places=None, anchors=SITE, scale=1):
    rows = scans_at(anywhere(60) if places is None else places, anchors, noise_m=0.3)
    return [row | {"dist_est_m": scale * row["dist_est_m"]} for row in without(rows, "x_m", "y_m")]


def pairs(anchors=SITE):
    macs = {name: f"7c:df:a1:00:00:0{number}" for number, name in enumerate(anchors)}
    return [
        {"from_anchor": macs[a], "tag": a, "anchor": macs[b], "anchor_name": b}
        | {"dist_est_m": math.dist(anchors[a], anchors[b]) + 0.2 * (-1) ** turn}
        for a, b in permutations(anchors, 2)
        for turn in range(2)
    ]


@pytest.mark.parametrize("rows", [walk(), pairs(), walk() + pairs()], ids=["walk", "pairs", "both"])
def test_the_anchors_are_found_within_their_uncertainty(rows):
    found = self_survey(rows)
    misses_m = errors_m(laid_over(found, SITE), SITE)
    assert found.anchors.keys() == SITE.keys()
    assert np.mean(misses_m) < 0.4
    assert all(np.less(misses_m, [*found.uncertainties_m.values()]))
    assert (found.unsure, found.scale, found.may_be_mirrored) == ([], None, True)


def test_known_anchors_fix_the_frame_and_the_scale_of_a_stretched_radio():
    far = {name: (x + 500_000, y + 4_000_000, 2.0) for name, (x, y) in SITE.items()}
    found = self_survey(walk(scale=1.5), {name: far[name] for name in "abc"})
    assert found.scale == pytest.approx(1.5, abs=0.08)
    assert max(math.dist(found.anchors[name], far[name]) for name in far) < 0.6
    assert (found.anchors["a"], found.may_be_mirrored) == (far["a"], False)


def test_a_walk_along_a_corridor_leaves_the_anchors_beside_it_unsure(caplog):
    anchors = {"a": (0, 4), "b": (8, -4), "c": (16, 4), "d": (24, -4)}
    found = self_survey(walk([(x, 0) for x in np.arange(0, 24, 0.5)], anchors))
    assert len(found.unsure) >= 2
    assert "Walk up to each" in caplog.text


def test_an_anchor_that_is_hardly_heard_is_left_out_and_named(caplog):
    rows = [row for row in walk() if row["anchor"] != "e" or row["scan"] == 0]
    assert self_survey(rows).anchors.keys() == ROOM.keys()
    assert "Left out e." in caplog.text


@pytest.mark.parametrize(
    ("rows", "known", "message"),
    [
        (walk([(3, 3)] * 50), {}, "from 6 places"),
        (walk(anchors={"a": (0, 0), "b": (5, 0)}), {}, "three anchors or more"),
        ([], {}, "three anchors or more"),
        (walk(), {"x": (0, 0)}, "known ones are x"),
        (walk(), {"a": (0, 0), "bb": (12, 0)}, "known ones are a, bb"),
        (walk(), {"a": (0, 0), "b": (1200, 0)}, "give metres"),
        (walk([(1, 1)], {f"n{n}": (n, 0) for n in range(65)}), {}, "64 at most"),
    ],
)
def test_data_that_cannot_give_anchors_are_refused(rows, known, message):
    with pytest.raises(UserError, match=message):
        self_survey(rows, known)


def test_the_gradients_are_those_of_the_likelihood():
    places = np.array([*SITE.values()])
    ranges_m = np.reshape([row["dist_est_m"] for row in walk(anywhere(10))], (10, -1))
    layout, between = Layout.around(places + 0.4), np.array([[0, 1, 13.0], [2, 4, 12.0]])
    likelihood = Likelihood(Walk(ranges_m, np.arange(10)), layout)
    for scored in (likelihood.gradients, lambda each: pair_gradients(between, each)):
        steps = np.eye(len(layout.vector)) * 0.002
        up, down = (
            np.array([scored(Layout.of(layout.vector + sign * step))[0].sum() for step in steps])
            for sign in (1, -1)
        )
        assert scored(layout)[1].sum(axis=0) == pytest.approx((up - down) / 0.004, 0.02, 0.05)


def test_a_scan_scores_the_same_alone_as_in_a_long_walk():
    ranges_m = np.reshape([row["dist_est_m"] for row in walk(anywhere(130))], (130, -1))
    ranges_m[::3, 1] = np.nan
    layout, whole = Layout.around(np.array([*SITE.values()])), Walk(ranges_m, np.arange(130))
    alone = [Likelihood(whole.at([row]), layout).gradients(layout) for row in range(130)]
    scores, gradients = map(np.concatenate, zip(*alone, strict=True))
    likelihood = Likelihood(whole, layout)
    assert likelihood.scores(layout)[0] == pytest.approx(scores, abs=1e-3)
    assert likelihood.gradients(layout)[1] == pytest.approx(gradients, abs=1e-3)
    assert likelihood.rows_with(np.arange(5) == 1).tolist() == [n for n in range(130) if n % 3]


def test_a_wrong_known_anchor_is_named_and_widens_the_uncertainty(caplog):
    found = self_survey(walk(), {"a": SITE["a"], "b": SITE["b"], "c": (12, 5)})
    assert "disagree with the known anchors" in caplog.text
    assert math.dist(found.anchors["d"], SITE["d"]) < found.uncertainties_m["d"]


def test_the_known_anchors_choose_among_separate_groups():
    other = {name + "2": at for name, at in ROOM.items()}
    rows = walk() + [row | {"run": "upstairs"} for row in walk(anchors=other)]
    assert self_survey(rows, {"a2": (0, 0), "b2": (12, 0)}).anchors.keys() == other.keys()


def test_estimates_that_are_given_back_are_not_taken_as_measured():
    first = ftmkit.locate_anchors(table := pd.DataFrame(walk()), {"a": (0, 0), "b": (12, 0)})
    again = ftmkit.locate_anchors(table, first)
    assert again.uncertainty_m.tolist() == first.uncertainty_m.tolist()


def test_the_api_gives_anchors_that_locate_takes():
    table = pd.DataFrame(scans_at(anywhere(60), SITE, noise_m=0.3))
    anchors = ftmkit.locate_anchors(table, {name: SITE[name] for name in "abc"})
    assert ftmkit.locate(table, anchors).error_m.mean() < 0.4


@pytest.mark.slow
def test_the_command_writes_an_anchors_file(cli, tmp_path):
    write_table(walk(scale=1.3), tmp_path / "walk.csv")
    command = ["locate", "anchors", "walk.csv", "-o", "anchors.csv"]
    assert "The scale is the radio's" in cli(*command).stdout
    figures = json.loads(cli(*command, "--distance", "a,c,15", "--json").stdout)
    found = read_anchors(tmp_path / "anchors.csv")
    assert figures["scale"] == pytest.approx(1.3, abs=0.06)
    assert math.dist(found["a"], found["b"]) == pytest.approx(12, abs=0.5)
    assert "door,window,8.4" in cli(*command, "--distance", "15", ok=False).stderr

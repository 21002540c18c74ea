"""What `locate run` says of its positions: on the terminal, as JSON and on the page."""

import html
import json

import numpy as np
import pytest
from matplotlib.figure import Figure

from ftmkit.anchors import write_anchors
from ftmkit.data.table import write_table
from ftmkit.report.position_plots import draw_distribution, draw_map
from ftmkit.report.positions import Located, Summary
from support.sites import ROOM, anywhere, scans_at, without

LOST = {"flag": "no_anchors", "anchors": 0}


def found_at(x_m, error_m, **more):
    estimate = {"est_x_m": x_m, "est_y_m": error_m, "uncertainty_m": 1.0, "error_m": error_m}
    return {"x_m": x_m, "y_m": 0.0} | estimate | more


def lost_at(x_m, **more):
    return {"x_m": x_m, "y_m": 0.0} | LOST | more


def map_of(rows, anchors=ROOM):
    axes = Figure(figsize=(6, 4), layout="constrained").subplots()
    return axes, draw_map(Located.of_rows(rows), anchors, (), "scan", axes)


def test_a_dead_zone_is_counted_wherever_the_errors_are_shown(cli, tmp_path):
    rows = scans_at(anywhere(600), noise_m=0.1)
    dead = [row | {"status": "no_response"} for row in without(rows[: 180 * 4], "dist_est_m")]
    stranger = rows[-1] | {"anchor": "<e>"}
    write_table([*dead, *rows[len(dead) :], stranger], tmp_path / "<walk>.csv")
    write_anchors(ROOM, tmp_path / "hall.csv")
    command = "locate", "run", "<walk>.csv", "--anchors", "hall.csv", "-o", "at.csv"

    ran = cli(*command, "--report", "at.html")
    source = (tmp_path / "at.html").read_text()
    page = html.unescape(source)
    for text in (ran.stdout, page):
        assert "180 of them (30%) got no position" in text
        assert "70%" in text
        assert "100%" not in text.partition("covered")[2].partition("uncertainty_m")[0]
    warnings = [line[9:] for line in ran.stderr.splitlines() if line.startswith("Warning: ")]
    assert len(warnings) == 2
    assert [each for each in [*warnings, "<walk>.csv", "hall.csv"] if each not in page] == []
    assert "<walk>" not in source
    assert "<e>" not in source

    figures = json.loads(cli(*command, "--json").stdout)
    assert (figures["scans"], figures["no_position"], figures["compared"]) == (600, 180, 420)
    assert figures["coverage"] == pytest.approx(0.7, abs=0.01)


def test_a_run_that_is_lost_throughout_keeps_its_line():
    rows = [found_at(1, 0.5, run="hall")] * 999 + [lost_at(2, run="cellar")]
    [table] = Summary.of_positions(rows, "a method", ROOM, "scan").tables
    lines = {line[0]: line[1:] for line in table.lines}
    assert lines["run cellar"] == ["1", "-", "-", "-", "0%", "1 (100%)"]
    assert lines["all"] == ["1,000", "0.50", "0.50", "0.50", ">99%", "1 (<1%)"]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([lost_at(1)] * 2, "No scan with a true place has a position."),
        ([LOST] * 2, "Not shown: 2 scans with no position and no true place."),
        ([LOST, *without([found_at(1, 0)], "x_m", "error_m")], "1 of them (50%) got no position."),
        ([found_at(1, 0)], "The largest error is 0.00 m."),
    ],
)
def test_the_page_does_without_positions_truths_or_errors(rows, said):
    assert said in Summary.of_positions(rows, "a method", {}, "scan").page()


def test_crosses_mark_the_dead_zone_and_stay_apart():
    dead = [lost_at(x_m) for x_m in np.linspace(7, 10, 180)]
    axes, caption = map_of([found_at(0, 0.1), *dead])
    [crosses] = [each.get_offsets() for each in axes.collections if "no pos" in each.get_label()]
    assert [crosses[0, 0], crosses[-1, 0]] == pytest.approx([7, 10], abs=0.3)
    assert len(crosses) < 20
    assert "180 scans with no position" in caption


def test_the_distribution_ends_at_the_share_that_has_a_position():
    located = Located.of_rows([found_at(1, 0.1)] * 7 + [lost_at(2)] * 3)
    draw_distribution({"all": located}, "scan", axes := Figure().subplots())
    assert max(axes.lines[0].get_ydata()) == pytest.approx(0.7)


def test_the_worst_errors_are_in_any_sample_and_are_darkest_largest_and_on_top():
    errors_m = [9.0, 8.0, *np.random.default_rng(0).uniform(0, 1, 20_000)]
    axes, caption = map_of([found_at(n / 1000, each) for n, each in enumerate(errors_m)])
    [dots] = [each for each in axes.collections if each.colorbar]
    assert [*dots.get_array()[-2:]] == [8, 9]
    assert len(dots.get_array()) < 2000
    lightness = dots.to_rgba(dots.get_array())[:, :3].sum(axis=1)
    assert lightness[-1] == min(lightness) < np.median(lightness) / 2
    assert dots.get_sizes()[-1] > 2 * dots.get_sizes()[0]
    assert "The largest error is 9.00 m." in caption


def test_no_anchors_name_covers_another():
    axes, _ = map_of([found_at(1, 0.1)], ROOM | {"beside a": (0.1, 0.0)})
    assert [text.get_text() for text in axes.texts] == [*ROOM]

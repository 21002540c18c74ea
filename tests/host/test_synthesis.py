"""Synthetic scans: the VAE, interpolation, `locate synth` and their use in `locate fit`."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import synthesis as benchmark
from ftmkit import datasets, readers
from ftmkit.cli import synthesis as synthesis_commands
from ftmkit.data.table import write_table
from ftmkit.errors import UserError
from ftmkit.learning import vae
from ftmkit.positioning import selection, synthesis
from ftmkit.positioning.fit import _is_worth_trying, fit
from ftmkit.positioning.generators import GENERATORS
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import locate
from ftmkit.positioning.method import Estimates
from ftmkit.positioning.survey import survey_of
from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.examples import examples_of
from ftmkit.report.positions import Located
from support import sites

ANCHORS = {"a": (-1, -1), "b": (13, 0), "c": (6, 13)}
GRID = [(x, y) for x in (0, 4, 8, 12) for y in (0, 4, 8, 12)]


def true_dbm(point, anchor):
    return -40 - 20 * np.log10(np.hypot(*np.subtract(point, ANCHORS[anchor])))


def surveyed(points=GRID, scans=20, ranges=False):
    """With 2 dB of noise. Anchor c is unheard at y = 0."""
    random, rows = np.random.default_rng(0), []
    for scan, (x, y) in enumerate(points * scans):
        for anchor, at in ANCHORS.items():
            row = {"scan": scan, "anchor": anchor, "x_m": x, "y_m": y}
            row["rssi_dbm"] = float(true_dbm((x, y), anchor) + random.normal(0, 2))
            if ranges:
                row["dist_est_m"] = float(np.hypot(x - at[0], y - at[1]) + random.normal(0, 0.3))
            rows += [row] * (anchor != "c" or y > 0)
    return rows


@pytest.fixture
def brief_training(monkeypatch):
    monkeypatch.setattr(vae, "_STEPS", 100)


def negative_elbo(model, values, conditions, noise, decay):
    def layer(weights, *inputs):
        return np.hstack(inputs) @ weights[:-1] + weights[-1]

    known, values = ~np.isnan(values), np.nan_to_num(values)
    encoded = np.tanh(layer(model.encoder_hidden, values, known, conditions))
    means, log_widths = np.hsplit(layer(model.encoder_output, encoded), 2)
    decoded = np.tanh(layer(model.decoder_hidden, means + np.exp(log_widths) * noise, conditions))
    residuals = (layer(model.decoder_output, decoded) - values) / np.exp(model.log_sigmas)
    reconstruction = (known * (residuals**2 / 2 + model.log_sigmas)).sum()
    divergence = ((means**2 + np.exp(2 * log_widths) - 1) / 2 - log_widths).sum()
    penalty = decay / 2 * ((model.decoder_hidden**2).sum() + (model.decoder_output**2).sum())
    return (reconstruction + divergence) / len(values) + penalty


def test_the_gradients_are_those_of_the_loss():
    random = np.random.default_rng(0)
    model = vae.Vae(*(w + random.normal(0, 0.1, w.shape) for w in vae.untrained(3, 2, random)))
    values, conditions, noise = (random.normal(size=(6, n)) for n in (3, 2, vae.LATENTS))
    values[::2, 1] = np.nan
    slopes = vae.gradients(model, values.T, conditions.T, noise.T, 0.1)
    for weights, slope in zip(model, slopes, strict=True):
        for index in np.ndindex(weights.shape):
            losses = []
            for step in (1e-5, -2e-5):
                weights[index] += step
                losses.append(negative_elbo(model, values, conditions, noise, 0.1))
            weights[index] += 1e-5
            assert (losses[0] - losses[1]) / 2e-5 == pytest.approx(slope[index], abs=1e-6)


def test_the_latents_carry_what_channels_share_and_missing_values_are_ignored():
    random = np.random.default_rng(0)

    def batch():
        conditions, shared = random.normal(size=(2, 128, 1))
        values = 1 + conditions / 2 + shared + random.normal(0, 0.3, (128, 3))
        values[:64, 2] = np.nan
        return values, conditions

    made = vae.fit_vae(batch, 0.001, random).sample(np.ones((4000, 1)), random)
    assert made.mean(axis=0) == pytest.approx([1.5] * 3, abs=0.15)
    assert np.corrcoef(made.T).min() > 0.8


@pytest.mark.parametrize("method", GENERATORS)
def test_scans_have_the_mean_the_spread_and_the_gaps_of_real_ones(method):
    points = np.array([(6, 6), (6, 0.2)])
    made = synthesis.synthesised(survey_of(surveyed(), ANCHORS), method, points, 500)
    middle, edge = made.values[:500], made.values[500:]
    assert middle.mean(axis=0) == pytest.approx([true_dbm((6, 6), a) for a in ANCHORS], abs=1)
    assert middle.std(axis=0) == pytest.approx([2] * 3, abs=0.5)
    assert np.isnan(edge).mean(axis=0) == pytest.approx([0, 0, 0.85], abs=0.1)


@pytest.mark.usefixtures("brief_training")
@pytest.mark.parametrize("method", GENERATORS)
def test_one_scan_a_point_with_ranges_and_no_anchors_file(method):
    survey = survey_of(surveyed(scans=1, ranges=True))
    made, again, other = (
        synthesis.synthesised(survey, method, np.array([(6.0, 6.0)]), 100, seed).values
        for seed in (1, 1, 2)
    )
    assert made[:, survey.channels.index(("a", "range_m"))].mean() == pytest.approx(9.9, abs=0.7)
    assert np.array_equal(made, again)
    assert method == "interpolation" or not np.array_equal(made, other)


@pytest.mark.parametrize("scale", [0.25, 1, 100])
def test_the_gaps_lie_between_the_places_and_not_between_two_buildings(scale):
    survey = survey_of(surveyed(GRID + [(x + 100, y) for x, y in GRID], scans=1))
    points = synthesis.gaps(replace(survey, positions=survey.positions * scale)) / scale
    between = {(x, y) for x in range(0, 13, 2) for y in range(0, 13, 2)} - {*GRID}
    assert {*map(tuple, points)} == between | {(x + 100, y) for x, y in between}


@pytest.mark.usefixtures("brief_training")
def test_four_places_in_a_line_and_heights():
    rows = [row | {"z_m": row["y_m"] / 4} for row in surveyed(GRID[:4], scans=2)]
    assert fit(rows, method="neighbours").synthesis["neighbours"].keys() == {"neither", *GENERATORS}
    assert synthesis.points_in(survey_of(rows), [(0, 7)]).tolist() == [[0, 7, 2]]


def test_a_gain_within_the_noise_is_none():
    tested = survey_of(surveyed())

    def off_by(errors_m):
        return Estimates(tested.positions + np.outer(errors_m, [1, 0]), np.zeros(len(tested)))

    old, uneven = off_by(np.ones(len(tested))), np.where(tested.positions[:, 0] < 6, 0.4, 1.4)
    assert selection.improves(off_by(np.full(len(tested), 0.9)), old, tested)
    assert not selection.improves(off_by(uneven), old, tested)  # the same mean gain
    assert not selection.improves(old, old, tested)


@pytest.mark.usefixtures("brief_training")
def test_fit_makes_its_own_scans_and_never_from_a_tested_place(monkeypatch, caplog):
    rows, trained_on = surveyed(ranges=True), []

    def spy(survey, method, seed):
        if method in GENERATORS:
            trained_on.append({*map(tuple, survey.positions)})
        return synthesis.filled(survey, method, seed)

    monkeypatch.setattr(selection, "filled", spy)
    fitted = fit(rows, ANCHORS, "neighbours")
    assert [sum(p not in each for each in trained_on) for p in GRID] == [len(GENERATORS)] * len(
        GRID
    )
    assert len(fitted.truths) == fitted.site.survey.scans == 320
    errors_m = fitted.synthesis["neighbours"]
    assert errors_m[fitted.site.survey.synthetic["neighbours"]] < 0.8 * errors_m["neither"]
    assert len(fitted.site.neighbours.positions) > len(GRID)

    marked = [row | {"run": "made", "x_m": 50, "synthetic": "vae"} for row in rows]
    assert fit(rows + marked, ANCHORS, "neighbours").site.model_dump() == fitted.site.model_dump()
    assert caplog.text.count("marked synthetic") == 1


@pytest.mark.usefixtures("brief_training")
def test_fit_leaves_out_scans_that_mislead(monkeypatch):
    for name, make in [*GENERATORS.items()]:
        monkeypatch.setitem(GENERATORS, name, lambda *given, make=make: make(*given)[::-1])
    fitted = fit(surveyed(), ANCHORS, "neighbours")
    assert fitted.synthesis
    assert not fitted.site.survey.synthetic
    assert len(fitted.site.neighbours.positions) == len(GRID)


@pytest.mark.usefixtures("brief_training")
def test_when_synthesis_is_tried():
    long = surveyed([(x, y) for x in range(11) for y in range(11)], scans=1)
    assert not fit(long, ANCHORS, "neighbours").synthesis
    assert fit(long, ANCHORS, "neighbours", synthetic="try").synthesis
    many = [row | {"anchor": row["anchor"] + n} for row in surveyed(scans=1) for n in "123"]
    assert not _is_worth_trying(survey_of(many), "auto")
    assert _is_worth_trying(survey_of(surveyed(scans=1)), "auto")
    assert not fit(surveyed(), ANCHORS, "neighbours", synthetic="off").synthesis
    assert not fit(surveyed(), ANCHORS, "map", synthetic="try").synthesis
    with pytest.raises(UserError, match="auto, try, off"):
        fit(long, synthetic="yes")


@pytest.mark.usefixtures("brief_training")
def test_synth_marks_its_rows_and_loses_no_others(command, tmp_path, capsys, caplog):
    synth = partial(command, synthesis_commands.synth)
    real, points, made, mixed = (tmp_path / f"{name}.csv" for name in "abcd")
    write_table(surveyed(ranges=True), real)
    points.write_text("x_m;y_m\n6;6\n60;6\n")
    synth([real], made, "interpolation")
    assert "990 synthetic scans at 33 points" in capsys.readouterr().out
    synth([real], made, points=points, scans=5, as_json=True)
    errors = json.loads(capsys.readouterr().out)["held_out_error"]
    assert errors["vae"]["range_m"] < errors["interpolation"]["range_m"]
    assert "of 1 point" in caplog.text
    rows = readers.read([made])
    assert {(row["synthetic"], row["x_m"]) for row in rows} == {("vae", 6), ("vae", 60)}
    assert len({row["scan"] for row in rows}) == 10

    write_table(readers.read([made, real]), mixed)
    with pytest.raises(UserError, match="would be lost"):
        synth([real], points)
    before = mixed.read_bytes()
    synth([real], mixed, "interpolation", scans=1)
    assert before in [file.read_bytes() for file in tmp_path.glob(".ftmkit-backups/d.*")]
    with pytest.raises(UserError, match="over the limit"):
        synth([real], made, scans=10**9)


@pytest.mark.slow
def test_the_commands_from_a_survey_to_a_site(cli, tmp_path):
    write_table(surveyed(ranges=True), tmp_path / "real.csv")
    assert "synthetic=vae" in cli("locate", "synth", "real.csv", "-o", "made.csv").stdout
    cli("import", "real.csv", "made.csv", "-o", "all.csv")
    result = cli("locate", "fit", "all.csv", "-o", "site.json", "--method", "neighbours")
    assert "marked synthetic" in result.stderr
    facts = json.loads((tmp_path / "site.json").read_text())["survey"]
    assert facts["scans"] == 320
    header, line = (each.split() for each in result.stdout.splitlines()[1:3])
    assert header == ["neither", "vae", "interpolation", "used"]
    assert line[-1] == facts["synthetic"]["neighbours"]


@pytest.mark.slow
def test_the_triangles_unvisited_points_are_within_2_6_db(dataset):
    name = "esp32-rssi-triangle"
    folder = dataset(name).parent
    survey = survey_of(datasets.rows_of(name, folder), datasets.anchors_of(name, folder))
    for seed in range(3):
        split = benchmark.random_split(survey, seed, 0.01)
        assert len(split.means) > 380
        assert benchmark.rssi_errors_db(split)["vae"] <= 2.6


def test_marked_rows_are_neither_scored_nor_learnt_from():
    rows = [row | {"true_m": 3.0} for row in sites.scans_at([(3, 3)])]
    made, real = ([row | {"synthetic": mark} for row in rows] for mark in ("vae", "False"))
    found = locate(made + real, Geometry(sites.ROOM))
    assert ["error_m" in row for row in found] == [False, True]
    assert Located.of_rows(found).figures()["compared"] == 1
    for learn in (calibrate, examples_of):
        with pytest.raises(UserError, match=r"have none|4 synthetic"):
            learn(made)

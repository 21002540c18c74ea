import json

import numpy as np
import pytest

from ftmkit import simulation
from ftmkit.errors import UserError
from ftmkit.ranging.examples import examples_of
from ftmkit.ranging.families import FAMILIES
from ftmkit.ranging.fit import Candidate, fit
from ftmkit.ranging.model import Training, load_model
from ftmkit.ranging.predict import predict
from ftmkit.ranging.score import Score
from ftmkit.ranging.train import train
from ftmkit.table import succeeded
from support import ROOT, row_of

UNTESTED = Training(sessions=0, distances=0, held_out_error_m=0, chip_error_m=0)


def summaries(truths_m, chip_m):
    return [{"true_m": t, "dist_est_m": c} for t, c in zip(truths_m, chip_m, strict=True)]


def test_a_line_is_found_in_spite_of_outliers():
    true_m = np.repeat(np.arange(2, 32, 2.0), 10)
    chip_m = 1.3 * true_m + 2 + 25 * (np.arange(len(true_m)) % 10 == 0)
    model = train(summaries(true_m, chip_m)).model
    assert model.family == "linear"
    assert predict([{"dist_est_m": 1.3 * 11 + 2}], model)[0]["own_est_m"] == pytest.approx(
        11, abs=0.1
    )


def test_memorising_places_earns_nothing():
    random = np.random.default_rng(0)
    true_m = np.repeat(np.arange(10, 130, 6.0), 20)
    bias_m = np.repeat(np.tile([1.5, -1.5], 10), 20)  # a tree split by row would learn every one
    result = train(summaries(true_m, true_m + bias_m + random.normal(0, 0.05, 400)))
    assert result.errors_m[Candidate("tree", ("rtt_raw_ns",))] > 1.4
    assert result.model.training.held_out_error_m > 1.4
    assert result.model.family == "builtin"


def test_a_model_beats_the_chip_at_another_simulated_site(models):
    rows = simulation.campaign(np.linspace(2, 35, 60).tolist(), sessions=2, seed=99)
    score = Score.of(predict(rows, models["linear"]))
    assert score.own_error_m < 0.7 * score.chip_error_m


@pytest.mark.parametrize("family", ["builtin", *FAMILIES])
@pytest.mark.parametrize("features", ["frames", "paper", "rssi"])
def test_cross_validation_scores_what_the_stored_model_answers(survey, family, features, tmp_path):
    examples = examples_of(survey, features)
    fitted = fit(Candidate(family, examples.feature_sets[0]), examples, examples.true_m < 20)
    model = fitted.model(UNTESTED)
    model.save(tmp_path / "m.json")
    assert load_model(tmp_path / "m.json") == model
    errors_m = [abs(r["own_est_m"] - r["true_m"]) for r in predict(survey, model) if succeeded(r)]
    assert fitted.errors_m(examples, examples.true_m > 0) == pytest.approx(errors_m, abs=1e-9)


def test_training_twice_gives_the_same_model(survey, models):
    assert train(survey, "mlp", "frames").model == models["mlp"]


def test_unusable_sessions_are_left_out_and_counted(survey, caplog):
    good = list(filter(succeeded, survey))
    bad = [row_of([0] * 30, true_m=0.2), row_of([9000] * 30), {"dist_est_m": 3, "true_m": 3}]
    assert train(good + bad, "linear").model.training.sessions == len(good)
    assert "1 too_close, 1 without a true distance, 1 without a feature" in caplog.text


def test_too_few_distances_are_refused():
    with pytest.raises(UserError, match=r"at least 3 different distances.* have 2"):
        train(summaries([1, 1.02, 5], [2, 2, 6]))
    assert train(summaries([1, 3, 5], [2, 4, 6])).folds == 3


@pytest.mark.parametrize(("family", "budget"), [("tree", 3700), ("forest", 4400), ("gp", 6500)])
def test_a_model_keeps_to_its_budget(survey, family, budget):
    examples = examples_of(survey, "frames")
    candidate, training = Candidate(family, examples.feature_sets[0]), examples.true_m > 0
    free, held = (
        fit(candidate, examples, training, each).model(UNTESTED) for each in (99_999, budget)
    )
    assert held.built().footprint.ram_bytes <= budget < free.built().footprint.ram_bytes


def test_a_family_that_cannot_fit_the_budget_is_passed_over_or_refused():
    true_m = np.repeat(np.arange(2, 42, 2.0), 4)
    rows = summaries(true_m, true_m**2 / 10)
    assert train(rows).model.family == "mlp"
    assert train(rows, budget=4000).model.built().footprint.ram_bytes <= 4000
    with pytest.raises(UserError, match="No model fits 1,000 bytes") as refusal:
        train(rows, "mlp", budget=1000)
    assert train(rows, "mlp", budget=int(str(refusal.value).split()[-3])).model.family == "mlp"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data.update(version=3, news=1), "later version"),
        (lambda data: data.update(feature_version=2), "later version"),
        (lambda data: data["samples"].append([1]), "do not fit the inputs"),
        (lambda data: data["float_form"]["nodes"][1].update(bias=[]), "dense node do not match"),
        (lambda data: data["float_form"].update(nodes=[]), "damaged .float_form.nodes"),
        (lambda data: data.update(input_ranges=[[0, 10**30]] * 3), "damaged .input_ranges"),
        (lambda data: data["float_form"]["nodes"].pop(), "no regressor"),
        (lambda data: data.update(input_ranges=[[1, 0]] * 3), "range is empty"),
        (lambda data: data.pop("format"), "not a model file"),
        (lambda data: data.pop("checks"), "damaged .checks"),
        (lambda data: data["integer_form"]["stages"][1].update(bias=[0]), "check vectors"),
        (lambda data: data["integer_form"]["stages"][1].update(weights=[[1]]), "damaged"),
        (lambda data: data["integer_form"]["inputs"][0].update(name="moon"), "no feature 'moon'"),
    ],
)
def test_a_bad_model_file_is_refused(models, spoil, message, tmp_path):
    data = models["linear"].model_dump(mode="json")
    spoil(data)
    (tmp_path / "m.json").write_text(json.dumps(data))
    with pytest.raises(UserError, match=message):
        load_model(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("file", "name", "own_est_m"),
    [
        ("model-v1.json", "linear-f8512248", 5.404),
        ("model-v1-tree.json", "tree-fe914410", 7.9),
        ("model-v1-mlp.json", "mlp-761ccbcd", 6.686),
    ],
)
def test_a_stored_model_keeps_its_name_and_answers(file, name, own_est_m, tmp_path):
    stored = ROOT / "tests/stored" / file
    model = load_model(stored)
    answers = predict([{"dist_est_m": 9, "rssi_dbm": -60}, {"rssi_dbm": -60}], model)
    assert (model.name, [row.get("own_est_m") for row in answers]) == (name, [own_est_m, None])
    assert model.deviation(model.built()).largest < 0.01
    model.save(tmp_path / "m.json")
    assert (tmp_path / "m.json").read_text() == stored.read_text()


def test_rssi_alone_gives_the_same_model_with_or_without_round_trip_times(survey, models, tmp_path):
    bare = [
        {name: row[name] for name in ("rssi_dbm", "true_m")} for row in filter(succeeded, survey)
    ]
    result = train(bare, "linear")
    assert (result.model, result.builtin_error_m) == (models["rssi"], None)
    result.model.save(tmp_path / "m.json")
    score = Score.of(predict(bare, load_model(tmp_path / "m.json")))
    truths_m = np.array([row["true_m"] for row in bare])
    assert score.compared == len(bare)
    assert score.own_error_m < 0.9 * np.abs(truths_m - np.median(truths_m)).mean()

import json
import re
from functools import partial

import numpy as np
import pytest

from ftmkit import simulation
from ftmkit.data.table import succeeded
from ftmkit.errors import UserError
from ftmkit.ranging import selection
from ftmkit.ranging import train as training
from ftmkit.ranging.examples import examples_of
from ftmkit.ranging.families import FAMILIES
from ftmkit.ranging.fit import Candidate, Fitted
from ftmkit.ranging.held_out import predictions_of
from ftmkit.ranging.model import load_model
from ftmkit.ranging.paper import train_as_the_paper
from ftmkit.ranging.predict import ESTIMATE_COLUMNS, predict
from ftmkit.ranging.score import Score
from ftmkit.ranging.selection import Learner, Plan, suits_a_board
from support import ROOT, row_of
from support.training import bound, learnt, summaries

train = partial(training.train, trials=0)


def bent():
    true_m = np.repeat(np.arange(2, 42, 2.0), 4)
    return summaries(true_m, true_m**2 / 10 + np.tile([0, 0.15, 0.3, 0.45], 20))


def test_a_line_is_found_in_spite_of_outliers():
    true_m = np.repeat(np.arange(2, 32, 2.0), 10)
    chip_m = 1.3 * true_m + 2 + 25 * (np.arange(len(true_m)) % 10 == 0)
    model = learnt(summaries(true_m, chip_m), "auto")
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
    assert result.training.held_out_error_m > 1.4
    assert result.model.family == "builtin"


def test_a_model_beats_the_chip_at_another_simulated_site(models):
    rows = simulation.campaign(np.linspace(2, 35, 60).tolist(), sessions=2, seed=99)
    score = Score.of(predict(rows, models["linear"]))
    assert score.own_error_m < 0.7 * score.chip_error_m


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("features", ["frames", "rssi"])
def test_what_is_scored_is_what_the_stored_model_answers(survey, family, features, tmp_path):
    model = learnt([row for row in survey if row["true_m"] < 15], family, features)
    model.save(tmp_path / "m.json")
    assert load_model(tmp_path / "m.json") == model
    rows = [*filter(succeeded, predict(survey, model))]
    _, _, _, *bar_m, flagged = predictions_of(model, examples_of(survey, features))
    assert np.transpose(bar_m).tolist() == [[r[c] for c in ESTIMATE_COLUMNS[:3]] for r in rows]
    assert flagged.tolist() == ["own_flag" in row for row in rows]
    assert flagged.any()


def test_no_fold_has_a_part_in_the_search_that_is_tested_on_it(survey, monkeypatch):
    seen_m, tested_m = [], []

    def learner(examples, *more, **options):
        seen_m.append({*examples.true_m})
        return Learner(examples, *more, **options)

    def answers(model, examples):
        tested_m.append({*examples.true_m})
        return predictions_of(model, examples)

    monkeypatch.setattr(training, "Learner", learner)
    monkeypatch.setattr(training, "predictions_of", answers)
    train(survey, "linear")
    everything, *folds = seen_m
    assert [everything - each for each in folds] == tested_m
    assert sum(map(len, tested_m)) == len(everything) == 24


def test_the_search_is_seeded_and_improves_on_the_first_hyperparameters():
    def searched(**plan):
        learner = Learner(examples_of(bent()), Plan("svr", **plan))
        return learner.model(), *learner.best_errors_m().values()

    (_, first_m), (model, tuned_m) = searched(trials=0), searched(trials=15)
    assert tuned_m < 0.8 * first_m
    assert searched(trials=15)[0] == model != searched(trials=15, seed=1)[0]


def test_with_no_time_left_the_search_ends_with_a_line_and_says_so(survey, caplog):
    shares = []
    result = training.train(survey, seconds=0, advance=shares.append)
    assert {each.family for each in result.errors_m} == {"builtin", "linear"}
    assert sum(shares) == pytest.approx(1)
    assert "Time cut the search short" in caplog.text


def test_a_bend_earns_a_flexible_model_but_only_one_that_suits_the_board(monkeypatch):
    learner = Learner(examples_of(bent()), Plan(trials=0))
    chosen = learner.model()
    assert chosen.family not in ("builtin", "linear")
    assert suits_a_board(chosen)
    monkeypatch.setattr(selection, "suits_a_board", lambda model: model.family != chosen.family)
    assert learner.model().family != chosen.family


def test_a_model_that_does_harm_at_unseen_distances_is_not_written():
    true_m = np.repeat([5, 10, 15, 20, 25.0], 4)
    rows = summaries(true_m, true_m + np.repeat([2, 2, -1, 0, -1], 4))
    assert learnt(rows, "auto").family != "builtin"
    result = train(rows)
    assert result.model.family == "builtin"
    assert result.training.held_out_error_m == pytest.approx(result.builtin_error_m)


@pytest.mark.slow
def test_a_better_model_that_exceeds_the_budget_is_named(survey, caplog):
    assert train(survey, budget=3500).model.family == "builtin"
    [needed] = re.findall(r"linear does better, but needs `budget` (\d+)", caplog.text)
    assert bound(survey, "auto", budget=int(needed)).family == "linear"


def test_the_chips_estimate_is_kept_where_it_beats_the_built_in_one():
    random = np.random.default_rng(0)

    def session(true_m):  # the frames scatter to both sides of the truth
        frames = random.normal(true_m, random.uniform(0.1, 2), 32) * simulation.radio.PS_PER_M
        return row_of(frames.astype(int).tolist(), true_m=true_m, dist_est_m=true_m)

    model = learnt([session(true_m) for true_m in [*range(10, 22)] * 4], "auto")
    assert (model.family, model.inputs) == ("builtin", ["rtt_raw_ns"])
    assert predict([session(40) | {"rtt_raw_ns": 267}], model)[0]["own_est_m"] == 40


def test_the_papers_recipe_looks_good_only_on_its_own_split(survey):
    recipe = train_as_the_paper(survey, "tree", trials=5)
    [(candidate, by_row_m)] = recipe.errors_m.items()
    assert candidate.inputs == ("rtt_raw_ns", "rssi_cdbm")
    assert recipe.training.held_out_error_m > 1.3 * by_row_m
    # It has learnt the distance directly, so it answers with the last one that it saw.
    [far] = predict([{"dist_est_m": 300, "rssi_dbm": -80}], recipe.model)
    assert far["own_est_m"] <= max(row["true_m"] for row in survey)


def test_unusable_sessions_are_left_out_and_counted(survey, caplog):
    good = list(filter(succeeded, survey))
    bad = [row_of([0] * 30, true_m=0.2), row_of([9000] * 30), {"dist_est_m": 3, "true_m": 3}]
    assert train(good + bad, "linear").model.training.sessions == len(good)
    assert "1 too_close, 1 without a true distance, 1 without a feature" in caplog.text


def test_too_few_distances_are_refused():
    with pytest.raises(UserError, match=r"at least 3 different distances.* have 2.*calibrate"):
        train(summaries([1, 1.02, 5], [2, 2, 6]))
    assert train(summaries([1, 3, 5], [2, 4, 6])).folds == 3


@pytest.mark.parametrize(("family", "budget"), [("tree", 3450), ("forest", 4400), ("gp", 6500)])
def test_a_model_keeps_to_its_budget(survey, family, budget):
    examples = examples_of(survey, "frames")
    candidate = Candidate(family, examples.feature_sets[0])
    free, held = (Fitted(candidate, examples, each).model() for each in (99_999, budget))
    assert held.built().footprint.ram_bytes <= budget < free.built().footprint.ram_bytes


def test_a_family_that_cannot_fit_the_budget_is_passed_over_or_refused():
    assert learnt(bent(), "auto", budget=4000).built().footprint.ram_bytes <= 4000
    with pytest.raises(UserError, match="No model fits 1,000 bytes") as refusal:
        learnt(bent(), "mlp", budget=1000)
    assert learnt(bent(), "mlp", budget=int(str(refusal.value).split()[-3])).family == "mlp"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data.update(version=5, news=1), "later version"),
        (lambda data: data.update(feature_version=2), "later version"),
        (lambda data: data["samples"].append([1]), "do not fit the inputs"),
        (lambda data: data["float_form"]["nodes"][1].update(bias=[]), "dense node do not match"),
        (lambda data: data["float_form"].update(nodes=[]), "damaged .float_form.nodes"),
        (lambda data: data.update(input_ranges=[[0, 10**30]] * 3), "damaged .input_ranges"),
        (lambda data: data["float_form"]["nodes"].pop(), "not those of a model"),
        (lambda data: data.update(input_ranges=[[1, 0]] * 3), "range is empty"),
        (lambda data: data["fences"][0].update(low=[0, 0]), "damaged .fences"),
        (lambda data: data.update(error_bar=[0, 10**6, 0, 0]), "damaged .error_bar"),
        (lambda data: data["float_form"].update(classes={"labels": [0, 1]}), "holds a classifier"),
        (lambda data: data.pop("format"), "not a model file"),
        (lambda data: data.pop("checks"), "damaged .checks"),
        (lambda data: data.update(checks=[[data["checks"][0][0], 1]]), "check vectors"),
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
        ("model-v2.json", "linear-1d3e10df", 7.786),
        ("model-v3.json", "linear-e0e205a4", 6.243),
        ("model-v4.json", "linear-c4e48759", 7.5),
    ],
)
def test_a_stored_model_keeps_its_name_and_answers(file, name, own_est_m, tmp_path):
    stored = ROOT / "tests/stored" / file
    model = load_model(stored)
    answers = predict([{"dist_est_m": 9, "rssi_dbm": -60}, {"rssi_dbm": -60}], model)
    assert (model.name, [row.get("own_est_m") for row in answers]) == (name, [own_est_m, None])
    assert model.built().deviation_from(model.float_form, model.typical_inputs()).largest < 0.01
    model.save(tmp_path / "m.json")
    assert (tmp_path / "m.json").read_text() == stored.read_text()


def test_rssi_alone_gives_the_same_model_with_or_without_round_trip_times(survey, models, tmp_path):
    bare = [
        {name: row[name] for name in ("rssi_dbm", "true_m")} for row in filter(succeeded, survey)
    ]
    result = train(bare, "linear")
    assert (result.model.anywhere().name, result.builtin_error_m) == (models["rssi"].name, None)
    result.model.save(tmp_path / "m.json")
    score = Score.of(predict(bare, load_model(tmp_path / "m.json")))
    truths_m = np.array([row["true_m"] for row in bare])
    assert score.compared == len(bare)
    assert score.own_error_m < 0.9 * np.abs(truths_m - np.median(truths_m)).mean()


def test_pruning_for_the_choice_alone_keeps_a_family_that_beats_the_line():
    full, pruned = (Learner(examples_of(bent()), Plan(trials=0), choice_only=c) for c in (0, 1))
    assert pruned.model() == full.model()
    assert full.model().family not in ("builtin", "linear")

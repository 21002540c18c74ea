import base64
import json
import re

import numpy as np
import pytest

from ftmkit.data.table import write_table
from ftmkit.errors import UserError
from ftmkit.learning import parallel
from ftmkit.ranging.evaluate import evaluate, score
from ftmkit.ranging.examples import examples_of
from ftmkit.ranging.held_out import Predictions
from ftmkit.ranging.outcomes import Evaluation, Outcome
from ftmkit.ranging.predict import predict
from ftmkit.ranging.score import Score
from ftmkit.ranging.selection import Plan
from ftmkit.ranging.train import train
from ftmkit.report.range_plots import page_of
from ftmkit.report.range_tables import as_text, verdict_of
from ftmkit.report.segments import segments_of
from support.training import summaries

LINE = Plan("linear")


def test_the_figures_are_those_of_the_errors():
    rows = summaries([100] * 101, 100 + np.arange(101.0), rtt_raw_ns=1000)
    figures = evaluate(rows).figures  # one distance, so nothing is trained
    assert [*figures] == ["chip", "raw_rtt", "builtin"]
    keys = ("mean_m", "median_m", "p75_m", "p90_m")
    assert [figures["chip"][key] for key in keys] == [50, 50, 75, 90]
    assert figures["raw_rtt"]["p90_m"] == 50
    assert figures["builtin"]["coverage"] == 1


@pytest.mark.slow
def test_it_agrees_with_train_and_repeats_give_a_spread(survey):
    once, thrice = (evaluate(survey, plan=LINE, repeats=n).figures for n in (1, 3))
    assert once["linear"]["mean_m"] == pytest.approx(
        train(survey, "linear").training.held_out_error_m
    )
    assert (once["linear"]["spread_m"], thrice["chip"]["spread_m"]) == (None, pytest.approx(0))
    assert 0 < thrice["linear"]["spread_m"] < 0.3


def test_a_split_by_row_flatters_a_tree_and_is_shown_beside_the_honest_one():
    true_m = np.repeat(np.arange(10, 130, 6.0), 20)
    rows = summaries(true_m, true_m + np.repeat(np.tile([1.5, -1.5], 10), 20))
    honest, leaky = (evaluate(rows, h, Plan("tree", trials=0)) for h in ("distance", "random"))
    tree, other = honest.figures["tree"], leaky.figures["tree"]
    assert tree["mean_m"] == other["beside_mean_m"] > 1.4
    assert tree["beside_mean_m"] == other["mean_m"] < 1


def test_a_held_out_run_is_unseen():
    true_m = np.repeat(np.arange(5, 25.0), 2)
    rows = summaries(true_m, true_m + 1, run="yard") + summaries(true_m, true_m + 4, run="hall")
    runs = evaluate(rows, "run", LINE).figures["linear"]["runs"]
    assert runs == pytest.approx({"hall": 3, "yard": 3}, abs=0.1)


def test_a_given_model_is_scored_as_predict_scores_it(survey, models):
    figures = score(survey, {"mine": models["tree"]}).figures["mine"]
    assert figures["mean_m"] == pytest.approx(Score.of(predict(survey, models["tree"])).own_error_m)
    assert figures["ram_bytes"] == models["tree"].built().footprint.ram_bytes


def test_the_chips_segments_are_found():
    x = np.random.default_rng(0).uniform(0, 250, 2000).round()
    y = np.select([x <= 20, x <= 124], [0.8 * x, 12 + 0.3 * x], 45 + 0.1 * x).round()
    pieces = segments_of(x, y)
    assert [each.slope for each in pieces] == pytest.approx([0.8, 0.3, 0.1], abs=0.08)
    assert [each.end for each in pieces] == pytest.approx([20, 124, 250], abs=7)
    assert len(segments_of(x, 0 * x)) == len(segments_of(x, (0.3 * x).round())) == 1


def test_names_stay_text_in_the_page_and_the_terminal(survey, models):
    names = ["<script>$\\frac{$", "_[b]\x1b[2J", "塔"]
    rows = [row | {"run": names[i % 3], "chip": "<i>"} for i, row in enumerate(survey)]
    found = score(rows, {"<b>.json": models["linear"]})
    page = page_of(found)
    assert not re.search("<(script|b|i)>", page)
    assert "&lt;script&gt;" in page
    assert "\x1b" not in as_text(found) + page


@pytest.mark.slow
def test_the_command_compares_every_model_and_writes_one_page(cli, survey, tmp_path):
    write_table(survey[:60], tmp_path / "t.csv")
    result = cli("evaluate", "t.csv", "--trials=0", "--report", "r.html", "--json")
    figures = json.loads(result.stdout)["estimators"]
    assert " ".join(figures) == (
        "chip raw_rtt builtin linear tree svr gp mlp forest boost auto paper_tree"
    )
    page = (tmp_path / "r.html").read_text()
    assert f">{figures['auto']['mean_m']:.2f}</td>" in page
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(link.startswith("data:") for link in links)
    assert sum(b"<svg" in base64.b64decode(link.partition(",")[2]) for link in links) == 6


def test_a_page_says_which_plots_the_data_cannot_give():
    page = page_of(evaluate(summaries([3, 3], [4, 5])))
    assert page.count("<img") == 2
    assert "The data have no RSSI" in page


def verdict_on(hold_out="distance", **errors_m):
    """Each estimator has these errors, in turn, at twelve distances."""
    examples = examples_of(rows := summaries(range(10, 22), range(10, 22)))
    outcomes = {
        name: Outcome([Predictions.of(examples, examples.true_m + np.resize(each, 12))])
        for name, each in errors_m.items()
    }
    return verdict_of(Evaluation(examples, rows, hold_out, outcomes, 0))


@pytest.mark.parametrize(
    ("others", "said"),
    [
        ({"auto": 2}, r"^Use auto, .* 2.00 m off on unseen distances, and the chip 4.00 m\.$"),
        ({"auto": 2, "svr": 1.96}, "^Use auto, .*; svr has 1.96 m, but gains under 5%"),
        ({"auto": 2, "svr": [0, 3.4]}, "^Use auto, .*; svr has 1.70 m, but .* chance"),
        ({"auto": 2, "svr": 1}, "^Use the family svr: .* 1.00 m"),
        ({"auto": 3.5}, "^Use the built-in estimate: .* 3.00 m"),
    ],
)
def test_the_verdict_names_a_model_and_why_a_lower_figure_is_passed_over(others, said):
    assert re.search(said, verdict_on(chip=4, builtin=3, **others))


def test_the_verdict_says_that_a_model_file_may_have_seen_the_sessions(survey, models):
    said = verdict_of(score(survey, {"m.json": models["tree"]}))
    assert said.startswith("Use m.json only if it was made without these sessions")


def test_a_column_is_scored_on_the_sessions_that_have_it(caplog):
    cells = "3,5", "4.5", "-", "N/A"
    rows = [
        row | {"Mine": c} for row, c in zip(summaries([3] * 4, [4, 4, 9, 9]), cells, strict=True)
    ]
    figures = evaluate(rows, estimates=["mine"]).figures
    assert (figures["mine"]["mean_m"], figures["chip"]["mean_m"]) == (1, 1)
    assert "Left out 2 sessions without mine" in caplog.text


def test_the_verdict_never_rests_on_a_split_by_row():
    true_m = np.repeat(np.arange(10, 130, 6.0), 20)
    rows = summaries(true_m, true_m + np.repeat(np.tile([1.5, -1.5], 10), 20))
    found = evaluate(rows, "random", Plan("tree", trials=0))
    assert found.figures["tree"]["mean_m"] < 1
    assert re.match(
        "Use the built-in estimate: .* 1.50 m off on unseen distances", verdict_of(found)
    )


def test_the_figures_do_not_depend_on_the_count_of_cores(survey, monkeypatch):
    survey = summaries(range(10, 22), range(11, 35, 2))
    alone, shares = evaluate(survey, plan=LINE).figures, []
    monkeypatch.setattr(parallel, "cpu_count", lambda: 2)
    assert evaluate(survey, plan=LINE, advance=shares.append).figures == alone
    assert sum(shares) == pytest.approx(1)
    with pytest.raises(UserError, match="No model fits"):
        evaluate(survey, plan=Plan("linear", budget=100))


@pytest.mark.slow
def test_the_papers_four_models_and_a_column_stand_beside_the_chip(cli, survey, tmp_path):
    rows = [row | {"mine": f"{row['true_m'] + 0.5}".replace(".", ",")} for row in survey[:60]]
    write_table(rows, tmp_path / "t.csv")
    options = "--paper", "--trials=0", "--estimates=mine", "--report=r.html", "--json"
    figures = json.loads(cli("evaluate", "t.csv", *options).stdout)["estimators"]
    assert " ".join(figures) == "chip raw_rtt builtin mine paper_tree paper_svr paper_gp paper_mlp"
    assert figures["mine"]["mean_m"] == 0.5
    assert figures["paper_tree"]["beside_mean_m"] < figures["paper_tree"]["mean_m"]
    page = (tmp_path / "r.html").read_text()
    assert re.search('</h1>\n<p class="verdict">Use ', page)
    for image in re.findall('base64,([^"]*)', page)[:2]:  # under both splits
        for name in ("chip", "raw RTT", "paper's tree", "paper's SVR", "paper's GP", "paper's MLP"):
            assert f">{name}<" in base64.b64decode(image).decode()

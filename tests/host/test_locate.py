import csv
import json

import pytest

from ftmkit.anchors import write_anchors
from ftmkit.data.table import write_table
from support.sites import ROOM, anywhere, grid, scans_at, without


@pytest.fixture(autouse=True)
def files(tmp_path):
    write_anchors(ROOM, tmp_path / "anchors.csv")
    write_table(scans_at(grid(2), noise_m=0.2, noise_db=2), tmp_path / "survey.csv")
    walk = [row | {"tag": "=1+1<b>"} for row in scans_at(anywhere(20), noise_m=0.2, noise_db=2)]
    (tmp_path / "notes.json").write_text("{}")
    write_table(walk, tmp_path / "walk.csv")


def lines_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_fit_and_run_write_a_site_positions_and_a_report(cli, tmp_path):
    fitted = cli("locate", "fit", "survey.csv", "--method=map", "-o", "site.json", "--json")
    assert json.loads(fitted.stdout)["held_out"]["map"]["mean_m"] < 0.4
    outputs = "-o", "at.csv", "--report", "at.html", "--json"
    ran = cli("locate", "run", "walk.csv", "--site", "site.json", *outputs)
    assert json.loads(ran.stdout)["mean_m"] < 0.4
    positions = lines_of(tmp_path / "at.csv")
    assert [*positions[0]][:5] == ["scan", "time_s", "est_x_m", "est_y_m", "uncertainty_m"]
    assert [row["scan"] for row in positions] == [*map(str, range(20))]
    assert positions[0]["tag"] == "'=1+1<b>"
    assert (tmp_path / "at.html").read_text().count("<img") == 2


def test_run_needs_no_truth_says_what_is_ambiguous_and_can_be_repeated(cli, tmp_path):
    write_table(without(scans_at([(3, 3), (4, 4)]), "x_m", "y_m")[:6], tmp_path / "new/walk.csv")
    for _ in range(2):
        ran = cli("locate", "run", "new", "--anchors", "anchors.csv", "-o", "new/at.csv")
        assert ran.stderr.startswith("Warning: 1 position is ambiguous")
    first, second = lines_of(tmp_path / "new/at.csv")
    assert float(first["est_x_m"]) == pytest.approx(3, abs=0.02)
    assert (first["flag"], second["flag"]) == ("", "ambiguous")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run walk.csv -o at.csv", "either --site"),
        ("run walk.csv --site walk.csv -o at.csv", "not a site file"),
        ("run walk.csv --anchors anchors.csv --height 1 -o at.csv", "z_m"),
        ("run walk.csv --anchors anchors.csv -o walk.csv", "is a table, and would be lost"),
        ("run walk.csv --anchors anchors.csv -o anchors.csv", "anchors file, and would be lost"),
        ("fit survey.csv -o survey.csv", "would be lost"),
        ("fit survey.csv -o notes.json", "would be lost"),
        ("fit survey.csv --method best -o site.json", "Choose from: auto"),
    ],
)
def test_a_mistake_is_named_and_costs_no_file(cli, tmp_path, command, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in cli("locate", *command.split(), ok=False).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("option", "lines"), [("--track", 8), ("--no-track", 5)])
def test_a_replay_shows_the_tags_own_positions(option, lines, cli):
    ran = cli("monitor", "--replay", "walk.csv", "--anchors", "anchors.csv", "--json", option)
    *sessions, position = map(json.loads, ran.stdout.splitlines()[:lines])
    assert ("est_vx_m_s" in position) == (option == "--track")
    truth = sessions[0]["x_m"], sessions[0]["y_m"]
    assert (position["est_x_m"], position["est_y_m"]) == pytest.approx(truth, abs=0.6)

import csv
import json
import re
import subprocess
import sys
from base64 import b64decode

import numpy as np
import pytest
from typer.testing import CliRunner

from ftmkit.cli import app_for
from ftmkit.csi.readers import write_capture
from ftmkit.csi.simulation import CARD, channel
from ftmkit.errors import UserError
from support.channels import line, square, waves
from support.csi_files import write_esp_csi, write_intel


@pytest.fixture
def csi(tmp_path, monkeypatch):
    """A command, run in this process. The folder has Intel logs from 0°, 0°, -40° and 25°."""
    monkeypatch.chdir(tmp_path)
    heard = CARD.measured([waves(line(3), (1, each)) for each in (0, 0, -40, 25)], seed=1)
    for name, capture in zip(["0a", "0b", "left", "right"], heard, strict=True):
        write_intel(tmp_path / f"{name}.dat", capture.csi)
    return lambda words: (
        CliRunner().invoke(app_for(["csi"]), f"csi {words}", catch_exceptions=False).stdout
    )


def angles(text):
    return {each["file"]: each["angle_deg"] for each in map(json.loads, text.splitlines())}


@pytest.mark.parametrize(
    "words",
    [
        "left.dat right.dat --reference 0a.dat 0b.dat --json",
        "--reference 0a.dat 0b.dat --json left.dat right.dat",
        "left.dat right.dat --json --reference=0a.dat --reference 0b.dat --method sage",
    ],
)
def test_angle_prints_a_line_a_capture(csi, words):
    assert angles(csi(f"angle {words}")) == pytest.approx(
        {"left.dat": -40, "right.dat": 25}, abs=0.4
    )


def test_a_stored_calibration_knows_its_receiver(csi):
    assert "3 antennas, from 2 captures" in csi(
        "calibrate 0a.dat 0b.dat --carrier 5.32 --spacing 0.0423 -o cal.json"
    )
    found = json.loads(csi("angle left.dat --calibration cal.json --json"))
    assert found["angle_deg"] == pytest.approx(-25.4, abs=0.3)
    assert found["ambiguous"]
    assert found["alternatives"] == [{"angle_deg": pytest.approx(64.7, abs=0.6)}]
    assert re.search(r"left.dat +-25.\d +6[45] ", csi("angle left.dat --calibration cal.json"))


def test_the_table_of_a_large_array_names_the_option_for_all_its_angles(csi, tmp_path):
    write_capture(waves(line(13), (1, 20)), tmp_path / "long.npz")
    assert "--json has them all" in csi("angle long.npz --uncalibrated")


def test_a_cut_or_bad_file_does_not_stop_the_others(csi, cli, tmp_path):
    (tmp_path / "cut.dat").write_bytes((tmp_path / "left.dat").read_bytes()[:-100])
    (tmp_path / "notes.txt").write_text("hello")
    result = cli(
        "csi", "angle", "notes.txt", "cut.dat", "--reference", "0a.dat", "--json", ok=False
    )
    assert angles(result.stdout) == pytest.approx({"cut.dat": -40}, abs=0.4)
    assert "cut.dat: kept 19 packets, dropped 1" in result.stderr
    assert "Error: notes.txt holds no complete packet" in result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("angle left.dat", "needs a calibration"),
        ("paths left.dat", "needs a calibration"),
        ("angle left.dat --uncalibrated --reference 0a.dat", "only one of"),
        ("angle left.dat --uncalibrated --method esprit", "music, sage"),
        ("paths left.dat --uncalibrated --subarray 2", "has 1 sub-array"),
        ("paths left.dat --uncalibrated --report right.dat", "is a capture"),
        ("angle left.dat --reference 0a.dat --distance 200000", "in metres"),
        ("calibrate -o cal.json", "either captures"),
        ("calibrate 0a.dat -o 0b.dat", "is a capture"),
        ("join 0a.dat 0b.dat --wiring nested -o left.dat", "would be lost"),
        ("join 0a.dat --wiring nested -o a.npz", "--positions"),
        ("join 0a.dat 0a.dat --wiring nested -o a.npz", "the same packets"),
        ("fit left.dat -o site.json", "is a capture"),
        ("demo --keep .", "in use"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(csi, tmp_path, words, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(UserError, match=message):
        csi(words)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_joined_positions_are_a_capture_like_any(csi, tmp_path):
    switch = np.array([1, 1, 0, 0, 0, 1])
    heard = CARD.measured([waves(line(6), (1, each), switch=switch) for each in (0, 33)])
    for position in range(2):
        write_intel(tmp_path / f"p{position}.dat", heard[0].csi[:, switch == position])
    dealt = np.stack([heard[1].csi[:, switch == position] for position in range(2)], axis=1)
    write_intel(tmp_path / "all.dat", dealt.reshape(-1, 3, 30))
    assert "6 antennas, 20 packets" in csi("join p0.dat p1.dat --wiring nested -o ahead.npz")
    csi("join all.dat --positions 2 --wiring 3,4,5/1,2,6 -o aside.npz")
    found = angles(csi("angle aside.npz --reference ahead.npz --distance 100 --json"))
    assert found == pytest.approx({"aside.npz": 33}, abs=0.3)


def test_the_page_of_paths_has_its_plots_and_keeps_names_as_text(csi, tmp_path):
    write_capture(waves(square(7), (1, 20, 10, -15), (0.3, -40, 70)), tmp_path / "<b>$x$.npz")
    found = json.loads(csi("paths <b>$x$.npz --uncalibrated --json --report a.html"))
    assert [(p["direct"], round(p["angle_deg"])) for p in found["paths"]] == [
        (True, 20),
        (False, -40),
    ]
    page = (tmp_path / "a.html").read_text()
    assert "&lt;b&gt;$x$.npz" in page
    plots = [b64decode(each).decode() for each in re.findall(r"base64,([^\"]+)", page)]
    assert all(
        word in plot
        for word, plot in zip(["MUSIC", "measured", "echo", "elevation"], plots, strict=True)
    )


def test_an_esp32_has_paths_with_no_calibration(csi, tmp_path):
    hz = 5.32e9 + 312.5e3 * np.r_[-26:0, 1:27]
    write_esp_csi(tmp_path / "esp.csv", waves(line(1), (1, 0), (0.5, 0, 200), hz=hz).csi)
    assert re.search(r"echo +-6.0 +(199|200)\.\d\n", csi("paths esp.csv --report a.html"))
    assert (tmp_path / "a.html").read_text().count("One antenna tells no angle") == 2


def test_from_a_survey_to_positions(csi, tmp_path):
    antennas_m = np.vstack([line(4), line(4) + np.array([2, 0, 0])])
    places_m = [(x, y, 0) for x in (0, 1, 2) for y in (2, 3, 4)] + [(0.6, 2.7, 0)]
    heard = CARD.measured([channel(antennas_m, np.array(at), 0.05) for at in places_m])
    for number, capture in enumerate(heard):
        write_capture(capture, tmp_path / "room" / f"={number}.npz")
    lines = [
        f"'={n}.npz;{x};{y}".replace("0.6;2.7", "0,6;2,7") for n, (x, y, _) in enumerate(places_m)
    ]
    (tmp_path / "room/survey.csv").write_text("\n".join(["File;x_m;y_m", *lines[:-1]]))
    (tmp_path / "room/test.csv").write_text("\n".join(["File;x_m;y_m", lines[-1]]))
    fitted = csi("fit room/survey.csv --method triangulation -o site.json --json --report fit.html")
    assert json.loads(fitted)["held_out"]["triangulation on angle"]["median_m"] < 0.1
    figures = json.loads(csi("locate --survey room/test.csv --site site.json -o at.csv --json"))
    assert (figures["captures"], figures["mean_m"]) == (1, pytest.approx(0, abs=0.1))
    csi("locate room/=9.npz --site site.json -o at.csv --report at.html")
    [row] = csv.DictReader((tmp_path / "at.csv").read_text().splitlines())
    assert [float(row["est_x_m"]), float(row["est_y_m"])] == pytest.approx([0.6, 2.7], abs=0.1)
    with pytest.raises(UserError, match="is a csi-site, and would be lost"):
        csi("calibrate 0a.dat -o site.json")
    with pytest.raises(UserError, match="antennas number 3"):
        csi("locate left.dat room/=9.npz --site site.json -o some.csv")
    assert (tmp_path / "some.csv").read_text() == (tmp_path / "at.csv").read_text()


@pytest.mark.slow
def test_the_demo_leaves_files_that_the_commands_take(csi):
    shown = csi("demo --keep demo --report demo.html")
    assert "simulated" in shown.splitlines()[0]
    assert float(re.search(r"svr on angle +30 +(\S+)", shown)[1]) < 0.05
    found = angles(csi("angle demo/12/at+35.npz --reference demo/12/ahead.npz --distance 1 --json"))
    assert [*found.values()] == pytest.approx([35], abs=1)


def test_the_command_line_loads_none_of_this_until_it_is_asked():
    code = "import sys, ftmkit.cli; sys.exit('ftmkit.csi' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

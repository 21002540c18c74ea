import json
import subprocess
import sys

import pytest

from ftmkit.data.table import write_table
from ftmkit.readers import read
from support import signed

LINE = signed("ftm seq=1 anchor=aa dist_est_m=5.40 frame_rtt_ps=10,20")


@pytest.fixture
def files(tmp_path, models, survey):
    models["linear"].save(tmp_path / "model.json")
    write_table(survey, tmp_path / "survey.csv")
    model = (tmp_path / "model.json").read_text()
    texts = {
        "empty.log": "",
        "boot.log": "ESP-ROM:esp32s3\nftm> \n",
        "hello.log": signed("hello seq=0 protocol=1"),
        "cut.log": LINE[:40],
        "wrong.log": LINE.replace("5.40", "5.41"),
        "summary.csv": "dist_est_m,rssi_dbm\n3.5,-50\n",
        "blank.csv": "true_m,dist_est_m\n3,\n4,*\n",
        "unmapped.csv": "anchor,status,range\na,ok,3.1\n",
        "remarks.csv": "dist_est_m,rssi_dbm\nthe rain began\n",
        "rssi.csv": "rssi_dbm\n-50\n",
        "later.json": model.replace('"version": 4', '"version": 5'),
        "half.json": model[:300],
        "out": "precious",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("import empty.log -o out", "empty.log: the file is empty"),
        ("import boot.log -o out", "boot.log: no sessions found"),
        ("import hello.log -o out", "hello.log: no sessions found"),
        ("import cut.log -o out", "skipped 1 line cut short"),
        ("import wrong.log -o out", "skipped 1 line with a wrong checksum"),
        ("import survey.csv absent.log -o out", "absent.log does not exist"),
        ("import survey.csv -o out/t.csv", "Cannot write"),
        ("import summary.csv --distance nan -o out", "--distance"),
        ("train summary.csv -o out", "true_m"),
        ("train survey.csv --model oracle -o out", "Choose from: auto, linear"),
        ("train survey.csv --features moon -o out", "no feature 'moon'"),
        ("train survey.csv -o survey.csv", "is a table"),
        ("train survey.csv -o boot.log", "is not a model"),
        ("import survey.csv -o boot.log", "is not a table"),
        ("import . -o wrong.log", "is a log"),
        ("predict survey.csv --model-file later.json -o out", "later version"),
        ("predict survey.csv --model-file half.json -o out", "not a model file"),
        ("predict survey.csv --model-file model.json -o model.json", "is a model"),
        ("import survey.csv -o later.json", "is a model"),
        ("import survey.csv -o cut.log", "is a log"),
        ("import remarks.csv survey.csv -o remarks.csv", "skipped 1 line with a remark"),
        ("import survey.csv -o t.xlsx", "ftmkit writes none"),
        ("import blank.csv -o out", "no row has a reading"),
        ("import unmapped.csv -o out", "No session has a reading"),
        ("predict summary.csv --model-file model.json -o out", "no frame_rtt_ps"),
        ("predict rssi.csv -o out", "no round-trip times"),
        ("monitor --replay summary.csv --model-file model.json", "no frame_rtt_ps"),
        ("monitor --replay survey.csv -o survey.csv", "is being replayed"),
        ("monitor --port absent", "Cannot open absent"),
        ("monitor --simulate --port absent", "only one of"),
        ("compile model.json --board uno -o dir", "Choose from: esp32c3"),
        ("compile model.json --target rust -o dir", "Choose from: viper"),
        ("compile model.json --budget 1000 -o dir", "or train again with --budget"),
        ("compile model.json --tolerance 0 -o dir", "Give --tolerance 0.00"),
        ("calibrate summary.csv -o out", "known distance"),
        ("calibrate survey.csv -o survey.csv", "is a table"),
        ("evaluate survey.csv --report survey.csv", "is a table"),
        ("evaluate survey.csv --hold-out run", "two runs or more"),
        ("evaluate survey.csv --hold-out run --model-file model.json", "trains none"),
        ("train survey.csv --paper --features rssi -o m.json", "its own two features"),
        ("train survey.csv --budget 0 -o m.json", "budget must be"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_lost(cli, files, command, said):
    before = {file: file.read_bytes() for file in files.iterdir()}
    result = cli(*command.split(), ok=False)
    assert said in result.stderr
    assert not result.stdout
    assert {file: file.read_bytes() for file in files.iterdir()} == before


def test_the_loop_from_a_table_to_the_board(cli, files, micropython):
    figures = json.loads(cli("train", "survey.csv", "-o", "m.json", "--trials=0", "--json").stdout)
    assert figures["held_out_error_m"] < figures["chip_error_m"]
    cli("predict", "survey.csv", "--model-file", "m.json", "-o", "host.csv")
    shown = cli("monitor", "--replay", "survey.csv", "--model-file", "m.json", "-o", "board.csv")
    assert f"model {figures['model']}" in shown.stderr
    assert read([files / "board.csv"]) == read([files / "host.csv"])
    assert shown.stdout.startswith("spot0 dist_est_m=")


def test_predict_adds_to_a_table_in_place(cli, files):
    cli("predict", "summary.csv", "-o", "summary.csv")
    added = {"own_est_m": 3.5, "own_low_m": 0, "own_high_m": 4.5}
    added |= {"own_filtered_m": 3.5, "own_filtered_low_m": 0, "own_filtered_high_m": 4.5}
    assert read([files / "summary.csv"]) == [{"dist_est_m": 3.5, "rssi_dbm": -50} | added]


def test_import_lists_the_distances_that_it_took(cli, tmp_path):
    for name in ("2.5m.log", "150cm.log"):
        (tmp_path / name).write_text(LINE)
    assert "True distances: 1.5, 2.5 m." in cli("import", ".", "-o", "t.csv").stdout
    assert "1.524 m." in cli("import", "2.5m.log", "-o", "u.csv", "--distance", "5ft").stdout


def test_a_name_that_the_output_cannot_encode_is_spelled_out(cli, tmp_path):
    write_table([{"anchor": "塔", "dist_est_m": 2}], tmp_path / "t.csv")
    result = cli("monitor", "--replay", "t.csv", PYTHONIOENCODING="cp1252")
    assert result.stdout.startswith("\\u5854 dist_est_m=2.00")


@pytest.mark.slow
def test_the_demo_gives_the_same_figures_however_it_runs(cli, micropython, tmp_path):
    # As on Apple Silicon: a MicroPython that reports no architecture.
    plain = tmp_path / "plain"
    plain.write_text(
        f'#!/bin/sh\n[ "$1" = -c ] && exec echo 774 1 29 0\nexec {micropython.path} "$@"'
    )
    plain.chmod(0o755)
    usual, bytecode, host = (
        cli("demo", FTMKIT_MICROPYTHON=str(setting))
        for setting in (micropython.path, plain, "none")
    )
    assert ("viper" if micropython.arch else "bytecode") in usual.stderr
    assert "bytecode" in bytecode.stderr
    assert "host reference" in host.stderr
    assert usual.stdout == bytecode.stdout == host.stdout
    assert "simulated" in usual.stdout.splitlines()[0]
    assert "Mean error" in usual.stdout.splitlines()[-1]


def test_an_interpreter_that_cannot_be_fetched_is_done_without(cli, files):
    result = cli(
        *("monitor", "--replay", "summary.csv"),
        **{"FTMKIT_CACHE": str(files / "out"), "FTMKIT_MICROPYTHON": "", "PATH": ""},
    )
    assert "could not be fetched" in result.stderr
    assert "own_est_m=3.500" in result.stdout


def test_a_wrong_interpreter_setting_is_an_error(cli, files):
    result = cli("monitor", "--replay", "summary.csv", ok=False, FTMKIT_MICROPYTHON=sys.executable)
    assert "not MicroPython" in result.stderr


def test_a_closed_pipe_ends_it_quietly(files, micropython):
    command = f"{sys.executable} -m ftmkit monitor --simulate | head -n 1"
    result = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=60)
    assert result.stdout.startswith("desk ")
    assert "Traceback" not in result.stderr
    assert "Error" not in result.stderr


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", {"numpy", "pydantic", "rich", "sklearn"}),
        ("monitor --replay survey.csv --model-file model.json", {"scipy", "sklearn"}),
    ],
)
def test_quick_commands_import_nothing_slow(cli, files, command, unwanted):
    lines = cli(*command.split(), PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
    imported = {line.split("|")[-1].strip() for line in lines}
    assert "typer" in imported
    assert not imported & unwanted

import errno
import json
import re
from contextlib import closing, suppress

import pytest
import serial
import typer

from ftmkit.cli import hardware
from ftmkit.device.link import Link
from ftmkit.flashing import doctor, repl
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.on_tag import for_tag
from ftmtag.model_loading import CHECKSUM_FILE
from support.air import NO_RESPONSE, NO_VALID_MSMT, Report, anchor, at
from support.board import POWER_ON


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(doctor, "ANSWER_S", 1.5)
    monkeypatch.setattr(doctor, "LISTEN_S", 2)
    monkeypatch.setattr(repl, "_ANSWER_S", 1)


def failures(port):
    return {check.name: check.text for _, check in doctor.examine(port) if not check.ok}


def test_two_sound_boards_pass_undisturbed(tag, usb, cli):
    usb["1-1"], usb["1-2"] = responder, initiator = tag(role="responder", name="door"), tag()
    initiator.wait("ftm")
    checks = list(doctor.examine(None))
    assert all(check.ok for _, check in checks)
    assert {port for port, _ in checks} == {responder.port, initiator.port}
    found = {
        c["name"]: c["text"]
        for c in json.loads(cli("doctor", "--port", initiator.port, "--json").stdout)
    }
    assert [*found] == [
        "port",
        "chip",
        "firmware",
        "FTM support",
        ".mpy version",
        "responders",
        "ranging",
    ]
    assert (found["responders"], found["chip"]) == ("It hears ftm_door.", "ESP32-S2.")
    assert responder.starts == initiator.starts == [POWER_ON]


@pytest.mark.parametrize(
    ("heard", "options", "name", "remedy"),
    [
        ([], {}, "responders", "Is one powered"),
        ([anchor(1, responder=False)], {}, "responders", "`role` responder"),
        ([anchor(1, ssid=b"Router")], {}, "responders", "such as Router"),
        ([anchor(1, usually=at(0))], {}, "ranging", "further apart"),
        ([anchor(1, usually=at(0))], {"format": "paper"}, "ranging", "further apart"),
        ([anchor(1, usually=Report(status=NO_RESPONSE))], {}, "ranging", "no_response"),
        ([anchor(1)], {"IMAGE": "stock"}, "FTM support", "ftmkit flash --new-image"),
        ([anchor(1)], {"IMAGE": "other_api"}, "FTM support", "another version"),
        ([anchor(1)], {"frames": 7}, "settings", "frames must be 8, 16, 24, 32 or 64"),
    ],
)
def test_a_running_tags_trouble_gets_its_remedy(heard, options, name, remedy, air, tag):
    air.access_points = heard
    [(failed, text)] = failures(tag(**options).port).items()
    assert failed == name
    assert remedy in text


@pytest.mark.parametrize(
    ("heard", "options", "failed"),
    [
        ([anchor(1, usually=Report(status=NO_RESPONSE))], {}, ["ranging"]),
        ([anchor(1, ssid=b"Router")], {}, ["responders"]),
        ([anchor(1)], {"IMAGE": "stock"}, ["FTM support"]),
        ([anchor(1), anchor(2, usually=at(0))], {"format": "paper"}, []),
    ],
)
def test_between_two_sweeps_it_judges_by_the_last(heard, options, failed, air, tag):
    air.access_points = heard
    board = tag(period_s=86_400, **options)
    board.until(lambda: len(board.messages) > len(heard) + (failed == ["ranging"]))
    assert [*failures(board.port)] == failed


@pytest.mark.slow
def test_a_boot_py_that_fails_is_named(tag):
    assert "boot.py" in failures(tag({"/boot.py": b"import nothing"}).port)["firmware"]


def test_a_missing_model(air, tag):
    air.access_points = [anchor(1)]
    assert "its file is missing" in failures(tag({CHECKSUM_FILE: b"0"}).port)["model"]


@pytest.mark.slow
def test_a_silent_board(air, tag, new_board, mock_bootloader):
    blank = new_board(IMAGE="blank", BOOTLOADER=mock_bootloader("esp32s3"))
    checks = [check for _, check in doctor.examine(blank.port)]
    assert [(check.name, check.ok) for check in checks] == [
        ("port", 1),
        ("chip", 1),
        ("firmware", 0),
    ]
    assert checks[1].text == "ESP32-S3."
    assert [*failures(new_board(IMAGE="stock", CHIP="ESP32").port)] == [
        "chip",
        "firmware",
        "FTM support",
    ]
    assert (
        "incompatible .mpy"
        in failures(tag({"start.mpy": b"M\x05\0\0"}, frozen=False).port)["firmware"]
    )

    air.access_points = [anchor(1)]
    stopped = tag()
    stopped.wait("ftm")
    stopped.type(b"\x03")
    assert failures(stopped.port) == {}


def test_among_several_ports_a_silent_one_is_left_alone(new_board, usb):
    usb["1-1"], usb["1-2"] = new_board(), new_board()
    assert "doctor --port" in failures(None)["firmware"]
    assert [board.starts for board in usb.values()] == [[POWER_ON]] * 2


def test_ports_that_do_not_open(new_board, monkeypatch, cli, tmp_path):
    assert "data cable" in failures(None)["port"]
    assert "FAIL port" in cli("doctor", "--port", tmp_path / "none", ok=False).stdout
    board = new_board()
    with closing(Link(board.port)):
        assert "another program" in failures(board.port)["port"]

    def denied(_):
        raise serial.SerialException(errno.EACCES, "denied")

    monkeypatch.setattr(serial.Serial, "open", denied)
    assert "dialout" in failures(board.port)["port"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("patterns", "site"), [(["*"], False), (["none"], False), (["none"], True)]
)
def test_the_report_has_the_self_test_and_no_name_or_mac(
    command, patterns, site, air, tag, usb, tmp_path
):
    air.access_points = [anchor(1, ssid=b"Neighbour"), anchor(2, ssid=b"Other", responder=False)]
    usb["1-1"] = responder = tag(role="responder", name="door", bandwidth_mhz=40)
    responder.wait("hello")
    usb["1-2"] = initiator = tag(
        for_tag(Geometry({"door": (0, 0)})).files if site else {}, anchors=patterns
    )
    with suppress(typer.Exit):
        command(hardware.doctor, report=tmp_path / "report.md")
    report = (tmp_path / "report.md").read_text()
    assert not re.search(r"(?i)neighbour\b|\bother\b|door|([0-9a-f]{2}:){3}", report)
    assert {"- role: responder", "- code: frozen", "- networks: 3"} <= {*report.splitlines()}
    sessions = re.findall(r"(?m)^\| \d \| 1 \| 40 \| 40 \| (\d+) \| ok \| (\d+) \| (\d+)", report)
    assert len(sessions) == 5 * (site or patterns != ["none"])
    assert all(0 <= int(ms) - int(expected_ms) < 20 for _, ms, expected_ms in sessions)
    initiator.wait("hello", 2, boot="1")
    assert responder.starts == [POWER_ON]


def test_the_report_has_the_drivers_own_words_for_a_failure(air, tag):
    air.access_points = [anchor(1, usually=Report(status=NO_VALID_MSMT))]
    *_, (_, check) = doctor.examine(tag().port)
    assert "wifi:No valid FTM Measurements found out of 0 received" in check.public


@pytest.mark.slow
def test_the_report_keeps_only_the_kind_of_a_boot_pys_error(command, tag, tmp_path):
    board = tag({"/boot.py": b"import time; time.sleep(100); raise OSError('cannot join HomeNet')"})
    with pytest.raises(typer.Exit):
        command(hardware.doctor, board.port, tmp_path / "report.md")
    report = (tmp_path / "report.md").read_text()
    assert ("OSError" in report, "HomeNet" in report) == (True, False)


def test_with_no_board_there_is_a_report_too(cli, tmp_path):
    cli("doctor", "--port", "/dev/none_7CDFA1000001-if00", "--report", "report.md", ok=False)
    assert "FAIL, port: Cannot open ...: " in (tmp_path / "report.md").read_text()

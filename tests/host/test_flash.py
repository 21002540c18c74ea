"""`flash`: real esptool against the mock bootloader, and real mpremote against the test board."""

import json
import signal
import subprocess
import sys
import time
from threading import Timer

import pytest
from mpremote.transport_serial import SerialTransport

from ftmkit.boards import all_boards, board_named
from ftmkit.device import bundle, discovery
from ftmkit.device.ports import Port
from ftmkit.errors import UserError
from ftmkit.flashing import bootloader, install, repl, settings
from ftmkit.flashing.flash import Request, flash
from ftmkit.ranging.predict import predict
from support import images
from support.air import Report, anchor
from support.board import POWER_ON

pytestmark = pytest.mark.slow

INITIATOR, RESPONDER = {"role": "initiator"}, {"role": "responder"}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(repl, "_ANSWER_S", 2)


def built(board="esp32s2", **options):
    path = board_named(board).image
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(images.image(board, **options))
    return path


def flashed(board, changes=(), asks=(), **request):
    """Flash, agreeing to the questions that start as `asks` do, and expecting no other."""
    asked = []
    result = flash(Port(board.port), Request(dict(changes), **request), asked.append)
    assert [question.split()[0] for question in asked] == list(asks)
    return result


def refused(board, message, changes=(), /, **request):
    def decline(question):
        raise UserError(f"Declined: {question}")

    before = board.files
    with pytest.raises(UserError, match=message):
        flash(Port(board.port), Request(dict(changes), **request), decline)
    assert (board.files, board.erased) == (before, False)


@pytest.mark.parametrize("kind", all_boards(), ids=lambda board: board.name)
def test_a_blank_chip_gets_its_image_and_ranges(kind, air, new_board, mock_bootloader, models):
    air.access_points = [anchor(1, usually=Report([66_713 + 400 * i for i in range(31)]))]
    rom = mock_bootloader(kind.name)
    board = new_board(IMAGE="blank", CHIP=kind.chip.replace("-", ""), BOOTLOADER=rom)
    for each in all_boards():
        built(each.name)
    role = RESPONDER if kind.first_initiator_revision else INITIATOR  # the mock's C6 is a v0.0
    model = None if role == RESPONDER else models["mlp"]
    result = flashed(board, role, asks=["Erase"], model=model)
    assert (result.wrote_image, board.erased, result.hello["chip"]) == (True, True, kind.chip)
    if model:
        row = board.wait("ftm")[0]
        trained, built_in = (predict([row], each)[0]["own_est_m"] for each in (model, None))
        assert row["own_est_m"] == trained != built_in

    def holds(image):
        port = ("--port", f"socket://127.0.0.1:{rom}")
        command = [sys.executable, "-m", "esptool", *port, "verify-flash", str(offset), image]
        return subprocess.run(command, capture_output=True).returncode == 0

    offset = 0x1000 if kind.chip == "ESP32-S2" else 0
    assert (holds(kind.image), holds(built(kind.name, marks="other"))) == (True, False)


def test_what_is_refused_on_a_blank_chip_writes_nothing(new_board, mock_bootloader, monkeypatch):
    monkeypatch.setattr(repl, "_ANSWER_S", 0.1)
    board = new_board(IMAGE="blank", BOOTLOADER=mock_bootloader("esp32c6"))
    refused(
        board, "no build/ftmkit-esp32c6.bin.*make firmware BOARD=esp32c6.*press RESET", RESPONDER
    )
    refused(
        board,
        "is for an ESP32-C3, and the board has an ESP32-C6",
        RESPONDER,
        image=built("esp32c3"),
    )
    refused(board, "before revision v0.2 cannot start", INITIATOR, image=built("esp32c6"))
    refused(board, "no role yet")
    refused(board, "no main.py can be kept", keep_main=True)
    refused(board, "Declined: Erase everything on the ESP32-C6", RESPONDER)
    refused(board, "4 MB of flash are too few", RESPONDER, image=built("esp32c6", files_at=2**22))
    assert board.settings["IMAGE"] == "blank"


def test_an_update_keeps_model_and_settings_unless_told_otherwise(new_board, models):
    board = new_board()
    first = flashed(board, INITIATOR | {"frames": 24, "period_s": 1.5}, model=models["tree"])
    assert (first.wrote_image, first.hello["model"]) == (False, models["tree"].name)
    assert flashed(board).hello | {"boot": "1"} == first.hello | {"boot": "1"}
    hello = flashed(board, {"frames": None}, model=models["linear"], native=False).hello
    assert [hello[key] for key in ("frames_requested", "period_s", "model")] == [
        64,  # those of the model
        "1.5",
        models["linear"].name,
    ]
    assert flashed(board, RESPONDER, asks=["The"]).hello["responder"] == "1"
    assert flashed(board, INITIATOR, asks=["The"]).hello | {"boot": "1"} == hello | {"boot": "1"}
    hello = flashed(board, builtin=True, defaults=True).hello
    assert (hello["model"], hello["period_s"]) == ("builtin", "0")
    with board.prompt() as prompt:
        assert sorted(f.name for f in prompt.fs_listdir("/")) == ["ftm.py", "ftmkit-b", "main.py"]


@pytest.mark.parametrize(("files_at", "asks"), [(0x200000, []), (0x300000, ["Erase"])])
def test_a_new_image_keeps_model_and_settings(files_at, asks, tag, mock_bootloader, models):
    files = bundle.model_files(models["linear"], "x86") | {"/notes.txt": b"mine"}
    board = tag(files, frames=64, BOOTLOADER=mock_bootloader("esp32s2"))
    board.written_image["FILES_AT"] = files_at
    hello = flashed(board, asks=asks, image=built(files_at=files_at)).hello
    assert (hello["model"], hello["frames_requested"]) == (models["linear"].name, 64)
    assert (board.erased, b"notes.txt" in board.files) == (bool(asks), not asks)


def test_a_board_that_does_not_answer_keeps_its_files(new_board, mock_bootloader, models):
    """As after a cut while the image was written, in a sleep, or with BOOT held."""
    board = new_board(IMAGE="blank", BOOTLOADER=mock_bootloader("esp32s2"))
    built()
    flashed(board, INITIATOR | {"frames": 64}, asks=["Erase"], model=models["linear"])
    board.settings["IMAGE"], board.erased = "blank", False
    board.reset()
    hello = flashed(board, asks=["Replace"]).hello
    assert (hello["model"], hello["frames_requested"]) == (models["linear"].name, 64)
    assert not board.erased


def test_a_model_that_needs_ftm_meets_a_stock_image(tag, mock_bootloader, models, caplog):
    board = tag(bundle.model_files(models["linear"], "x86"), BOOTLOADER=mock_bootloader("esp32s2"))
    stock = {"stock": True, "image": built(marks="MicroPython", files_at=0x300000)}
    refused(board, "needs round-trip times", model=models["mlp"], **stock)
    board.written_image = {"IMAGE": "stock", "FILES_AT": 0x300000}
    flashed(board, asks=["Erase"], **stock)
    assert f"{models['linear'].name}, needs round-trip times and gets none" in caplog.text


def test_a_port_that_goes_and_comes_back_while_the_chip_starts(new_board, usb):
    usb["1-1:1.0"] = board = new_board(IMAGE="blank")

    def start_as_another_device():
        usb.clear()
        board.unplug()
        time.sleep(0.5)
        board.settings["IMAGE"], board.usb = "ftmkit", (0x303A, 0x4001, "another")
        board.plug_in()
        board.reset()
        usb["1-1:1.0"] = board

    Timer(0.5, start_as_another_device).start()
    with repl.entered(Port(board.port), wait_s=20) as prompt:
        assert prompt.eval("1 + 1") == 2


@pytest.mark.parametrize("locations", [("1-1:1.0", "1-1:1.1"), ("20-1", "20-1:")])
def test_each_port_of_a_device_that_has_two_opens(locations, new_board, usb):
    usb |= {location: new_board() for location in locations}
    for board in usb.values():
        with repl.entered(port := Port(board.port)) as prompt:
            assert (bool(prompt), port.name) == (True, board.port)


def test_stock_micropython_stays_only_if_asked(new_board, mock_bootloader, models):
    board = new_board(IMAGE="stock", BOOTLOADER=mock_bootloader("esp32s2"))
    board.until(lambda: board.text)
    refused(board, "make firmware.*With `stock`", INITIATOR)
    refused(board, "cannot respond", RESPONDER, stock=True)
    refused(board, "train --features rssi", INITIATOR, stock=True, model=models["linear"])
    assert flashed(board, INITIATOR, stock=True).hello["radio"] == "rssi"
    assert flashed(board, model=models["rssi"]).hello["model"] == models["rssi"].name
    built()
    refused(board, "Declined: Replace the MicroPython")
    assert (flashed(board, asks=["Replace"]).hello["radio"], board.erased) == ("ftm", False)


def test_an_original_esp32_is_for_rssi_only(new_board):
    board = new_board(IMAGE="stock", CHIP="ESP32")
    board.until(lambda: board.text)
    refused(board, "no FTM image for an ESP32. .*`stock`", INITIATOR)
    assert flashed(board, INITIATOR, stock=True).hello["chip"] == "ESP32"


def test_foreign_data_in_the_filesystems_place_are_erased(new_board, mock_bootloader):
    board = new_board(b"\x5a" * 64 * 4096, BOOTLOADER=mock_bootloader("esp32s2"))
    built()
    assert flashed(board, INITIATOR, asks=["Erase"]).hello["role"] == "initiator"


def test_refusals_leave_a_running_tag_as_it_was(air, tag, models):
    air.access_points = [anchor(1)]
    board = tag()
    refused(board, "Declined: .* is the initiator. Make it the responder", RESPONDER)
    refused(board, "channel is a setting of the responder", {"channel": 6})
    refused(board, "battery=on needs period_s", {"battery": True})
    refused(board, "responder runs no model", RESPONDER, model=models["linear"])
    refused(board, "has an ESP32-S2, and `board` esp32c3", board=board_named("esp32c3"))
    refused(board, "without ftmkit's FTM module", image=built(marks="MicroPython"))
    refused(board, "another version", image=built(marks="MicroPython ftmkit-api-0"))
    board.forget()
    board.wait("ftm")


def test_the_users_own_main_py_is_not_replaced_unasked(tag):
    board = tag({"/main.py": b"import ftm\nprint('mine')"})
    refused(board, "Declined: Replace your own /main.py")
    assert flashed(board, keep_main=True).hello == {}
    board.until(lambda: board.text[-3:].count("mine\r"))
    assert flashed(board, asks=["Replace"]).hello
    assert flashed(board, keep_main=True).hello  # main.py is ftmkit's now, so it reports


def test_a_model_that_the_board_cannot_use_is_an_error(tag, models):
    board = tag(CODE_BYTES=0)
    with pytest.raises(UserError, match=r"no room for it.*`bytecode`"):
        flashed(board, model=models["mlp"])
    assert flashed(board, model=models["mlp"], native=False).hello["model"] == models["mlp"].name


def test_machine_code_is_the_default_and_bytecode_leaves_none(new_board, models):
    board = new_board()
    assert flashed(board, INITIATOR, native=False).hello["features"] == "bytecode"
    assert flashed(board, model=models["linear"]).hello["features"] == "native"
    refused(board, "`bytecode` needs the model", native=False)
    assert flashed(board, model=models["linear"], native=False).hello["features"] == "bytecode"
    assert flashed(board).hello["features"] == "bytecode"
    assert flashed(board, builtin=True).hello["features"] == "native"


def test_other_versions_on_the_board(tag, caplog, mock_bootloader):
    board = tag(images.firmware_of_version("0.0.9"), frozen=False, future=[1], frames=7)
    assert board.wait("hello")[0]["version"] == "0.0.9"
    result = flashed(board)
    assert result.settings == {"role": "initiator", "future": [1], "version": 1}
    assert "frames must be 8, 16, 24, 32 or 64" in caplog.text

    board = tag(version=2, frames=64)
    refused(board, "settings are from a later version")
    assert flashed(board, defaults=True).settings == {"role": "initiator", "version": 1}

    board = tag(IMAGE="other_api", BOOTLOADER=mock_bootloader("esp32s2"))
    refused(board, "needs ftmkit's image")
    built()
    assert flashed(board).hello["radio"] == "ftm"


def test_on_a_full_filesystem_the_old_version_goes_on(air, tag, models):
    air.access_points = [anchor(1)]
    board = tag()
    with board.prompt() as prompt:
        blocks = prompt.eval("__import__('os').statvfs('/')[3]") - 3
        prompt.exec(
            f"with open('big', 'wb') as f:\n for _ in range({8 * blocks}): f.write(bytes(512))"
        )
    with pytest.raises(UserError, match="filesystem is full"):
        flashed(board, model=models["mlp"])
    with board.prompt() as prompt:
        assert sorted(f.name for f in prompt.fs_listdir("/")) == [
            "big",
            "ftm.py",
            "ftmkit-a",
            "main.py",
        ]
    assert board.wait("hello")[0]["model"] == "builtin"


@pytest.mark.parametrize(
    ("before", "after"), [("frozen", "frozen"), ("files", "frozen"), ("frozen", "files")]
)
def test_an_update_cut_off_at_any_step_leaves_the_old_or_the_new_version(
    before, after, air, tag, new_board, models, monkeypatch
):
    """The flash is copied after each of mpremote's commands, and a board starts from each copy."""
    air.access_points = [anchor(1)]
    old, new = (models["linear"].name, 16, before), (models["tree"].name, 64, after)
    board = tag(bundle.model_files(models["linear"], "x86"), frames=16, frozen=before == "frozen")
    if after == "files":
        monkeypatch.setattr(bundle, "digest", lambda: "that of an edited checkout")
    copies, plain_exec = {}, SerialTransport.exec

    def exec_and_copy(self, *arguments, **options):
        try:
            return plain_exec(self, *arguments, **options)
        finally:
            copies[board.files] = None

    with monkeypatch.context() as patch:
        patch.setattr(SerialTransport, "exec", exec_and_copy)
        flashed(board, {"frames": 64}, model=models["tree"])
    assert len(copies) > (100 if after == "files" else 20)
    versions = [version_of(new_board(files, SPEED=10**4)) for files in copies]
    turn = versions.index(new)
    assert versions == [old] * turn + [new] * (len(versions) - turn)
    assert 0 < turn < len(versions) - 1


def version_of(board):
    assert "own_est_m" in board.wait("ftm")[0]
    [hello] = board.said("hello")
    board.stop()
    assert not hello.keys() & {"model_error", "settings_error"}
    return hello["model"], hello["frames_requested"], hello["code"]


@pytest.mark.parametrize("after_bytes", [900, 12_000])
def test_after_a_power_cut_the_next_update_succeeds(after_bytes, tag, models):
    board = tag()
    board.bytes_to_cut = after_bytes
    with pytest.raises(UserError, match="broke off"):
        flashed(board, model=models["mlp"])
    board.plug_in()
    assert flashed(board, model=models["mlp"]).hello["model"] == models["mlp"].name


def test_after_the_command_is_killed_the_next_update_succeeds(tag, models, tmp_path, cli):
    board = tag(SPEED=10**4)  # so that each update lasts many times the watchdog's time-out
    models["mlp"].save(tmp_path / "m.json")
    arguments = ("flash", "--port", board.port, "--model-file", "m.json", "--set", "frames=24")
    process = subprocess.Popen([sys.executable, "-m", "ftmkit", *arguments])
    board.until(lambda: board.bytes_received > 8000)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert board.starts == [POWER_ON]
    hello = json.loads(cli(*arguments, "--json").stdout)["hello"]
    assert (hello["model"], hello["frames_requested"]) == (models["mlp"].name, 24)


def test_a_file_that_arrives_damaged_is_never_put_to_use(tag, monkeypatch):
    board, write = tag(), SerialTransport.fs_writefile
    monkeypatch.setattr(SerialTransport, "fs_writefile", lambda s, to, data: write(s, to, data[1:]))
    with pytest.raises(UserError, match="arrived damaged"):
        flashed(board, {"frames": 64})
    with board.prompt() as prompt:
        assert install.read_installed(prompt).slot == "/ftmkit-a"


def test_a_sleeping_tag_is_woken_through_its_reset_circuit(tag, reset_circuit):
    board = tag(battery=True, period_s=86_400, SPEED=20)
    board.until(lambda: board.asleep)
    reset_circuit(board)
    assert "battery" not in flashed(board, {"battery": False}).hello


def test_the_port_is_chosen_by_the_role_that_a_board_announces(tag, new_board, usb, monkeypatch):
    monkeypatch.setattr(discovery, "ANSWER_S", 1.5)
    with pytest.raises(UserError, match="No USB serial port"):
        discovery.choose_port("initiator")
    usb["1-1"] = responder = tag(role="responder", name="door")
    usb["1-2"] = blank = new_board(IMAGE="blank")
    assert discovery.choose_port("initiator").name == blank.port
    assert discovery.choose_port("responder").name == responder.port
    usb["1-3"] = initiator = tag()
    assert discovery.choose_port("initiator").name == initiator.port
    usb["1-4"] = second = tag()
    with pytest.raises(UserError, match="several ports") as error:
        discovery.choose_port("initiator")
    for listed in (
        "responder ftm_door",
        "no answer",
        f"{second.port} (CP2102): initiator {second.mac}",
    ):
        assert listed in str(error.value)
    assert {tuple(board.starts) for board in usb.values()} == {(POWER_ON,)}


def test_the_command_asks_before_it_changes_a_role(tag, cli):
    board = tag()
    arguments = ("flash", "--port", board.port, "--role", "responder", "--set", "Name = door")
    assert "Make it the responder? If so, add --yes" in cli(*arguments, ok=False).stderr
    said = cli(*arguments, "--yes").stdout
    assert f"Responder ftm_door ({board.ap_mac}), channel 1, 20 MHz" in said
    assert "name=door channel=1 bandwidth_mhz=20 offset_cm=0" in said


def test_a_motion_resets_the_window_and_outlasts_a_preset(tag, cli):
    flash = ("flash", "--port", tag(window_s=1).port)
    said = cli(*flash, "--motion", "driving", "--no-track").stdout
    assert "motion=driving window_s=0.5 track=off" in said
    said = cli(*flash, "--set", "preset=precise", "--track").stdout
    assert "motion=driving window_s=0.5 track=on" in said
    assert "driving, still or walking" in cli(*flash, "--motion", "flying", ok=False).stderr


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("frames=64", 64),
        ("preset=Fast", "fast"),
        ("period_s=0.5", 0.5),
        ("PERIOD-S = 10.0", 10),
        ("battery=On", True),
        ("timestamps=0", False),
        ("format=Paper-own-est", "paper_own_est"),
        ("offset_cm=-150", -150),
        ("name=007", "007"),
        ("name=", None),
        (
            "anchors=7C-DF-A1-00-00-0F, Küche,ab-cd,7C:DF:*",
            ["7c:df:a1:00:00:0f", "Küche", "ab-cd", "7c:df:*"],
        ),
    ],
)
def test_a_typed_setting(text, value):
    assert [*settings.typed([text]).values()] == [value]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frames", "KEY=VALUE"),
        ("frame=64", "Did you mean frames"),
        ("frames=12", "8, 16, 24, 32 or 64"),
        ("preset=quick", "fast, moving or precise"),
        ("burst_period_ms=0", "multiple of 100 from 200"),
        ("burst_period_ms=100", "multiple of 100 from 200"),
        ("period_s=1,5", "a number from 0"),
        ("period_s=nan", "a number from 0"),
        ("channel=1.5", "whole number from 1 to 11"),
        ("battery=maybe", "on or off"),
        ("name=my room", "letters, digits"),
        ("anchors=,", "1 to 64"),
        ("role=tag", "initiator or responder"),
        ("role=", "initiator or responder"),
        ("anchors=02:00:00:00:00:4", "is no MAC"),
    ],
)
def test_a_mistyped_setting(text, message):
    with pytest.raises(UserError, match=message):
        settings.typed([text])


def test_esptool_waits_for_a_native_usb_port_after_each_reset(new_board, usb, monkeypatch):
    """The restart takes the port away, and so does esptool's first try, which fails."""
    board, tries = new_board(IMAGE="blank"), []
    usb["1-1:1.0"] = board
    port = Port(board.port)

    def away():
        usb.clear()
        Timer(2.5, usb.update, [{"1-1:1.0": board}]).start()

    def esptool(command, **_):
        tries.append(bool(usb))
        if tries.count(True) == 2:
            return subprocess.CompletedProcess(command, 0, "Connected to ESP32-S2 on it")
        if usb:
            away()
        return subprocess.CompletedProcess(command, 2, "A fatal error occurred: no such port")

    away()
    monkeypatch.setattr(subprocess, "run", esptool)
    assert (bootloader.identify(port).name, tries) == ("ESP32-S2", [True, True])


def test_a_model_keeps_its_frames_and_a_preset_overrules_earlier_settings(tag, models, caplog):
    board, model = tag(frames=64, window_s=1), models["linear"]
    hello = flashed(board, {"preset": "fast"}).hello
    assert (hello["frames_requested"], hello["window_s"], caplog.text) == (8, "6", "")
    hello = flashed(board, model=model.changed(set_up={"frames_requested": ["32"]})).hello
    assert (hello["frames_requested"], "keeps the 32 frames" in caplog.text) == (32, True)


def test_cut_off_after_a_new_image_the_tag_takes_no_machine_code_of_the_old(air, new_board, models):
    air.access_points = [anchor(1)]
    board, model = new_board(), models["linear"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bundle, "_for_a_board", lambda _: "rank = None")
        files = bundle.native_files("x86")
    with board.prompt() as prompt:
        files |= bundle.model_files(model, "x86") | settings.file_of(INITIATOR)
        install.install(prompt, files, None, True)
    assert "own_est_m" in board.wait("ftm")[0]
    [hello] = board.said("hello")
    assert (hello["features"], hello["model"]) == ("bytecode", model.name)

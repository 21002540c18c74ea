"""The firmware from end to end, on the test board: the real C module over a fake driver."""

import re
import subprocess
import sys
from collections import deque
from itertools import pairwise

import pytest

from ftmkit.data.table import succeeded
from ftmkit.device import advice, bundle
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.on_tag import for_tag
from ftmkit.ranging.predict import ESTIMATE_COLUMNS, predict
from ftmkit.readers import read
from ftmtag.lines import SEQ_MODULUS
from ftmtag.model_loading import CHECKSUM_FILE, FILE
from sk2mpy.mpycross import cross_compile
from support import UINT32_MAX
from support.air import AP, FOR_EVER_MS, NO_RESPONSE, STA, WPA2, Report, anchor, at
from support.board import DEEP_SLEEP, HARD_RESET, POWER_ON, WATCHDOG
from support.training import learnt
from tag_position import ring

NATIVE_KERNELS, _ = bundle.native_files("x86")
TEN_M = pytest.approx(10, abs=0.01)


def reports_of(rows):
    return [Report([*r["frame_rtt_ps"]], [*r["frame_rssi_dbm"]]) for r in rows if succeeded(r)]


def test_real_frames_through_the_c_module_give_what_predict_gives(air, tag, dataset):
    rows = read([dataset("esp32s3-bike")])
    model = learnt([row for row in rows if row["run"] != "03"])
    air.access_points = [anchor(1, first=reports_of(rows))]
    heard = tag(bundle.model_files(model, "x86"), frames=64, SPEED=10_000).wait("ftm", len(rows))
    for name in ("frame_rtt_ps", "frame_rssi_dbm", *ESTIMATE_COLUMNS):
        assert [row.get(name) for row in heard] == [row.get(name) for row in predict(rows, model)]


@pytest.mark.soak
def test_100_000_sessions_leak_nothing(air, tag, models):
    """The Python heap checks itself: it has 64 KB, and a block a session would be 1.6 MB."""
    late = at(10, 15, after_ms=FOR_EVER_MS)
    good = [at(10, 4, after_ms=0)] * 97
    air.after_cancel = [at(99, 15, after_ms=300), *air.after_cancel]
    air.access_points = [
        anchor(1, first=[*good, late, Report(status=NO_RESPONSE, after_ms=0), good[0]] * 1000)
    ]
    board = tag(bundle.model_files(models["linear"], "x86"), frames=16, SPEED=10**6)
    board.until(lambda: not air.access_points[0].first, patience_s=500)
    rows = board.wait("ftm", 100_000)
    assert (board.starts, str(board.skips), board.text) == ([POWER_ON], "", [])
    assert sum(map(succeeded, rows)) == 98_000
    c_heap_bytes = [int(request.words[-1]) for request in board.asked("session")]
    assert min(c_heap_bytes[-100:]) == min(c_heap_bytes[100:200]) > 0


def test_the_settings_reach_the_driver_and_the_lines(air, tag):
    air.access_points = [anchor(1, channel=11, bandwidth_mhz=40)]
    board = tag(frames=24, burst_period_ms=500, period_s=2.5, rescan_sweeps=4, timestamps=True)
    rows = board.wait("ftm", 9)
    assert board.asked("session")[0].words[1:4] == ["11", "24", "5"]
    steps_s = [later["time_s"] - row["time_s"] for row, later in pairwise(rows[1:4])]
    assert steps_s == pytest.approx([2.5, 2.5], abs=0.3)
    names = [request.name for request in board.requests if request.name in ("scan", "session")]
    assert names[:11] == (["scan"] + ["session"] * 4) * 2 + ["scan"]
    row = rows[0]
    set_up = ("chip", "tag", "channel", "bandwidth_mhz", "frames_requested")
    assert [*map(row.get, set_up)] == ["ESP32-S2", board.mac, 11, 40, 24]
    assert list(zip(*(row[f"frame_t{t}_ps"] for t in "1234"), strict=True)) == at(10, 23).stamps_ps


@pytest.mark.parametrize(
    ("patterns", "ranged"),
    [
        (["Kitchen"], {1}),
        (["K__che_2"], {5}),
        (["küche 2"], {5}),
        (["ftm_k*", "Router"], {1, 2, 3}),
        (["02:00:00:00:00:04"], {4}),
        (["*"], {1, 2, 3, 5}),
    ],
)
def test_the_anchor_filter(patterns, ranged, air, tag):
    names = (b"ftm_kitchen", b"ftm_kitchen2", b"Router", b"Unflagged", "Küche 2".encode())
    air.access_points = [anchor(i + 1, ssid=name, responder=i != 3) for i, name in enumerate(names)]
    assert {int(row["anchor"][-1]) for row in tag(anchors=patterns).wait("ftm", 6)} == ranged


def as_ros_reads(line, extra):
    """The paper's readers take a line less its last two bytes, and pass over one that fails."""
    try:
        mac, *numbers = line.encode()[:-2].decode().split(",")
        head, frames = [*map(int, numbers[: 4 + extra])], [*map(int, numbers[4 + extra :])]
        return mac, head, [tuple(frames[6 * i : 6 * i + 6]) for i in range(head[3 + extra])]
    except (ValueError, IndexError):
        return None


@pytest.mark.parametrize("extra", [False, True])
def test_the_papers_lines(extra, air, tag):
    good = Report([66_713, UINT32_MAX] + [70_000] * 62)
    doubtful = [Report([481_250]), at(0), Report(status=NO_RESPONSE)]
    air.access_points = [anchor(0xAB, usually=good, first=doubtful)]
    board = tag(format="paper_own_est" if extra else "paper")
    line = board.until(lambda: board.text)[0] + "\n"
    frames = [(r, -55, *t) for r, t in zip(good.rtt_ps, good.stamps_ps, strict=True) if r < 10**6]
    head = [69, 69, 1035, *[999] * extra, 63]
    assert as_ros_reads(line, extra) == ("02:00:00:00:00:ab", head, frames)
    notes = board.said("note", text="no_distance")
    assert [note["reason"] for note in notes] == ["few_frames", "too_close", "no_response"]
    assert not any("," in str(value) for _, fields in board.messages for value in fields.values())


@pytest.mark.parametrize("image", ["stock", "other_api"])
def test_without_the_c_module_it_reports_rssi(image, air, tag):
    air.access_points = [anchor(i, ssid=b"Router", rssi_dbm=-40 - i) for i in range(50)]
    board = tag(anchors=["*"], IMAGE=image, CHIP="ESP32") if image == "stock" else tag(IMAGE=image)
    [hello] = board.wait("hello")
    assert hello["radio"] == "rssi"
    if image == "stock":
        rows = board.wait("ftm", 100)
        assert [row["rssi_dbm"] for row in rows] == [*range(-40, -90, -1)] * 2
        assert (rows[0]["own_flag"], rows[0]["chip"], rows[50]["scan"]) == ("no_rtt", "ESP32", 1)


def test_a_model_on_rssi_alone_runs_on_stock_firmware(air, tag, models):
    air.access_points = [anchor(i, rssi_dbm=-45 - 10 * i) for i in range(4)]
    rows = tag(bundle.model_files(models["rssi"], "x86"), IMAGE="stock").wait("ftm", 4)
    expected = predict([{"rssi_dbm": row["rssi_dbm"]} for row in rows], models["rssi"])
    estimates_m = [row["own_est_m"] for row in rows]
    assert estimates_m == [row["own_est_m"] for row in expected] == sorted(set(estimates_m))


@pytest.mark.parametrize(
    "chosen",
    [{}, {"timestamps": True}, {"format": "paper_own_est"}, {"battery": True, "period_s": 600}],
    ids=str,
)
def test_the_largest_tree_and_the_firmware_as_files_fit_the_heap(chosen, air, tag, largest_tree):
    air.access_points = [anchor(i, ssid=b"ftm_%028d" % i, usually=at(10, 63)) for i in range(50)]
    chosen = chosen | {"frozen": False, "HEAP_GROWS": 0, "rescan_sweeps": 1}
    board = tag(bundle.model_files(largest_tree[1], "x86"), SPEED=10**4, **chosen)
    board.until(lambda: len(board.asked("session")) > 200 or HARD_RESET in board.starts)
    assert set(board.starts) <= {POWER_ON, DEEP_SLEEP}, board.text[-9:]
    loaded = {(hello["model"], hello["features"]) for hello in board.said("hello")}
    assert loaded == {(largest_tree[1].name, "native")}


# It fills the heap with blocks of 16 bytes, and then frees eight of every nine.
FRAGMENTED = """
import ftm, gc
from ftmtag import estimator, lines, lines_paper, session

measured, estimate, writer = session.Session(True), estimator.Estimator(), lines.LineWriter()
measured.rtt_count = measured.rssi_count = 64
measured.rtt_raw_ns = measured.rtt_est_ns = measured.dist_est_cm = 1000
for i in range(256):
    measured.rtt_ps[i // 4], measured.rssi_dbm[i // 4], measured.stamps_ps[i] = 10**6, -90, 2**47
estimate.update(measured)
fields = lines.session_fields(measured, estimate, (1, 2, 3))

def write(name):
    blocks = [None] * 3000
    gc.collect()
    try:
        for i in range(3000):
            blocks[i] = (i,)
    except MemoryError:
        for i in range(3000):
            if i % 9:
                blocks[i] = None
    gc.collect()
    writer.write("ftm", fields)
    writer.write("note", [("name", lines.word(name))])
    lines_paper.write(writer, "02:00:00:00:00:01", measured, estimate, True)
    try:
        bytes(200)
    except MemoryError:
        print("fragmented")

write(b"a b," * 8)
"""


def test_the_longest_lines_are_written_in_a_fragmented_heap(tag):
    with tag({"/main.py": b""}, HEAP_GROWS=0).prompt() as prompt:
        session, note, paper, heap = prompt.exec(FRAGMENTED).decode().splitlines()
    assert (session.count(str(2**47)), paper.count(str(2**47)), heap) == (256, 256, "fragmented")
    assert f" name={'a_b_' * 8} " in note


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({}, {"CODE_BYTES": 0}),
        ({}, {"CODE_BYTES": 1000}),
        ({NATIVE_KERNELS: bundle.firmware_files("rv32imc")[NATIVE_KERNELS]}, {}),
    ],
    ids=["no executable RAM", "too little", "another architecture"],
)
def test_without_its_machine_code_the_tag_gives_the_same_answers(files, options, air, tag, survey):
    air.access_points = [anchor(1, first=reports_of(survey[:10]))]
    board = tag(files, **options)
    rows = board.wait("ftm", 10)
    assert [row["own_est_m"] for row in rows] == [row["own_est_m"] for row in predict(rows)]
    assert "features as bytecode" in advice.introduction(board.said("hello")[0])


def test_the_model_has_the_first_claim_on_executable_ram(tag, models):
    room = len(bundle.firmware_files("x86")[NATIVE_KERNELS])
    ballast = "@micropython.viper\ndef f(x: ptr32):\n" + " x[1] = x[0] + 1\n" * 50
    [alone] = tag(CODE_BYTES=room).wait("hello")
    [both] = tag(spoiled(models["linear"], ballast), CODE_BYTES=room).wait("hello")
    assert (alone["features"], both["features"]) == ("native", "bytecode")
    assert both["model"] == models["linear"].name


def spoiled(model, more_source, arch="x86"):
    source = model.built("python").files()["model.py"].decode() + more_source
    return bundle.checked(cross_compile(source, "model.py", arch))


def flipped(files):
    return files | {FILE: files[FILE][:900] + bytes([files[FILE][900] ^ 1]) + files[FILE][901:]}


@pytest.mark.parametrize(
    ("files_of", "options", "said"),
    [
        (lambda m: {CHECKSUM_FILE: b"12345678"}, {}, "its_file_is_missing"),
        (lambda m: flipped(bundle.model_files(m, "x86")), {}, "its_file_is_damaged"),
        (lambda m: {FILE: bundle.model_files(m, "x86")[FILE]}, {}, "its_file_is_damaged"),
        (lambda m: bundle.model_files(m, "rv32imc"), {}, "incompatible_.mpy_arch"),
        (lambda m: bundle.model_files(m, "x86"), {"CODE_BYTES": 0}, "there_is_no_room_for_it"),
        (lambda m: spoiled(m, "META['feature_version'] = 99"), {}, "made_for_other_features"),
        (lambda m: spoiled(m, "predict_int = lambda x: 1234"), {}, "fails_its_check_vectors"),
    ],
)
def test_a_bad_model_is_announced_and_the_tag_ranges_without(
    files_of, options, said, air, tag, models
):
    air.access_points = [anchor(1)]
    board = tag(files_of(models["linear"]), **options)
    assert board.wait("ftm")[0]["own_est_m"] == TEN_M
    [hello] = board.said("hello")
    assert (hello["model"], hello["model_error"]) == ("builtin", said)


CRASH = "@micropython.viper\ndef crash():\n ptr32(8)[0] = 1\n"
LATER = """calls, sound = [0], predict_int
def predict_int(x):
    calls[0] += 1
    if calls[0] > 8: %s
    return sound(x)
"""


@pytest.mark.parametrize(
    ("code", "cause", "panics"),
    [
        (CRASH + "crash()", HARD_RESET, 3),
        (CRASH + LATER % "crash()", HARD_RESET, 3),
        (LATER % "1 / 0", HARD_RESET, 0),
        ("@micropython.viper\ndef spin():\n while True: pass\nspin()", WATCHDOG, 0),
    ],
    ids=["panic at import", "panic later", "exception", "endless loop"],
)
def test_after_three_crashes_it_starts_without_the_model(code, cause, panics, air, tag, models):
    air.access_points = [anchor(1)]
    board = tag(spoiled(models["linear"], code))
    board.wait("hello", model_error="it_is_left_out_after_repeated_crashes", features="bytecode")
    board.wait("ftm", len(board.said("ftm")) + 10)
    assert (board.starts, board.panics) == ([POWER_ON] + [cause] * 3, panics)
    assert board.said("ftm")[-1]["own_est_m"] == TEN_M
    board.panics = 0


@pytest.mark.parametrize("grows", [0, 1])
def test_a_heap_that_fills_later_costs_the_site_and_then_the_model(grows, air, tag, models):
    air.access_points = [anchor(i) for i in range(4)]
    leaking = spoiled(models["linear"], LATER % "calls.append(bytes(500))")
    board = tag(leaking | for_tag(Geometry(ring(4))).files, HEAP_GROWS=grows, SPEED=10**4)
    names = ("restart", "site_error", "model_error")
    said = [[hello.get(name) for name in names] for hello in board.wait("hello", 3)]
    no_room = "there_is_no_room_for_it"
    assert said == [[None] * 3, ["memory", no_room, None], ["memory", no_room, no_room]]
    assert board.wait("ftm", len(board.said("ftm")) + 300)[-1]["own_est_m"] == TEN_M
    assert len(board.starts) == 3


@pytest.mark.slow
def test_rare_crashes_and_the_users_own_resets_do_not_cost_the_model(air, tag, models):
    air.access_points = [anchor(1)]
    board = tag(spoiled(models["linear"], LATER.replace("> 8", "> 110") % "1 / 0"), SPEED=10**4)
    assert {hello["model"] for hello in board.wait("hello", 5)} == {models["linear"].name}
    for _ in range(4):
        with board.prompt():
            pass
        [hello] = board.wait("hello")
        assert ("restart" in hello, hello["model"]) == (False, models["linear"].name)


def test_battery_mode_sleeps_between_sweeps_and_remembers_its_anchors(air, tag):
    air.access_points = [anchor(1), anchor(2)]
    board = tag(battery=True, period_s=600, SPEED=10**4)
    rows = board.wait("ftm", 10)
    assert board.starts[:5] == [POWER_ON] + [DEEP_SLEEP] * 4
    assert len(board.asked("scan")) == 1
    assert [row["scan"] for row in rows] == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    steps_s = [later["time_s"] - row["time_s"] for row, later in pairwise(rows[2::2])]
    assert steps_s == pytest.approx([600] * 3, abs=1)
    sleep_ms, wifi_mode = map(int, board.asked("deep_sleep")[1].words)
    assert (sleep_ms, wifi_mode) == (pytest.approx(599_000, abs=1000), 0)
    assert (len(board.said("hello", boot="1")), str(board.skips)) == (1, "")
    assert {note["text"] for note in board.said("note")} == {"anchor_found"}


def test_a_battery_tag_says_when_its_period_leaves_no_time_to_sleep(air, tag):
    air.access_points = [anchor(i) for i in range(4)]
    board = tag(battery=True, period_s=5, frames=64, SPEED=1000)
    assert board.wait("note", text="no_time_to_sleep")
    assert board.starts == [POWER_ON]


def test_with_no_anchor_a_battery_tag_sleeps_too(tag):
    board = tag(battery=True, period_s=60, SPEED=10**4)
    board.wait("note", 3, text="no_responders")
    assert board.starts[:3] == [POWER_ON, DEEP_SLEEP, DEEP_SLEEP]


def test_the_sequence_and_the_sweeps_wrap(air, tag):
    air.access_points = [anchor(1)]
    board = tag(battery=True, period_s=60, SPEED=300)
    board.until(lambda: board.asleep)
    last = SEQ_MODULUS - 1
    with board.paused():
        state = re.sub(rb", 3, 1, ", b", %d, %d, " % (last - 1, last), board.rtc_memory, count=1)
        assert state != board.rtc_memory
        board.rtc_memory = state
    board.wait("ftm", 4)
    raw = re.findall(r"ftm seq=(\d+) \S+ scan=(\d+)", "".join(board.lines))
    assert raw[1:4] == [(str(last), str(last)), ("1", "0"), ("3", "1")]
    assert not str(board.skips)


def mpremote(board, *arguments):
    command = [sys.executable, "-m", "mpremote", "connect", board.port, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("role", ["initiator", "responder"])
def test_mpremote_gets_in_and_an_idle_repl_outlasts_the_watchdog(role, air, tag):
    air.access_points = [anchor(1, usually=at(10, after_ms=FOR_EVER_MS))]
    board = tag(role=role, SPEED=10**6)
    board.wait("hello")
    assert "main.py" in mpremote(board, "ls")
    mpremote(board, "exec", "import time; time.sleep(86400)")
    assert board.starts == [POWER_ON]
    board.type(b"\r\x02\x04")  # Ctrl-D starts the firmware, and with it the watchdog
    board.wait("hello", 2)
    air.scan_faults.append((0, FOR_EVER_MS))
    if role == "initiator":
        board.until(lambda: board.starts == [POWER_ON, WATCHDOG])


def test_the_watchdogs_stand_in_cannot_be_stopped(new_board):
    board = new_board(SPEED=10)
    board.until(lambda: board.text)
    mpremote(board, "exec", "import machine; machine.WDT(timeout=30000)", "soft-reset")
    assert board.starts == [POWER_ON]
    board.until(lambda: board.starts == [POWER_ON, WATCHDOG])


def test_after_a_reset_a_battery_tag_stays_awake_for_mpremote(air, tag):
    air.access_points = [anchor(1)]
    board = tag(battery=True, period_s=3600, SPEED=100)
    board.until(lambda: board.asleep)
    assert board.asked("deep_sleep")[0].time_ms >= 20_000
    board.settings["SPEED"] = 1
    board.reset()
    board.wait("hello", 2)
    assert "main.py" in mpremote(board, "ls")


def test_ctrl_c_gets_into_a_board_that_keeps_crashing(tag):
    board = tag(
        {"tag.mpy": cross_compile("class Tag: pass", "tag.py", None)}, frozen=False, SPEED=5
    )
    board.until(lambda: len(board.starts) > 1)
    with board.prompt() as prompt:
        assert prompt.eval("1 + 1") == 2


def test_a_tag_ranges_a_responder_that_is_never_open(air, tag):
    responder = tag(role="responder", name="kitchen", channel=6, bandwidth_mhz=40, offset_cm=200)
    [hello] = responder.wait("hello")
    wanted = {"name": "ftm_kitchen", "channel": 6, "bandwidth_mhz": 40, "auth": "wpa2"}
    assert wanted.items() <= hello.items()
    row = tag().wait("ftm")[0]
    assert (row["anchor"], row["channel"], row["bandwidth_mhz"]) == (hello["mac"], 6, 40)
    assert row["own_est_m"] == pytest.approx(9, abs=0.01)

    responder.reset()
    responder.wait("hello", 2)
    on_air = [r.words for r in responder.asked("wifi") if int(r.words[0]) & AP]
    assert {(int(words[3]), words[4]) for words in on_air} == {(WPA2, "1")}
    keys = {words[2][1:] for words in on_air}
    assert [len(key) for key in keys] == [48, 48]
    assert not any(
        key in "".join(responder.lines) or key.encode() in responder.files for key in keys
    )
    assert [r.words[0] for r in responder.asked("random")] == [str(STA)] * 2


def test_a_responder_is_named_as_the_papers_are(tag):
    board = tag(role="responder")
    assert board.wait("hello")[0]["name"] == "ftm_" + board.ap_mac.replace(":", "").upper()


@pytest.mark.parametrize(("dropped", "said"), [(1, "WPA2"), (2, "responder_flag")])
def test_a_responder_that_reads_back_wrong_leaves_the_air_and_starts_again(dropped, said, air, tag):
    air.read_back_faults = deque([dropped, 0, 0, dropped])
    board = tag(role="responder")
    first, second, third = board.wait("hello", 3)
    assert (said in first["responder_error"], "auth" in first) == (True, False)
    assert second["auth"] == third["auth"] == "wpa2"
    states = [request.words for request in board.asked("wifi")]
    for state, following in pairwise(states):
        assert (
            state[0] != str(AP) or (int(state[3]), state[4]) == (WPA2, "1") or following[0] == "0"
        )


def test_the_firmware_opens_no_network_service():
    for name, content in bundle.firmware_files("x86").items():
        assert not re.search(rb"webrepl|socket|dupterm", content), name

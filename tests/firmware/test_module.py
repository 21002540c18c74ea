"""The C module, and the Python API on top of it, as a user's own program calls them."""

import re
import shutil

import pytest

from ftmkit.device import bundle
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.on_tag import for_tag
from ftmkit.ranging.predict import predict
from ftmtag import FTM_API
from support import ROOT, UINT32_MAX, lacking, row_of
from support.air import FOR_EVER_MS, NO_RESPONSE, USER_TERM, Report, anchor, at
from support.hardware import make_board

NEVER = at(10, after_ms=FOR_EVER_MS)
PRELUDE = (
    "import ftm, time, asyncio\nranger = ftm.Ranger()\nfirst, second = sorted(ranger.scan())\n"
)


@pytest.fixture
def run(air, tag):
    """Run a program on a board with anchors at 10 and 20 m, and return the words that it prints."""
    air.access_points = [anchor(1), anchor(2, 20), anchor(3, responder=False)]

    def run(program, prelude=PRELUDE, files=None, **options):
        with tag({"/main.py": b""} | (files or {}), **options).prompt() as prompt:
            return prompt.exec(prelude + program).decode().split()

    return run


@pytest.mark.parametrize(
    ("compiler", "flags", "machine"),
    [
        (ROOT / "tests/board/xtensa/xtwin-gcc", "", 94),
        ("riscv64-unknown-elf-gcc", "-march=rv32imc -mabi=ilp32 --specs=picolibc.specs", 243),
    ],
    ids=["xtensa", "risc-v"],
)
def test_it_compiles_without_a_warning_for(compiler, flags, machine, program, source, tmp_path):
    if not shutil.which("xtensa-lx106-elf-gcc") or not shutil.which("riscv64-unknown-elf-gcc"):
        lacking("The cross compilers are missing: make test-tools")
    make_board(source, "cross", f"CROSS_CC={compiler} {flags}", f"OUT={tmp_path}/modftm.o")
    made = (tmp_path / "modftm.o").read_bytes()
    assert (made[4], made[18]) == (1, machine)  # 32 bits, and ELF's number for the architecture
    assert FTM_API.encode() + b"\0" in made


def test_the_examples_of_the_manual_run(run, models):
    page = (ROOT / "docs/micropython.md").read_text()
    blocking, tasks, locating, tracking, responder = re.findall(r"(?s)```python\n(.*?)```", page)
    [expected] = predict([row_of(at(10).rtt_ps)], models["linear"])
    printed = run(blocking, "", bundle.model_files(models["linear"], "x86"))
    assert pytest.approx(expected["own_est_m"]) in [float(w) for w in printed if w[0].isdigit()]
    assert run(tasks, "").count("ok") == 2
    assert run(locating, "", for_tag(Geometry({"1": (0, 0)})).files)[-1] == "ambiguous"
    assert run(tracking, "", for_tag(Geometry({"1": (0, 0)})).files)[:2] == ["0", "0"]
    assert "ftm_kitchen" in "".join(run(responder, ""))


def test_a_reading_has_the_valid_frames_and_their_time_stamps(run, air):
    air.access_points[0].usually = report = Report(
        [UINT32_MAX] + [66_713] * 80, list(range(-81, 0))
    )
    program = """frames = ftm.Ranger(64, 200, True).measure(first).frames
print(len(frames), frames[-1].rtt_ps, frames[-1].rssi_dbm, *frames[-1].stamps_ps)"""
    assert [*map(int, run(program))] == [63, 66_713, -18, *report.stamps_ps[63]]


def test_a_reading_has_the_filtered_range_of_its_responder(run, air):
    air.access_points[0].first.extend([at(10), at(16)] * 2)
    program = """
for ranger in (ranger, ftm.Ranger(window_s=0)):
    ranger.measure(first), ranger.measure(second)
    reading = ranger.measure(first)
    print(reading.own_filtered_m, reading.own_filtered_high_m > reading.own_filtered_m)"""
    printed = run(program)
    assert [*map(float, printed[::2])] == pytest.approx([10, 16], abs=0.1)
    assert printed[1::2] == ["True"] * 2


def test_a_failure_has_no_values(run, air):
    air.access_points[0].first.extend([at(10), Report([66_713] * 9, status=NO_RESPONSE)])
    printed = run("ranger.measure(first)\nprint(*ranger.measure(first))")
    assert printed == ["no_response", "None", "None", "None", "None", "[]"] + ["None"] * 6


def test_frames_that_are_all_out_of_range_are_a_failure_as_in_the_lines(run, air):
    air.access_points[0].usually = Report([2**24] * 31)
    printed = run("print(*ranger.measure(first))")
    assert printed == ["no_valid_msmt", "None", "few_frames", "None", "None", "[]"] + ["None"] * 6


@pytest.mark.parametrize(
    ("late", "then"),
    [
        ([at(99, after_ms=0)], "first"),
        ([at(99, after_ms=900)], "first"),
        ([Report(status=USER_TERM, after_ms=0), at(99, after_ms=900)], "first"),
        ([Report(status=USER_TERM, after_ms=1500)], "first"),
        ([at(99, after_ms=1500)], "second"),
        ([], "first"),
    ],
)
def test_a_late_report_of_a_cancelled_session_is_freed_and_ignored(late, then, run, air):
    air.access_points[0].first.append(NEVER)
    air.after_cancel = late
    program = f"""print(ranger.measure(first).status, round(ranger.measure({then}).own_est_m))
ranger.measure(first)"""
    assert run(program) == ["timeout", "10" if then == "first" else "20"]


def test_a_cancel_that_races_the_event_thread_never_gives_the_wrong_result(run, air):
    air.access_points[0].first.extend([at(99, after_ms=0), at(10, after_ms=0)] * 1500)
    program = """import _ftm
wrong = 0
for i in range(1500):
    assert _ftm.start(b'\\2\\0\\0\\0\\0\\1', 1, 32, 2)
    for _ in range(i % 50 * 8): pass
    _ftm.cancel()
    wrong += round(ranger.measure(first).own_est_m) != 10
    print(end=' ')
print(wrong)"""
    assert run(program, SPEED=10**6) == ["0"]


@pytest.mark.parametrize("after_ms", [300, FOR_EVER_MS])
def test_it_survives_a_soft_reset_in_the_middle_of_a_session(after_ms, air, tag):
    air.access_points = [anchor(1, first=[at(99, after_ms=after_ms)]), anchor(2)]
    with tag({"/main.py": b""}).prompt() as prompt:
        prompt.exec(PRELUDE + "import _ftm\n_ftm.start(b'\\2\\0\\0\\0\\0\\1', 1, 32, 2)")
        prompt.exit_raw_repl()
        prompt.enter_raw_repl(soft_reset=True)
        prompt.exec(PRELUDE)
        assert prompt.eval("[round(ranger.measure(first).own_est_m) for _ in 'ab']") == [10, 10]


def test_tasks_take_turns_others_run_meanwhile_and_cancelling_ends_the_session(run, air):
    air.access_points[0].first.append(NEVER)
    program = """
ticks = [0]
async def tick():
    while True:
        await asyncio.sleep_ms(100)
        ticks[0] += 1
async def main():
    asyncio.create_task(tick())
    try:
        await asyncio.wait_for(ranger.measure_async(first), 1)
    except asyncio.TimeoutError:
        print('cancelled')
    for r in await asyncio.gather(*map(ranger.measure_async, (first, second, first))):
        print(round(r.own_est_m))
asyncio.run(main())
print(ticks[0] > 20)"""
    assert run(program) == ["cancelled", "10", "20", "10", "True"]


def test_a_blocking_call_takes_the_radio_from_a_task_and_not_its_result(run):
    program = """
async def main():
    task = asyncio.create_task(ranger.measure_async(first))
    await asyncio.sleep_ms(200)
    print(round(ranger.measure(second).own_est_m), (await task).status)
asyncio.run(main())"""
    assert run(program) == ["20", "user_term"]


def test_a_scan_that_ends_in_an_exception_frees_the_drivers_list(run):
    program = """import _ftm
try:
    _ftm.scan(0, lambda *record: 1 / 0)
except ZeroDivisionError:
    print('refused')
print(len(ranger.scan()), len(ranger.scan(channel=6)))"""
    assert run(program) == ["refused", "2", "0"]


def test_bad_arguments_are_refused(run):
    calls = [
        "ftm.Ranger(frames=0)",
        "ftm.Ranger(preset='quick')",
        "ftm.Ranger(burst_period_ms=100)",
        "ftm.Ranger(burst_period_ms=0)",
        "ftm.respond(channel=14)",
        "ftm.respond('a b')",
        "_ftm.start(b'12345', 1, 32, 2)",
        "_ftm.start(b'123456', 1, 32, 0)",
        "_ftm.start(b'123456', 1, 32, 1)",
        "_ftm.set_bandwidth(2, 20)",
        "_ftm.result(bytearray(255), bytearray(64), None)",
        "_ftm.result(bytearray(256), bytearray(63), None)",
        "_ftm.result(bytearray(256), bytearray(64), bytearray(2047))",
        "_ftm.configure_responder('a' * 33, 'b' * 8, 1, 20)",
        "_ftm.configure_responder('a', 'b' * 7, 1, 20)",
        "_ftm.configure_responder('a', 'b' * 64, 1, 20)",
        "_ftm.set_offset(32768)",
    ]
    program = "".join(
        f"try:\n {call}\nexcept ValueError:\n print({i})\n" for i, call in enumerate(calls)
    )
    assert run("import _ftm\n" + program) == [*map(str, range(len(calls)))]


def test_on_stock_firmware_the_api_says_what_is_missing(run):
    program = "import ftm\ntry:\n ftm.Ranger()\nexcept OSError as e:\n print(e)"
    assert "has no FTM" in " ".join(run(program, "", IMAGE="stock"))

"""The own_est that `compile` writes in C and in Python answers as the firmware does."""

import json
import random
import shutil
import struct
import subprocess
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest

from ftmkit import simulation
from ftmkit.data.identity import mac_of
from ftmkit.errors import UserError
from ftmkit.export.folder import export
from ftmkit.ranging.builtin import builtin_model
from ftmkit.ranging.model import Calibration, load_model
from ftmkit.ranging.predict import FLAG_MEANINGS, estimator_of
from ftmkit.ranging.sessions import session_of
from ftmkit.readers import read
from ftmtag import kernels
from ftmtag.range_filter import TIME_MASK, RangeFilter, new_history
from ftmtag.standalone import OwnEst
from support import ROOT, UINT32_MAX, lacking, row_of, run_micropython
from support.strategies import CORNER_ROWS

HERE = Path(__file__).parent
STORED = sorted(path.stem for path in (ROOT / "tests/stored").glob("model-v*.json"))
STRICT = "-Wall", "-Wextra", "-Werror"
TRAPS = "-fsanitize=undefined,bounds-strict", "-fsanitize-undefined-trap-on-error"
KNOWN, CALIBRATED, OTHER, STRANGER = (f"7c:df:a1:00:00:0{i}" for i in (1, 2, 3, 4))
TEXT = 'a"\\\n*/ ${name} ??/\n#error é'
STEEP = Calibration(
    offset_mm=-1500,
    slope=-200,
    reach_mm=30_000,
    builtin_offset_mm=-2500,
    builtin_slope=-400,
    interval=(900, 300, 800, 200),
)
WIDEST = Calibration(
    offset_mm=2**22,
    slope=1024,
    reach_mm=2**22,
    builtin_offset_mm=2**22,
    builtin_slope=1024,
    interval=(2**22, 2048, 2**22, 2048),
)
VARIANTS = {
    "rssi": lambda model: model.changed(rssi_only=True, correction_mm=(0, 9000), transfer=0),
    "direct": lambda model: model.changed(direct=True, transfer=11, calibration={"": STEEP}),
    "widest": lambda model: model.changed(correction_mm=(2**24, 2**24), calibration={"": WIDEST}),
    "elsewhere": lambda model: model.changed(
        calibration={"": STEEP, TEXT: WIDEST},
        calibrated_elsewhere=True,
        transfer=0,
        anchors=[KNOWN, TEXT],
    ),
    "builtin": lambda _: builtin_model(True).changed(calibration={CALIBRATED: STEEP}),
}
IN_PYTHON = """
import json, model
from own_est import OwnEst

estimator = OwnEst(model)
for line in open("events"):
    event = json.loads(line)
    if isinstance(event, list):
        estimator.scanned(event)
    else:
        print(json.dumps(list(estimator.update(**event))))
print(json.dumps(estimator._estimator.features.native))
"""


def model_named(name):
    model = load_model(ROOT / f"tests/stored/{name if name in STORED else 'model-v4'}.json")
    return VARIANTS.get(name, lambda model: model)(model)


def timed(rows, macs, start_ms, step_ms=400):
    return [(row, macs[i % len(macs)], start_ms + i * step_ms) for i, row in enumerate(rows)]


@pytest.fixture(scope="module")
def events():
    """Sessions, each a row, a MAC and a time, and scans, each a list of MACs."""
    rng = random.Random(0)
    walk = simulation.campaign([2 + 0.8 * i for i in range(40)], 1, seed=1)
    still = [*simulation.simulate({"a": 9, "b": 20}, 20, seed=2, frames=16, indoors=True)]
    far = simulation.campaign([70, 150, 400], 2, seed=3)
    scattered = [
        row_of(
            [
                rng.choice([0, UINT32_MAX, *[rng.randrange(4 << rng.randrange(24))] * 8])
                for _ in each
            ],
            [rng.randrange(-128, 128) for _ in each],
            dist_est_m=rng.randrange(2600),
        )
        for each in map(range, range(0, 70, 2))
    ]
    bare = [{}, {"status": "fail"}, {"rssi_dbm": -55}, {"dist_est_m": 0, "rssi_dbm": -80}]
    bare += [{"dist_est_m": 4.35}, {"dist_est_m": 27, "rssi_dbm": -25}]
    bare += [
        {"dist_est_m": 12, "rssi_dbm": -60.5},
        row_of([0] * 16, -40),
        row_of([900_000] * 9, -20),
    ]
    mixed = bare + still[:6] + far
    crowd = [f"02:00:00:00:01:{i:02x}" for i in range(40)]
    return [
        *timed([{"status": "fail"}], [KNOWN], 0),
        *timed(mixed, [STRANGER, mac_of(TEXT).replace("02", "06", 1)], 0),  # at a new site
        *timed(still, [KNOWN, CALIBRATED], TIME_MASK - 8000),
        *timed(walk, [OTHER], 2**32 - 9000),
        *timed(walk[::2], [KNOWN], 50_000, 2000),
        *timed(mixed + CORNER_ROWS + scattered, [CALIBRATED, OTHER, mac_of(TEXT)], 100_000),
        *([KNOWN, OTHER], [OTHER, STRANGER], [], *timed(still[:2], [OTHER], 0)),  # still there
        *([*crowd[:32], KNOWN], *timed(mixed, [STRANGER], 0)),  # gone
        *timed(still + still, crowd[:32], 0, 10),
        *timed(still + still, crowd, 800, 10),
    ]


def session_in(row):
    """As the driver hands it over, with 64 frames at most."""
    frames = ("frame_rtt_ps", "frame_rssi_dbm")
    return session_of(row | {name: row[name][:64] for name in frames if name in row})


def in_firmware(model, events, window_s=6):
    """As `ftm.Ranger` uses the estimator and the filter."""
    tag, range_filter = estimator_of(model), RangeFilter(kernels, window_s)
    histories, results = defaultdict(new_history), []
    for event in events:
        if isinstance(event, list):
            tag.check_site(event[:32], event[:32])
            continue
        session, (_, mac, time_ms) = session_in(event[0]), event
        if not (session.status or tag.at_site):
            tag.check_site([mac], [mac])
        tag.update(session, mac)
        lengths_mm = [None] * 6
        if tag.own_est_mm is not None:
            if mac not in histories and len(histories) == 32:
                histories.clear()
            history = histories[mac] if tag.is_time_of_flight else None
            range_filter.update(history, time_ms & TIME_MASK, tag)
            lengths_mm = [tag.own_est_mm, tag.low_mm, tag.high_mm, *range_filter.result_mm[:3]]
        results.append([*lengths_mm, tag.flag])
    return results


def arguments_of(event):
    if isinstance(event, list):
        return event
    session, (row, mac, time_ms) = session_in(event[0]), event
    found = {name: getattr(session, name) for name in ("status", "rtt_raw_ns", "dist_est_cm")}
    found |= {"mac": mac, "time_ms": time_ms, "rtt_ps": [*row.get("frame_rtt_ps", ())]}
    return found | {"rssi_dbm": [*row.get("frame_rssi_dbm", ())] or row.get("rssi_dbm", [])}


def words_of(events, window_s=6):
    """What replay.c reads."""
    words = [1000 * window_s]
    for each in map(arguments_of, events):
        if isinstance(each, list):
            words += [2, len(each), *bytes.fromhex("".join(each).replace(":", ""))]
            continue
        rssi, rtts = each["rssi_dbm"], each["rtt_ps"]
        words += [1, *bytes.fromhex(each["mac"].replace(":", "")), each["time_ms"], each["status"]]
        words += [UINT32_MAX if each[n] is None else each[n] for n in ("rtt_raw_ns", "dist_est_cm")]
        if isinstance(rssi, list):
            words += [0, 0, len(rtts), *(n for pair in zip(rtts, rssi, strict=True) for n in pair)]
        else:
            words += [1, round(100 * rssi), 0]
    return struct.pack(f"<{len(words)}I", *(word & UINT32_MAX for word in words))


def results_in(output):
    results = []
    for valid, *lengths_mm, flag in struct.iter_unpack("<7i12s", output):
        assert valid or lengths_mm == [-1] * 6
        results.append([*(lengths_mm if valid else [None] * 6), flag.strip(b"\0").decode() or None])
    return results


def in_mm(estimates):
    return [[m and round(1000 * m) for m in lengths_m] + [flag] for *lengths_m, flag in estimates]


def call(folder, *command):
    if not shutil.which(command[0]):
        lacking(f"{command[0]} is not installed")
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.fixture(autouse=True)
def no_native_module(monkeypatch):
    monkeypatch.delenv("MPY_DIR", raising=False)


@pytest.fixture
def two_files(tmp_path):
    """Leave a model's own_est.c and own_est.h, and nothing else, in tmp_path."""

    def write(model):
        for path in export(model, model.built("c"), tmp_path / "all").own_est:
            shutil.copy(path, tmp_path)

    return write


@pytest.fixture
def in_c(two_files, tmp_path):
    def run(model, events, *windows_s, level="-O0"):
        two_files(model)
        sources = "own_est.c", HERE / "replay.c"
        call(tmp_path, "gcc", "-std=c99", "-pedantic", *STRICT, *TRAPS, level, "-I.", *sources)
        for window_s in windows_s or [6]:
            (tmp_path / "words").write_bytes(words_of(events, window_s))
            with (tmp_path / "words").open() as words:
                output = subprocess.check_output(tmp_path / "a.out", stdin=words)
            assert results_in(output) == in_firmware(model, events, window_s)

    return run


def test_c_answers_as_the_firmware(in_c, events):
    in_c(model := model_named("model-v4"), events, 6, 0, 3600)
    assert {result[-1] for result in in_firmware(model, events)} == {None, *FLAG_MEANINGS}


@pytest.mark.slow
@pytest.mark.parametrize("name", [*STORED[:-1], *VARIANTS])
def test_c_answers_so_with_every_kind_of_model(name, in_c, events):
    in_c(model_named(name), events)


@pytest.mark.slow
def test_optimised_c_answers_so_on_real_logs(in_c, dataset, events, models):
    bike = timed(read([dataset("esp32s3-bike")]), [KNOWN], 0, 700)
    in_c(models["linear"], bike + events, level="-O2")


@pytest.mark.targets
def test_c_answers_so_on_the_chips(chip, two_files, events, tmp_path):
    two_files(model := model_named("model-v4"))
    options = "-Os", *STRICT, "-DEMULATED", "-I.", "own_est.c", HERE / "replay.c"
    output = chip.run_c(tmp_path, *options, stdin=words_of(events))
    assert results_in(output) == in_firmware(model, events)


def test_the_examples_compile_with_stub_headers(two_files, tmp_path):
    two_files(model_named("model-v4"))
    (tmp_path / "freertos").mkdir()
    for name in ("WiFi", "esp_timer", "nvs_flash", "freertos/FreeRTOS", "freertos/queue"):
        (tmp_path / f"{name}.h").write_text('#include "sdk.h"\n')
    options = *STRICT, "-fsyntax-only", "-I.", f"-I{HERE}", f"-I{ROOT}/tests/board/idf"
    call(tmp_path, "gcc", *options, ROOT / "examples/esp-idf/main/main.c")
    call(tmp_path, "g++", *options, "-xc++", ROOT / "examples/arduino/ranging/ranging.ino")


@pytest.mark.slow
def test_a_sketch_links_it_from_cpp_beside_model_c(tmp_path):
    export(model := model_named("model-v1-tree"), model.built("c"), tmp_path)
    source = (
        '#include "model.h"\n#include "own_est.h"\nint main() { return *own_est_flag_name({}); }'
    )
    (tmp_path / "main.cpp").write_text(source)
    call(tmp_path, "gcc", *STRICT, "main.cpp", "model.c", "own_est.c")


@pytest.mark.parametrize("name", ["model-v3", "model-v4", "rssi"])
def test_python_answers_as_the_firmware(name, events):
    estimator, found = OwnEst((model := model_named(name)).built().module()), []
    for each in map(arguments_of, events):
        if isinstance(each, list):
            estimator.scanned(each)
        else:
            found.append(estimator.update(**each))
    assert in_mm(found) == in_firmware(model, events)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["viper", "python", "m2cgen"])
def test_the_package_runs_in_micropython(target, micropython, events, tmp_path):
    model = model_named("model-v4")
    if target == "viper" and not micropython.arch:
        pytest.skip("this MicroPython runs no machine code")
    export(model, model.built(target, micropython.arch or "xtensawin"), tmp_path)
    (tmp_path / "events").write_text("".join(f"{json.dumps(arguments_of(e))}\n" for e in events))
    printed = run_micropython(micropython, tmp_path, IN_PYTHON)
    *found, native = map(json.loads, printed.splitlines())
    assert native == (target == "viper")
    for result, expected in zip(in_mm(found), in_firmware(model, events), strict=True):
        assert result == pytest.approx(expected, abs=3 * (target == "m2cgen"))


def test_python_takes_a_mac_in_any_spelling_and_refuses_nonsense():
    module = model_named("model-v4").built().module()
    spellings = CALIBRATED, "7C-DF-A1-00-00-02", bytes.fromhex("7cdfa1000002")
    [estimate] = {OwnEst(module).update(mac, 0, 100, 1500, rssi_dbm=-60) for mac in spellings}
    assert estimate.own_flag is None
    for wrong in ({"mac": ""}, {"mac": KNOWN, "rtt_ps": [1, 2], "rssi_dbm": [-50]}):
        with pytest.raises(ValueError, match=r"6 bytes|an item for each"):
            OwnEst(module).update(time_ms=0, **wrong)


def files_in(folder):
    return {p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()}


def test_another_target_replaces_only_generated_files(tmp_path):
    built = (model := model_named("model-v4")).built("python")
    export(model, replace(built, target="viper"), tmp_path)
    (tmp_path / "own_est/mine.py").write_text("mine")
    written = export(model, replace(built, target="c"), tmp_path)
    assert {name for name in files_in(tmp_path) if "own_est" in name} == {
        "own_est.c",
        "own_est.h",
        "own_est/mine.py",
    }
    assert all("bare correction" in t for t in (written.advice, (tmp_path / "model.h").read_text()))
    (tmp_path / "own_est.h").write_text("mine")
    export(model, built, tmp_path)
    assert {"own_est.c", "own_est.h"} & files_in(tmp_path) == {"own_est.h"}


@pytest.mark.parametrize("name", ["own_est.c", "own_est", "own_est.py", "own_est/session.py"])
def test_a_users_file_stops_it_before_anything_is_written(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    model = model_named("model-v4")
    with pytest.raises(UserError, match="is in the way"):
        export(model, model.built("c" if name.endswith(".c") else "python"), tmp_path)
    assert (files_in(tmp_path), (tmp_path / name).read_text()) == ({name}, "mine")

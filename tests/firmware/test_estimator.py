import numpy as np
import pytest

from ftmkit import simulation
from ftmkit.data.table import succeeded
from ftmkit.device import feed
from ftmkit.device.bundle import write_bundle
from ftmkit.ranging.model import load_model
from ftmkit.ranging.predict import estimates
from ftmkit.ranging.sessions import session_of
from ftmtag.estimator import Estimator
from ftmtag.model_adapter import Model
from support import ROOT, UINT32_MAX, row_of, run_micropython
from support.strategies import CORNER_ROWS

MODELS = ["builtin", "linear", "tree", "mlp", "paper", "calibrated", "rssi"]


def answer(row, model=None):
    [result] = estimates([row | {"anchor": "02:00:00:00:00:01"}], model)
    return result.get("own_est_m"), result.get("own_flag")


@pytest.mark.parametrize("true_m", [0.5, 10, 100, 2000])
def test_clean_frames_give_the_time_of_flight(true_m):
    rtt_ps = round(2e12 * true_m / 299_792_458)
    assert answer(row_of([rtt_ps] * 64)) == (pytest.approx(true_m, abs=0.002), None)


def test_a_stray_early_frame_is_ignored():
    frames = [133_000 + 1562 * (i % 4) for i in range(60)]
    assert answer(row_of([0, 0, *frames]))[0] == pytest.approx(19.9, abs=0.1)


@pytest.mark.parametrize("true_m", [2, 4, 8, 20])
@pytest.mark.parametrize("tick_ps", [300, 1562, 6000])
def test_one_bad_frame_moves_no_estimate(true_m, tick_ps):
    frames = [round(true_m * 6671) + tick_ps * (i % 12) for i in range(63)]
    clean_m, _ = answer(row_of(frames))
    for bad_ps in (0, frames[0] // 10):
        assert answer(row_of([bad_ps, *frames])) == (pytest.approx(clean_m, abs=0.1), None)


def test_a_few_scattered_frames_do_not_lead_to_zero():
    assert answer(row_of([20_000, 45_000, 80_000, 90_000, 99_000])) == (1.499, None)


def test_the_estimate_does_not_drift_with_the_frame_count():
    rows = [*filter(succeeded, simulation.campaign([5, 10, 20, 30] * 25, sessions=4))]
    full = [row["frame_rtt_ps"] for row in rows]
    drift_m = np.mean([answer(row_of(f[:16]))[0] - answer(row_of(f))[0] for f in full])
    plain_drift_m = np.mean([min(f[:16]) - min(f) for f in full]) / 6671
    assert abs(drift_m) < plain_drift_m / 2


@pytest.mark.parametrize(
    ("row", "flag"),
    [
        (row_of([0] * 22 + [1563] * 8), "too_close"),
        (row_of([0] * 10 + [3125] * 20), "too_close"),
        (row_of([0] * 3 + [1563] * 27), "too_close"),
        ({"dist_est_m": 0.0, "rssi_dbm": -40}, "too_close"),
        ({"dist_est_m": 0.0, "rtt_raw_ns": 0.52}, "too_close"),
        ({"dist_est_m": -0.4}, "too_close"),
        (row_of([0] * 30, rssi_dbm=-85), "no_rtt"),
        ({"rssi_dbm": -40}, "no_rtt"),
        (row_of([480_000]), "few_frames"),
        (row_of([UINT32_MAX] * 64, dist_est_m=72), "few_frames"),
        ({"status": "no_response", "dist_est_m": 3}, None),
    ],
)
@pytest.mark.parametrize("name", ["builtin", "linear", "paper"])
def test_no_distance_is_made_up(row, flag, name, models):
    assert answer(row, models[name]) == (None, flag)


def test_a_strong_signal_gives_up_to_20_m():
    near, far = (answer(row_of([rtt_ps] * 64, -29)) for rtt_ps in (133_426, 133_427))
    assert (near, far) == ((20, None), (None, "too_close"))
    assert answer(row_of([133_427] * 64, -30)) == (20.001, None)
    near, far = (answer({"dist_est_m": dist_m, "rssi_dbm": -29}) for dist_m in (20, 20.01))
    assert (near, far) == ((20, None), (None, "too_close"))


@pytest.mark.parametrize("frames", [16, 32])
def test_real_boards_on_a_desk_are_too_close(c3_at_1_m, frames):
    rows = [row_of(rtt_ps[:frames], rssi_dbm[:frames]) for rtt_ps, rssi_dbm in c3_at_1_m]
    assert [answer(row) for row in rows] == [(None, "too_close")] * 8


def test_without_frames_the_chip_is_trusted_and_a_model_says_that_it_fell_back(models):
    assert answer({"dist_est_m": 4.35}) == (4.35, None)
    assert answer({"dist_est_m": 4.35, "rssi_dbm": -50}, models["linear"]) == (4.35, "fallback")


@pytest.mark.parametrize("name", MODELS[1:-2])
def test_far_from_its_data_a_model_follows_time_of_flight(name, models):
    row = row_of([2 * 10**6] * 64, -90)
    assert answer(row, models[name]) == (answer(row)[0], "unfamiliar")


LOCKED = """
import micropython
from ftmtag import estimator, model_loading, session, virtual

tag, held = estimator.Estimator(model_loading.load()), session.Session()
radio = virtual.VirtualRadio("feed")
while True:
    radio.measure(None, held)
    micropython.heap_lock()
    tag.update(held, "02:00:00:00:00:01")
    micropython.heap_unlock()
    print(tag.own_est_mm)
"""


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("name", MODELS)
def test_an_estimate_allocates_nothing(name, native, models, survey, micropython, tmp_path):
    # As bytecode on a 32-bit interpreter, merely reading an invalid frame makes a long integer.
    corners = [r for r in CORNER_ROWS if native or max(r["frame_rtt_ps"], default=0) < 2**30]
    rows = survey[:40] + corners
    write_bundle(tmp_path, models[name], micropython.arch if native else None)
    (tmp_path / "feed").write_bytes(b"".join(map(feed.session_message, rows)))
    expected = [answer(row, models[name])[0] for row in rows]
    printed = run_micropython(micropython, tmp_path, LOCKED).split()
    assert [None if word == "None" else int(word) / 1000 for word in printed] == expected


def test_a_model_on_rssi_does_not_make_a_bad_session_good(models):
    rows = [row_of([481_250]), row_of([0] * 30), {"rssi_dbm": -55}, row_of([66_713] * 30)]
    few, close, bare, sound = (answer(row, models["rssi"]) for row in rows)
    assert (few, close, bare[1]) == ((None, "few_frames"), (None, "too_close"), None)
    assert bare == sound
    assert answer({"rssi_dbm": -110}, models["rssi"])[1] == "unfamiliar"


def test_a_module_that_was_flashed_at_version_3_answers_as_its_file():
    stored = load_model(ROOT / "tests/stored/model-v3.json")
    module = stored.built().module()
    meta = {key: value for key, value in module.META.items() if key != "version"}
    meta["calibration"] = {mac: each[:4] for mac, each in meta["calibration"].items()}
    tag = Estimator(Model(module.INPUTS, meta, module.predict_int))
    rows = [
        {"dist_est_m": 9, "rssi_dbm": -60},
        {"dist_est_m": 90, "rssi_dbm": -50},
        {"dist_est_m": 9},
    ]
    for row in estimates(rows, stored):
        tag.update(session_of(row))
        assert (tag.own_est_mm / 1000, tag.low_mm / 1000) == (row["own_est_m"], row["own_low_m"])

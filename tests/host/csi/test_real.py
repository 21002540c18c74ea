"""On real captures."""

import numpy as np
import pytest

import csi_real
from ftmkit.csi.angles import METHODS, angles_of, prepared
from ftmkit.csi.figures import capture_figures
from ftmkit.csi.readers import read_capture


@pytest.fixture(scope="module")
def intel(dataset):
    return csi_real.intel(dataset("i5300-aoa-small"))


@pytest.mark.parametrize(("method", "within_deg"), [("music", 5.3), ("sage", 6)])
def test_intel_angles(intel, method, within_deg):
    calibration, captures, true_deg = intel
    assert len(captures) == 25
    assert csi_real.intel_errors_deg(captures, true_deg, calibration, method).mean() <= within_deg
    assert csi_real.intel_errors_deg(captures, true_deg, None, method).mean() > 30


def test_music_agrees_with_pyroomacoustics(intel):
    calibration, captures, _ = intel
    for capture in captures[::3]:
        peer_deg = csi_real.peer_deg(prepared(capture, calibration), backward=True)
        assert angles_of(capture, calibration)[0].azimuth_deg == pytest.approx(peer_deg, abs=0.03)


@pytest.mark.parametrize("array", csi_real.LEUVEN)
def test_leuven_angles(dataset, array):
    calibration, captures, places_m = csi_real.leuven(dataset("kul-mamimo"), array)
    for method in METHODS:
        assert np.median(csi_real.errors_deg(captures, places_m, calibration, method)[0]) <= 1.5


def test_only_a_card_whose_phases_jump_is_unsteady(dataset, intel):
    assert {capture_figures(each)["flag"] for each in intel[1]} == {None}
    jumping = read_capture(dataset("csiread-samples") / "5300/dataset/sample_0x1_ap.dat")
    assert capture_figures(jumping)["flag"] == "unsteady"

import json
from dataclasses import replace

import numpy as np
import pytest

from ftmkit.csi.angles import angles_of, sighting_of
from ftmkit.csi.calibration import Calibration
from ftmkit.csi.capture import LIGHT_M_S
from ftmkit.csi.cleaning import sanitised
from ftmkit.csi.references import calibrated_ahead, calibrated_at
from ftmkit.csi.simulation import CARD, Hardware, channel, place_at
from ftmkit.errors import UserError
from support import ROOT
from support.channels import WIDE_HZ, line, waves


def heard(*degrees, antennas=3):
    captures = CARD.measured([waves(line(antennas), (1, each)) for each in degrees], seed=1)
    return [replace(each, name=f"{n}.dat") for n, each in enumerate(captures)]


def test_sanitising_removes_the_linear_phase_and_keeps_the_antennas_differences():
    [capture] = Hardware(200, 10, delay_ns=150, jitter_ns=60).measured([waves(line(3), (1, 20))])
    clean = sanitised(capture).csi
    assert np.allclose(np.angle(clean[:, 0]), 0, atol=1e-6)
    assert np.allclose(clean / clean[:, :1], capture.csi / capture.csi[:, :1])
    assert np.angle(capture.csi[:, 0]).std() > 1


def test_the_fit_finds_the_hardwares_errors_and_gives_back_the_time_of_flight():
    hardware = Hardware(45, 1, delay_ns=40, iq_gain=0.7, iq_phase_rad=0.05, iq_skew_ns=20)
    places_m = np.array([place_at(*each) for each in ((-40, 2), (0, 3), (30, 2.5), (15, 6))])
    *references, new = hardware.measured([channel(line(8), at, reflection=0) for at in places_m])
    calibration, errors_deg = calibrated_at(references, places_m[:3])
    bend = calibration.bend
    assert (bend.iq_gain, bend.iq_skew_ns) == pytest.approx((0.7, 20), rel=0.05)
    assert (bend.iq_phase_rad, bend.delay_ns) == pytest.approx((0.05, 40), rel=0.1)
    assert errors_deg.max() < 0.05
    [[_, sine, _, delay_ns]] = sighting_of(new, calibration).direct
    assert np.degrees(np.arcsin(sine)) == pytest.approx(15, abs=0.05)
    assert delay_ns == pytest.approx(6e9 / LIGHT_M_S, abs=0.1)


def test_cables_of_different_lengths_are_found():
    capture = waves(line(3), (1, 0))
    late = np.exp(-2j * np.pi * np.outer([0, 4e-9, -7e-9], capture.offsets_hz))
    found_ns = np.array(calibrated_ahead([replace(capture, csi=capture.csi * late)])[0].antenna_ns)
    assert found_ns - found_ns[0] == pytest.approx([0, 4, -7], abs=0.01)


def test_a_stored_calibration_corrects_new_captures(tmp_path):
    *references, new = heard(0, 0, -35)
    calibrated_ahead(references)[0].save(path := tmp_path / "cal.json")
    assert angles_of(new, Calibration.load(path))[0].azimuth_deg == pytest.approx(-35, abs=0.3)
    assert abs(angles_of(new, None)[0].azimuth_deg + 35) > 20


def test_a_calibration_of_version_1_opens():
    calibration = Calibration.load(ROOT / "tests/stored/calibration-v1.json")
    assert angles_of(heard(25)[0], calibration)[0].azimuth_deg == pytest.approx(25, abs=0.3)


def test_a_reference_from_another_angle_is_named():
    with pytest.raises(UserError, match=r"references disagree: 2\.dat"):
        calibrated_ahead(heard(0, 0, 30, 0))


@pytest.mark.parametrize("degrees", [(-50, -25, 20, 45), (8, 14, 20, 26, 32)])
def test_a_survey_in_mirrored_axes_is_refused(degrees):
    places_m = np.array([place_at(each, 3) for each in degrees])
    captures = CARD.measured([channel(line(4), at, 0.1) for at in places_m])
    assert calibrated_at(captures, places_m)[1].max() < 3
    with pytest.raises(UserError, match="x runs from its first antenna"):
        calibrated_at(captures, places_m * [-1, 1, 1])


def test_the_references_curvature_stays_out_of_the_calibration():
    near, far = CARD.measured([channel(line(12), place_at(*at), 0) for at in ((0, 1), (25, 8))])
    with pytest.raises(UserError, match="`distance_m`"):
        calibrated_ahead([near])
    sighting = sighting_of(far, calibrated_ahead([near], 1)[0])
    first, *others = abs(sighting.paths.amplitudes[0])
    assert np.degrees(np.arcsin(sighting.direct[0, 1])) == pytest.approx(25, abs=0.1)
    assert max(others, default=0) < first / 10


def test_a_reference_that_cannot_be_trusted_is_refused():
    [capture] = heard(0)
    jumps = 1j ** np.random.default_rng(0).integers(4, size=(20, 3, 1))
    with pytest.raises(UserError, match=r"0\.dat is unsteady"):
        calibrated_ahead([replace(capture, csi=capture.csi * jumps)])
    with pytest.raises(UserError, match="is weak"):
        calibrated_ahead(CARD._replace(snr_db=-30).measured([waves(line(3), (1, 0))]))


def test_references_with_a_dead_antenna_are_refused():
    references = [replace(each, csi=each.csi * [[1], [0], [1]]) for each in heard(0, 0)]
    with pytest.raises(UserError, match="antenna 2 hears nothing"):
        calibrated_ahead(references)


def test_a_long_line_has_no_straight_ahead():
    with pytest.raises(UserError, match="--survey"):
        calibrated_ahead(heard(0, antennas=16))


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (waves(line(4), (1, 0)), "has 4 antennas"),
        (waves(line(3), (1, 0), hz=WIDE_HZ), "64 subcarriers"),
        (waves(line(3, 1.2), (1, 0)), "are not where"),
        (waves(line(3), (1, 0), switch=np.array([0, 0, 1])), "not switched"),
    ],
)
def test_a_calibration_is_for_one_receiver(other, words):
    with pytest.raises(UserError, match=words):
        calibrated_ahead(heard(0))[0].applied(other)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "later version"),
        ({"antenna_rad": [0]}, "damaged"),
        ({"antenna_gains": [0, 1, 1]}, "damaged"),
        ({"frequencies_hz": [0] * 30}, "damaged"),
        ({"format": "ftmkit-site"}, "not a calibration"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, change, words):
    stored = json.loads((ROOT / "tests/stored/calibration-v1.json").read_text())
    (path := tmp_path / "cal.json").write_text(json.dumps(stored | change))
    with pytest.raises(UserError, match=words):
        Calibration.load(path)

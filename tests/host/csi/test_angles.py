from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import find_peaks
from scipy.stats import norm

import csi_bound
from ftmkit.csi.angles import METHODS, angles_of, sighting_of
from ftmkit.csi.arrays import degrees_of, subarrays_of
from ftmkit.csi.figures import angle_figures, angle_table, capture_figures, path_figures
from ftmkit.csi.music import Music
from ftmkit.csi.quality import effective_snr, quality_of
from ftmkit.csi.simulation import CARD, channel
from ftmkit.errors import UserError
from support.channels import WIDE_HZ, line, square, waves

each_method = pytest.mark.parametrize("method", METHODS)


def paths_of(capture):
    return path_figures(sighting_of(capture, None), 0)


@each_method
@settings(max_examples=15)
@given(st.floats(-65, 65), st.floats(-40, 40), st.floats(-500, 500), st.floats(-8, 4))
def test_one_wave_is_found_exactly(method, azimuth, elevation, delay_ns, decades):
    for count in 2, 3, 8:
        [angle] = angles_of(waves(line(count), (10**decades, azimuth, delay_ns)), None, method)
        assert (angle.azimuth_deg, angle.elevation_deg) == (pytest.approx(azimuth, abs=0.01), None)
    [angle] = angles_of(waves(square(4), (1, azimuth, delay_ns, elevation)), None, method)
    assert angle[:2] == pytest.approx((azimuth, elevation), abs=0.01)


def test_smoothing_lets_music_resolve_three_coherent_paths():
    capture = waves(line(8), (1, -5), (0.9j, 12), (-0.8, -45))
    degrees = np.linspace(-90, 90, 1801)
    sines = np.column_stack([0 * degrees, np.sin(np.radians(degrees))])
    [spectrum] = Music(capture, subarrays_of(capture.antennas_m)).spectrum(sines)
    assert degrees[find_peaks(spectrum, height=1000)[0]] == pytest.approx([-45, -5, 12], abs=0.1)


def test_sage_finds_each_path_down_to_30_db():
    true = [(1, 10, 20, 5), (0.5j, -35, 45, -20), (-0.1, 50, 90, 25), (0.04, -5, 150, 0)]
    found = paths_of(waves(square(6), *true, (0.02, 30, 220, -10), hz=WIDE_HZ))
    keys = "power_db", "angle_deg", "delay_ns", "elevation_deg"
    wanted = [(20 * np.log10(abs(amplitude)), *rest) for amplitude, *rest in true]
    assert np.array([[each[key] for key in keys] for each in found]) == pytest.approx(
        np.array(wanted), abs=0.15
    )


def test_noise_makes_no_paths():
    [capture] = CARD._replace(snr_db=0, packets=1).measured([waves(line(1), (1, 0))])
    assert len(paths_of(capture)) == 1


@pytest.mark.parametrize(("first", "direct_deg"), [(0.6, 25), (0.3, -30)])
def test_the_direct_path_is_the_first_of_the_strong_ones(first, direct_deg):
    capture = waves(line(8), (first, 25, 10), (1, -30, 60))
    assert angles_of(capture, None, "sage")[0].azimuth_deg == pytest.approx(direct_deg, abs=0.1)


def test_a_transmitter_nearby_is_one_path():
    assert len(paths_of(channel(line(12), np.array([0.1, 0.9, 0]), reflection=0))) == 1


def test_one_antenna_has_delays_and_no_angle():
    capture = waves(line(1), (1, 0, 30), (0.4, 0, 160))
    assert [each["delay_ns"] for each in paths_of(capture)] == pytest.approx([30, 160], abs=0.2)
    with pytest.raises(UserError, match="one antenna"):
        angles_of(capture, None)


@each_method
def test_grating_lobes_are_reported(method):
    [clear], [doubtful] = (angles_of(waves(line(4, 1.5), (1, d)), None, method) for d in (10, 60))
    assert clear.aliases_deg == []
    assert doubtful.azimuth_deg == pytest.approx(np.degrees(np.arcsin(0.866 - 4 / 3)), abs=0.05)
    assert doubtful.aliases_deg == [pytest.approx((60, 0), abs=0.05)]


@each_method
def test_a_long_line_takes_the_lobes_that_point_to_one_place(method):
    capture = channel(line(48, 1.22), place_m := np.array([-0.6, 0.7, 0]), reflection=0)
    true_deg = degrees_of(subarrays_of(capture.antennas_m).towards(place_m))[0]
    assert true_deg.min() < -60
    assert [a.azimuth_deg for a in angles_of(capture, None, method)] == pytest.approx(
        true_deg, abs=0.7
    )


@pytest.mark.parametrize("array", csi_bound.ARRAYS)
def test_errors_are_near_the_cramer_rao_bound(array):
    ratios = csi_bound.ratios(csi_bound.ARRAYS[array], snr_db=30, trials=50)
    assert {"azimuth", "delay"} <= ratios.keys()
    assert all(0.6 < each < 1.6 for each in ratios.values()), ratios


def test_the_effective_snr_gives_the_mean_error_rate():
    snrs = np.array([2.0, 5, 30, 100])
    assert norm.sf(effective_snr(snrs) ** 0.5) == pytest.approx(norm.sf(snrs**0.5).mean())
    assert effective_snr(np.full(30, 1e7)) == pytest.approx(1e7)


@pytest.mark.parametrize(("snr_db", "packets"), [(5, 30), (20, 1), (35, 30)])
def test_the_snr_is_measured(snr_db, packets):
    hardware = CARD._replace(snr_db=snr_db, packets=packets, antenna_gain_db=0)
    quality = quality_of(*hardware.measured([waves(line(8), (1, 20))]))
    assert quality.snr_db == pytest.approx(snr_db, abs=1)
    assert quality.effective_snr_db == pytest.approx(snr_db + 9, abs=1.5)
    assert quality.steadiness > 0.95


def test_fading_lowers_the_effective_snr_and_not_the_mean():
    quality = quality_of(*CARD.measured([waves(line(1), (1, 0), (0.9, 0, 100))]))
    assert quality.effective_snr_db < quality.snr_db - 8


@pytest.mark.parametrize("packets", [1, 5, 50])
def test_noise_is_flagged(packets):
    [capture] = CARD._replace(snr_db=-40, packets=packets).measured([waves(line(3), (1, 0))])
    figures = angle_figures(capture, None, "music")
    assert (figures["angle_deg"], figures["flag"]) == (None, "weak")


@pytest.mark.parametrize("noise", [0, 0.05, 1])
def test_a_dead_antenna_gives_no_angle(noise):
    [capture] = CARD.measured([waves(line(3), (1, 30))])
    capture.csi[:, 1] = np.random.default_rng(0).normal(0, noise / 2, (20, 30, 2)) @ [1, 1j]
    figures = angle_figures(capture, None, "music")
    assert (figures["angle_deg"], figures["flag"]) == (None, "deaf")
    assert "deaf: a quarter" in str(angle_table([figures]))


@each_method
def test_one_loud_packet_does_not_decide(method):
    usual, loud = waves(line(3), (1, 30)), waves(line(3), (10, -40))
    capture = replace(usual, csi=np.concatenate([usual.csi] * 19 + [loud.csi]))
    assert angles_of(capture, None, method)[0].azimuth_deg == pytest.approx(30, abs=2)


def test_a_transmitter_that_moves_is_flagged():
    captures = CARD.measured([waves(line(3), (1, each)) for each in (-20, 20)])
    moved = replace(captures[0], csi=np.concatenate([each.csi for each in captures]))
    assert [capture_figures(each)["flag"] for each in (captures[0], moved)] == [None, "unsteady"]

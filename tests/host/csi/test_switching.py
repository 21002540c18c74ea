from dataclasses import replace

import numpy as np
import pytest

from ftmkit.csi.angles import angles_of
from ftmkit.csi.cleaning import averaged
from ftmkit.csi.references import calibrated_ahead
from ftmkit.csi.simulation import CARD
from ftmkit.csi.switching import WIRINGS, deinterleaved, joined, switched, wiring_of
from ftmkit.errors import UserError
from support.channels import line, square, waves


def recorded(wiring, *scenes):
    """For each scene, a card's capture at each position. Each position has errors of its own."""
    numbers = np.array(wiring) - np.min(wiring)
    whole = [waves(line(numbers.size), *paths) for paths in scenes]
    parts = [[replace(w, csi=w.csi[:, n], antennas_m=line(3)) for w in whole] for n in numbers]
    return [*zip(*(CARD.measured(each, seed) for seed, each in enumerate(parts)), strict=True)]


@pytest.mark.parametrize("name", WIRINGS)
@pytest.mark.parametrize("positions", [2, 3, 4])
def test_positions_make_one_line(name, positions):
    wiring = wiring_of(name, positions)
    reference, capture = (switched(each, wiring) for each in recorded(wiring, [(1, 0)], [(1, -40)]))
    assert np.allclose(capture.antennas_m, line(3 * positions))
    [angle] = angles_of(capture, calibrated_ahead([reference], 1000)[0])
    assert angle.azimuth_deg == pytest.approx(-40, abs=0.3)


@pytest.mark.parametrize("name", WIRINGS)
def test_the_jumps_are_undone_in_spite_of_multipath(name):
    switch = np.argsort(wiring_of(name, 4), axis=None) // 3
    true = waves(line(12), (1, 20), (0.7j, -25, 5), switch=switch)
    jumps = np.exp(
        1j * np.array([0, 2, -1, 3])[:, None]
        + 1j * np.outer([0, 9, -20, 4], true.offsets_hz) * 1e-8
    )
    jumped = replace(true, csi=true.csi * jumps[switch])

    def likeness(csi):
        return abs(np.vdot(csi, true.csi)) / np.linalg.norm(true.csi) ** 2

    assert likeness(averaged(joined(jumped)).csi) > 0.99 > 0.6 > likeness(jumped.csi)


def test_antennas_may_be_listed_in_the_order_of_their_packets():
    antennas_m = line(12)[np.ravel(wiring_of("nested", 4)) - 1]
    capture = waves(antennas_m, (1, -40), switch=np.arange(12) // 3)
    assert angles_of(capture, None)[0].azimuth_deg == pytest.approx(-40, abs=0.1)


@pytest.mark.parametrize(
    ("antennas_m", "switch", "words"),
    [
        (square(3), np.arange(9) // 3, "one line"),
        (line(12), np.arange(12) % 4, "look the same"),
        (line(4), np.arange(4), "look the same"),
    ],
)
def test_a_stored_capture_that_cannot_be_joined_is_refused(antennas_m, switch, words):
    with pytest.raises(UserError, match=words):
        joined(waves(antennas_m, (1, 0), switch=switch))


def test_one_file_is_deinterleaved_unless_packets_are_missing():
    capture = replace(CARD.measured([waves(line(3), (1, 0))])[0], times_s=np.arange(20) / 100)
    assert np.array_equal(deinterleaved(capture, 4)[1].csi, capture.csi[[1, 5, 9, 13, 17]])
    for lacking in {"times_s": np.delete(np.arange(21), 7) / 100}, {"dropped": {"damaged": 1}}:
        with pytest.raises(UserError, match="lacks packets"):
            deinterleaved(replace(capture, **lacking), 4)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,3,5/2,4,6", "several directions look the same"),
        ("1,2,3/3,4,5", "each antenna of the line once"),
        ("1,2,3/5,6,7", "skip none"),
        ("1,2/3,4", "has 3 chains"),
        ("1,2,3", "has 1 position"),
        ("spiral", "nested, side-by-side"),
    ],
)
def test_a_wiring_that_cannot_work_is_refused(text, words):
    with pytest.raises(UserError, match=words):
        switched([waves(line(3), (1, 0))] * 2, wiring_of(text, 2))

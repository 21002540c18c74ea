"""A larger array from a few chains behind switches, each position heard in a packet of its own.

No packet shares its phase or its timing with another, so the jump from one position to the next
is unknown. It is taken to be the one with which the fewest plane waves explain the whole array.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..errors import UserError
from ..text import counted
from .arrays import subarrays_of
from .calibration import check_alike
from .capture import Capture, Complexes, Indices, line_of
from .cleaning import linear_phases, synchronised
from .peaks import Axis

Wiring = Sequence[Sequence[int]]  # for each position, the antenna of each chain, along the line

WIRINGS = {
    "nested": "6,7,8/4,5,9/3,10,11/1,2,12",
    "side-by-side": "1,2,3/4,5,6/7,8,9/10,11,12",
}
_DIRECTIONS = 400
_STARTS = 4  # multipath can raise a false peak above the true one
_ROUNDS = 40
_NOISE = 0.01  # of the power: what no wave need explain
_LATE = 1.5  # times the usual gap between packets, after which one must have been lost


def wiring_of(text: str, positions: int) -> Wiring:
    """From one of `WIRINGS`, of which the first positions are used, or a text like theirs."""
    parts = WIRINGS[text].split("/")[:positions] if text in WIRINGS else text.split("/")
    if not all(re.fullmatch(r"\s*\d{1,3}\s*(,\s*\d{1,3}\s*)+", part) for part in parts):
        raise UserError(
            f"`wiring` is {', '.join(WIRINGS)}, or the chains' antennas at each position, "
            f"such as 3,4,5/1,2,6. It is not {text[:40]!r}."
        )
    if len(parts) != positions:
        raise UserError(
            f"`wiring` has {counted(len(parts), 'position')}, and the data {positions}. "
            "Give one part between slashes for each."
        )
    return [[*map(int, part.split(","))] for part in parts]


def deinterleaved(capture: Capture, positions: int) -> list[Capture]:
    """A capture for each position, of switches that start at the first and step on each packet."""
    gaps_s = np.diff(capture.times_s) if capture.times_s is not None else np.zeros(0)
    if capture.dropped or (len(gaps_s) and gaps_s.max() > _LATE * np.median(gaps_s)):
        raise UserError(
            f"{capture.name} lacks packets, so the later ones could be from any position. "
            "Record it again, or record a file for each position."
        )
    if len(capture.csi) < positions:
        raise UserError(f"{capture.name} has fewer packets than positions.")
    return [replace(capture, csi=capture.csi[n::positions], times_s=None) for n in range(positions)]


def switched(parts: Sequence[Capture], wiring: Wiring) -> Capture:
    """A capture for each position, as one line with the spacing of their first two antennas."""
    first = parts[0]
    for each in parts:
        check_alike(each, first)
    if {*map(len, wiring)} != {chains := len(first.antennas_m)}:
        raise UserError(
            f"{first.name} has {counted(chains, 'chain')}: wire as many at each position."
        )
    numbers = np.array(wiring) - np.min(wiring)
    if sorted(numbers.flat) != [*range(numbers.size)]:
        raise UserError("`wiring` must name each antenna of the line once, and skip none.")
    _check_apart(numbers)
    if len({each.csi[0].tobytes() for each in parts}) < len(parts):
        raise UserError("Two positions have the same packets. Give each its own file.")
    rounds, order = min(len(each.csi) for each in parts), np.argsort(numbers, axis=None)
    csi = np.concatenate([each.csi[:rounds] for each in parts], axis=1)[:, order]
    spacing_m = float(np.linalg.norm(first.antennas_m[1] - first.antennas_m[0]))
    antennas_m = line_of(numbers.size, spacing_m)
    return Capture(csi, first.frequencies_hz, antennas_m, first.name, switch=order // chains)


def joined(capture: Capture) -> Capture:
    """A calibrated capture, as if all its antennas had heard the same packets."""
    if capture.switch is None or len(groups := capture.groups) == 1:
        return capture
    subarrays = subarrays_of(capture.antennas_m)
    if subarrays.steps_m[0] or subarrays.panels.any():
        raise UserError(f"{capture.name}: switched antennas must be in one line.")
    along_m = capture.antennas_m @ subarrays.axes[0, 1]
    numbers = np.rint((along_m - along_m.min()) / subarrays.steps_m[1]).astype(int)
    _check_apart([numbers[group] for group in groups])
    csi = synchronised(capture).csi
    mean, switch = csi.mean(axis=0), np.unique(capture.switch, return_inverse=True)[1]
    sines = Axis.of_sines(subarrays.places_m[1], capture.wavelength_m)
    sines = sines._replace(radians=2 * np.pi * along_m / capture.wavelength_m)
    waves = sines.waves(np.linspace(-sines.limit, sines.limit, _DIRECTIONS, endpoint=False))
    beams = np.array([waves[:, group].conj() @ mean[group] for group in groups])
    powers = np.linalg.norm(beams, axis=(0, 2))
    delays, tried = Axis.of_delays(capture.offsets_hz), []
    peaks = np.flatnonzero(powers == maximum_filter1d(powers, 3, mode="wrap"))
    for peak in peaks[np.argsort(-powers[peaks])[:_STARTS]]:
        back = linear_phases(beams[:, peak] * beams[0, peak].conj(), delays)[0].conj()[switch]
        cost, turns = _sparsest(mean * back, waves, switch)
        tried.append((cost, back * turns[:, None]))
    return replace(capture, csi=csi * min(tried, key=lambda each: each[0])[1], switch=None)


def _check_apart(numbers: Iterable[Indices]) -> None:
    """`numbers` has each position's antennas, counted along the line."""
    if np.gcd.reduce(np.concatenate([np.diff(each) for each in numbers])) != 1:
        raise UserError(
            "With this wiring several directions look the same at every position. "
            "Wire two neighbouring antennas to one position."
        )


def _sparsest(csi: Complexes, waves: Complexes, switch: Indices) -> tuple[float, Complexes]:
    """The least negative log-likelihood of `csi`, and each antenna's phase at that minimum.

    Sparse Bayesian learning: the waves' powers and the phases are each fitted to the other in turn.
    """
    covariance = csi @ csi.conj().T / np.mean(abs(csi) ** 2) / csi.shape[1]
    members, turns = np.eye(switch.max() + 1)[switch], np.ones(len(csi), complex)
    powers = (waves.conj() @ covariance * waves).sum(axis=1).real
    powers /= powers.sum()
    for _ in range(_ROUNDS):
        inverse = np.linalg.inv(waves.T * powers @ waves.conj() + _NOISE * np.eye(len(csi)))
        costs = inverse * covariance.T
        best = np.linalg.eigh(members.T @ costs @ members)[1][:, 0]
        turns = np.exp(1j * np.angle(best))[switch]
        filters = waves.conj() @ inverse
        heard = ((filters * turns) @ covariance * (filters * turns).conj()).sum(axis=1).real
        powers *= np.sqrt(abs(heard) / (filters * waves).sum(axis=1).real)
    return float((turns.conj() @ costs @ turns).real - np.linalg.slogdet(inverse)[1]), turns

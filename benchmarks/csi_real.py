"""Angles on real captures, MUSIC beside a peer's, and the speed of SAGE."""

import time
from pathlib import Path

import numpy as np

from ftmkit import datasets
from ftmkit.csi.angles import METHODS, angles_of, directions_of, prepared, sighting_of
from ftmkit.csi.arrays import degrees_between, degrees_of, subarrays_of
from ftmkit.csi.calibration import Calibration
from ftmkit.csi.capture import LIGHT_M_S, Capture, Floats
from ftmkit.csi.readers import capture_files, read_capture
from ftmkit.csi.references import calibrated_ahead, calibrated_at

LEUVEN = {"distributed": "DIS", "linear": "ULA", "rectangular": "URA"}
_FIRST_M = np.array([-1.437, 1.155, 0.4])


def intel(folder: Path) -> tuple[Calibration, list[Capture], Floats]:
    """From the captures at 0°; the others; and their angles by their names, with no sign."""
    files = capture_files([folder])
    degrees = np.array([float(file.name.split("-")[1].strip("r")) for file in files])
    captures = [read_capture(file) for file in files]
    references, others = ([captures[i] for i in np.flatnonzero(m)] for m in (degrees == 0, degrees))
    return calibrated_ahead(references)[0], others, degrees[degrees != 0]


def intel_errors_deg(
    captures: list[Capture], true_deg: Floats, calibration: Calibration | None, method: str
) -> Floats:
    found_deg = [abs(angles_of(each, calibration, method)[0].azimuth_deg) for each in captures]
    return np.asarray(abs(found_deg - true_deg))


def peer_deg(capture: Capture, backward: bool) -> float:
    """By pyroomacoustics' MUSIC, with each subcarrier of each packet as a snapshot.

    It has no backward smoothing, but can be given the mirrored snapshots as well.
    """
    from pyroomacoustics.doa import MUSIC

    degrees = np.linspace(-90, 90, 3601)
    from_x = np.radians(90 - degrees)
    peer = MUSIC(capture.antennas_m[:, :2].T, 4 * capture.carrier_hz, 4, LIGHT_M_S, azimuth=from_x)
    snapshots = capture.csi.transpose(1, 0, 2).reshape(len(capture.antennas_m), 1, -1)
    snapshots = np.dstack([snapshots, snapshots[::-1].conj()]) if backward else snapshots
    peer.locate_sources(np.repeat(snapshots / abs(snapshots).mean(), 3, axis=1), freq_bins=[1])
    return float(90 - np.degrees(peer.azimuth_recon[0]))


def leuven(folder: Path, array: str) -> tuple[Calibration, list[Capture], Floats]:
    """From the first sample; the others; and their places."""
    captures = [*map(read_capture, capture_files([folder / f"{LEUVEN[array]}_lab_LoS"]))]
    places_m = _FIRST_M + np.outer(range(len(captures)), [0, 0.005, 0])
    return calibrated_at(captures[:1], places_m[:1])[0], captures[1:], places_m[1:]


def errors_deg(
    captures: list[Capture], places_m: Floats, calibration: Calibration | None, method: str
) -> Floats:
    """Of the azimuth and the elevation, at each sub-array. A wrong grating lobe counts in full."""
    found = np.array([directions_of(each, calibration, method) for each in captures])
    true = subarrays_of(captures[0].antennas_m).towards(places_m)
    return degrees_between(found, true)


def main(data: Path) -> None:
    calibration, captures, true_deg = intel(datasets.get("i5300-aoa-small", data))
    print(f"Real Intel 5300, {len(captures)} captures. Mean error of the absolute angle:")
    for method in METHODS:
        raw, corrected = (
            intel_errors_deg(captures, true_deg, c, method) for c in (None, calibration)
        )
        print(f"  {method}: {raw.mean():.1f}° raw, {corrected.mean():.2f}° calibrated")
    ours_deg = [angles_of(each, calibration)[0].azimuth_deg for each in captures]
    for backward in True, False:
        peers_deg = [peer_deg(prepared(each, calibration), backward) for each in captures]
        apart_deg = abs(np.subtract(ours_deg, peers_deg)).max()
        print(f"  MUSIC is within {apart_deg:.3f}° of pyroomacoustics ({backward=})")

    print("Real KU Leuven. Error of the azimuth over all sub-arrays:")
    for array in LEUVEN:
        calibration, captures, places_m = leuven(datasets.get("kul-mamimo", data), array)
        for method in METHODS:
            raw, (corrected, up) = (
                errors_deg(captures, places_m, c, method) for c in (None, calibration)
            )
            print(
                f"  {array}, {len(captures)} samples, {method}: "
                f"median {np.median(raw[0]):.1f}° raw, "
                f"{np.median(corrected):.2f}° calibrated (mean {corrected.mean():.2f}°; "
                f"elevation {np.median(up):.2f}°)"
            )
        seen = subarrays_of(captures[0].antennas_m).towards(np.vstack([_FIRST_M, places_m]))
        moved_deg = abs(degrees_of(seen[1:])[0] - degrees_of(seen[0])[0])
        print(f"    always answering as for the first sample: {np.median(moved_deg):.2f}°")
        times_s = []
        for capture in captures * 3:
            start_s = time.perf_counter()
            sighting_of(capture, calibration)
            times_s.append(time.perf_counter() - start_s)
        print(f"    SAGE takes {np.median(times_s):.3f} s, and at most {max(times_s):.3f} s")

"""The papers' comparisons, on ray-traced channels with hardware errors."""

from dataclasses import replace

import numpy as np

import csi_scenes as scenes
from csi_real import errors_deg
from csi_tracing import traced
from ftmkit.csi.angles import sighting_of
from ftmkit.csi.arrays import degrees_between, degrees_of
from ftmkit.csi.capture import Capture, Floats, Indices
from ftmkit.csi.chain import fit_chain
from ftmkit.csi.fit import METHODS, trainer_of
from ftmkit.csi.references import calibrated_at
from ftmkit.csi.svr import Inputs
from ftmkit.report.positions import Located

_ALL = METHODS["svr"][-1]
_SEEDS = 0, 10, 20


class Trial:
    """A survey, which also calibrates, and the captures of the test places."""

    def __init__(
        self, survey: list[Capture], survey_m: Floats, test: list[Capture], test_m: Floats
    ) -> None:
        self.calibration, self.survey_m, self.test_m = (
            calibrated_at(survey, survey_m)[0],
            survey_m,
            test_m,
        )
        self.survey = [sighting_of(each, self.calibration) for each in survey]
        self.test = [sighting_of(each, self.calibration) for each in test]

    def angle_errors_deg(self) -> Floats:
        """Of the direct path's azimuth and elevation."""
        found = np.array([each.direct[:, :2] for each in self.test])
        true = self.test[0].subarrays.towards(self.test_m)
        return degrees_between(found, true)

    def errors_m(self, method: str = "svr", inputs: Inputs = _ALL) -> Floats:
        train = trainer_of(self.survey, self.survey_m, method, inputs)
        found_m = train(self.survey, self.survey_m).locate(self.test)
        return Located.of_arrays(found_m, self.test_m).errors_m


def _some(
    captures: list[Capture], antennas: Indices, switch: Indices | None = None
) -> list[Capture]:
    return [
        replace(c, csi=c.csi[:, antennas], antennas_m=c.antennas_m[antennas], switch=switch)
        for c in captures
    ]


def _show(name: str, errors_m: Floats) -> None:
    median, mean, most = 100 * np.array(
        [np.median(errors_m), errors_m.mean(), np.quantile(errors_m, 0.95)]
    )
    print(f"  {name}: median {median:.2f}, mean {mean:.2f}, 95% {most:.2f} cm", flush=True)


def laboratory(array: str, places: int) -> None:
    test_m, grid_m, fine_m = (
        scenes.lab_places(places),
        scenes.lab_grid(11),
        scenes.lab_grid(26),
    )
    channels = [each for at in (test_m, grid_m, fine_m) for each in traced(scenes.LABS[array], at)]
    heard, end = scenes.LAB_HARDWARE.measured(channels), len(test_m) + len(grid_m)
    test, grid, fine = heard[: len(test_m)], heard[len(test_m) : end], heard[end:]
    trial = Trial(grid, grid_m, test, test_m)
    print(f"Simulated laboratory, {array}, at {len(test_m)} other places:")
    music = errors_deg(test, test_m, trial.calibration, "music")
    for name, (across, up) in ("SAGE", trial.angle_errors_deg()), ("MUSIC", music):
        print(
            f"  {name}: mean {across.mean():.2f}°, 90% {np.quantile(across, 0.9):.2f}°, "
            f"elevation {up.mean():.2f}°"
        )
    for method in "svr", "triangulation", "trilateration":
        for inputs in METHODS[method]:
            _show(f"{method} on {', '.join(inputs)}", trial.errors_m(method, inputs))
    coarse = [np.linalg.norm(grid_m - at, axis=1).argmin() for at in scenes.lab_grid(6)]
    _show("grid of 6", Trial([grid[i] for i in coarse], grid_m[coarse], test, test_m).errors_m())
    _show("grid of 26", Trial(fine, fine_m, test, test_m).errors_m())
    squares = [np.arange(64).reshape(8, 8)[:side, :side].ravel() for side in (3, 4, 6)]
    for antennas in squares if array == "rectangular" else map(np.arange, (8, 16, 32)):
        fewer = Trial(_some(grid, antennas), grid_m, _some(test, antennas), test_m)
        _show(f"{len(antennas)} antennas", fewer.errors_m())


def corridor(wiring: str, places: int) -> None:
    survey_m, test_m = scenes.corridor_survey(), scenes.corridor_places(places)
    channels = traced(scenes.CORRIDOR, survey_m) + traced(scenes.CORRIDOR, test_m)
    print(f"Simulated corridor, wired {wiring}, at {len(test_m)} other places:")
    for positions in 1, 2, 3, 4:
        antennas = np.ravel(scenes.WIRINGS[wiring][:positions])
        order = np.argsort(antennas)
        heard = scenes.CORRIDOR_HARDWARE.measured(_some(channels, antennas[order], order // 3))
        trial = Trial(heard[: len(survey_m)], survey_m, heard[len(survey_m) :], test_m)
        true_deg = degrees_of(trial.test[0].subarrays.towards(test_m))[0]
        chains = [fit_chain(trial.survey, survey_m, seed) for seed in _SEEDS]
        aimed_deg = np.mean([abs(np.degrees(c.angles_rad(trial.test)) - true_deg) for c in chains])
        sizes_m = [_rms(Located.of_arrays(c.locate(trial.test), test_m).errors_m) for c in chains]
        print(
            f"  {len(antennas)} antennas: mean angle error {aimed_deg:.1f}° by the chain, "
            f"{trial.angle_errors_deg()[0].mean():.1f}° by SAGE; RMS position error "
            f"{np.mean(sizes_m):.2f} m by the chain ({min(sizes_m):.2f} to {max(sizes_m):.2f}), "
            f"{_rms(trial.errors_m('svr', METHODS['chain'][0])):.2f} m by SVR",
            flush=True,
        )


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def main(places: int) -> None:
    for array in scenes.LABS:
        laboratory(array, places)
    for wiring in scenes.WIRINGS:
        corridor(wiring, places)

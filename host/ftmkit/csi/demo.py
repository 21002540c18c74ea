"""Calibration, angles, paths and positions on simulated channels."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data.table import write_table
from ..report.positions import Located, table_of
from ..report.table import Table
from .angles import Sighting, angles_of, sighting_of
from .capture import Capture, Floats, line_of
from .figures import path_figures, path_table
from .fit import trainer_of
from .readers import write_capture
from .references import calibrated_ahead, calibrated_at
from .simulation import CARD, HALF_WAVE_M, channel, place_at
from .switching import wiring_of

ABOUT = "All data in this demo are simulated: a room with six echoes, and a Wi-Fi card's errors."
_REFERENCE_M = 1
_ANGLES_DEG = -50, -30, -10, 15, 35, 55
_METHODS = {"trilateration": "amplitude", "triangulation": "angle", "svr": "angle"}  # and inputs


class Demo:
    """With a `folder`, the captures are kept there, to try the commands on."""

    shown: Sighting  # once the tables are made

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    def tables(self) -> Iterator[Table]:
        yield self._angles()
        title = f"Paths by SAGE, on the 12 antennas, from {_ANGLES_DEG[-2]}°"
        yield path_table(path_figures(self.shown, 0), title)
        yield self._positions()

    def _angles(self) -> Table:
        places_m = [place_at(0, _REFERENCE_M)]
        places_m += [place_at(degrees, 4) for degrees in _ANGLES_DEG]
        nested = np.argsort(wiring_of("nested", 4), axis=None) // 3
        columns = {"true": [float(each) for each in _ANGLES_DEG]}
        for name, count, switch in ("3 antennas", 3, None), ("12 switched", 12, nested):
            channels = [channel(line_of(count, HALF_WAVE_M), at) for at in places_m]
            heard = CARD.measured([replace(each, switch=switch) for each in channels], seed=1)
            references, captures = heard[:1], heard[1:]
            calibration, _ = calibrated_ahead(references, _REFERENCE_M)
            if switch is None:
                columns["uncalibrated"] = [angles_of(c, None)[0].azimuth_deg for c in captures]
            columns[name] = [angles_of(each, calibration)[0].azimuth_deg for each in captures]
            names = ["ahead", *(f"at{degrees:+}" for degrees in _ANGLES_DEG)]
            self._keep([f"{count}/{each}.npz" for each in names], heard)
        self.shown = sighting_of(captures[-2], calibration)
        lines = [[name, *(f"{each:.1f}" for each in found)] for name, found in columns.items()]
        remark = "Calibrated on a capture at 0°. The 12 share 3 chains, a packet a position."
        return Table("Angle in degrees, by MUSIC", lines[0], lines[1:], [remark])

    def _positions(self) -> Table:
        line_m = line_of(8, HALF_WAVE_M)
        across_m = line_m[:, [1, 0, 2]]
        antennas_m = np.vstack([line_m, np.add(across_m, [-3, 3, 0]), np.add(across_m, [3, 3, 0])])
        grid_m = np.array([(x, y, 0) for x in np.linspace(-1, 1, 7) for y in np.linspace(2, 4, 7)])
        others_m = np.random.default_rng(0).uniform(grid_m[0], grid_m[-1], (30, 3))
        heard = CARD.measured([channel(antennas_m, at) for at in (*grid_m, *others_m)])
        self._keep_survey("survey", heard[: len(grid_m)], grid_m)
        self._keep_survey("test", heard[len(grid_m) :], others_m)
        calibration, _ = calibrated_at(heard[: len(grid_m)], grid_m)
        sightings = [sighting_of(each, calibration) for each in heard]
        known, tested, found = sightings[: len(grid_m)], sightings[len(grid_m) :], {}
        for method, name in _METHODS.items():
            model = trainer_of(known, grid_m, method, (name,))(known, grid_m)
            found[f"{method} on {name}"] = Located.of_arrays(model.locate(tested), others_m)
        remark = f"Three lines of 8 antennas, and a survey of {len(grid_m)} places in 2 by 2 m."
        return table_of("Position error in metres at other places", found, "capture", remark)

    def _keep(self, files: list[str], captures: list[Capture]) -> None:
        if self._folder:
            for file, capture in zip(files, captures, strict=True):
                write_capture(capture, self._folder / file)

    def _keep_survey(self, name: str, captures: list[Capture], places_m: Floats) -> None:
        self._keep(files := [f"{name}/{n:02}.npz" for n in range(len(captures))], captures)
        if self._folder:
            places = zip(files, places_m.round(4).tolist(), strict=True)
            rows = [{"file": file, "x_m": x, "y_m": y} for file, (x, y, _) in places]
            write_table(rows, self._folder / f"{name}.csv", [*rows[0]])

"""Multipath estimation by SAGE (space-alternating generalised expectation-maximisation)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Subarrays
from .capture import Capture, Complexes, Floats, Indices
from .peaks import Axis

STOP_DB = 30  # below the strongest path
MAX_PATHS = 10
_SWEEPS = 6  # after the last path is found
_CONVERGED = 1e-3  # of a resolution cell
_WINDOW_S = -200e-9, 600e-9  # where paths are sought, about the strongest delay
_NOISE = 15  # times the noise, which its highest peak on the grid seldom reaches
_NEAREST_M = 0.5  # which bounds how much a wave is curved
_DIRECT_DB = 6
_EARLIER = 0.25  # of a resolution cell


class Paths(NamedTuple):
    """A row for each sub-array, by falling amplitude. Where it has fewer paths, that is 0."""

    amplitudes: Complexes
    delays_s: Floats
    sines: Floats  # sub-array, path, 2
    direct: Indices  # the number of each sub-array's direct path


def sage(capture: Capture, subarrays: Subarrays) -> Paths:
    """`capture` is calibrated and averaged. All the sub-arrays are solved at once."""
    model = _Model(capture, subarrays)
    while len(model.paths) < MAX_PATHS and model.add_path():
        model.sweep()
    for _ in range(_SWEEPS):
        if model.sweep() < _CONVERGED:
            break
    amplitudes = np.stack([path.amplitudes for path in model.paths], axis=1)
    parameters = np.stack([path.parameters.T for path in model.paths], axis=1)
    amplitudes[abs(amplitudes) < abs(amplitudes).max(1, keepdims=True) / 10 ** (STOP_DB / 20)] = 0
    order = np.arange(len(amplitudes))[:, None], np.argsort(-abs(amplitudes), axis=1)
    amplitudes, parameters = amplitudes[order], parameters[order]
    sines, delays_s = parameters[..., :2], parameters[..., 2]
    return Paths(amplitudes, delays_s, sines, _direct(amplitudes, delays_s / model.axes[2].cell))


def _direct(amplitudes: Complexes, cells: Floats) -> Indices:
    """The strongest, unless a path that is nearly as strong comes clearly before it."""
    strong = abs(amplitudes) >= abs(amplitudes[:, :1]) / 10 ** (_DIRECT_DB / 20)
    earliest = np.where(strong, cells, np.inf).min(axis=1, keepdims=True)
    return np.asarray((strong & (cells <= earliest + _EARLIER)).argmax(axis=1))


class _Path:
    """An amplitude times three waves: over the rows, the columns and the subcarriers."""

    def __init__(self, axes: list[Axis], parameters: Floats, wanted: NDArray[np.bool]) -> None:
        self.parameters, self.wanted = parameters, wanted
        self.curvatures = np.zeros((2, len(wanted)))
        self.amplitudes = np.zeros(len(wanted), complex)
        self.channel = np.zeros((), complex)
        self.waves = [axis.waves(each) for axis, each in zip(axes, parameters, strict=True)]

    @property
    def spatial(self) -> Complexes:
        return (self.waves[0][:, :, None] * self.waves[1][:, None]).reshape(len(self.wanted), -1)


class _Model:
    def __init__(self, capture: Capture, subarrays: Subarrays) -> None:
        csi, wavelength_m = capture.csi[0], capture.wavelength_m
        self.paths: list[_Path] = []
        self.axes = [Axis.of_sines(each, wavelength_m) for each in subarrays.places_m]
        self.axes.append(delays := Axis.of_delays(capture.offsets_hz))
        # Taken as plane, the wave from a transmitter nearby would split into several paths.
        self._curves = [
            Axis(-np.pi * x**2 / wavelength_m, 1 / _NEAREST_M) for x in subarrays.places_m
        ]
        *self._grids, all_s = (axis.grid(2) for axis in self.axes)
        strongest_s = all_s[np.linalg.norm(csi @ delays.waves(-all_s).T, axis=0).argmax()]
        self._grids.append(strongest_s + all_s[(all_s > _WINDOW_S[0]) & (all_s < _WINDOW_S[1])])
        self._backs = [a.waves(-grid) for a, grid in zip(self.axes, self._grids, strict=True)]
        self._shape = subarrays.members.shape
        self._residual = csi[subarrays.members.reshape(self._shape[0], -1)]
        self._size = self._residual[0].size

    def add_path(self) -> bool:
        """At the highest peak of the residual, in each sub-array where that is high enough."""
        rows, columns, delays = self._backs
        by_delay = self._residual.reshape(-1, delays.shape[1]) @ delays.T
        by_delay = by_delay.reshape(*self._shape, -1)
        beams = rows @ (columns @ by_delay).reshape(*self._shape[:2], -1)
        powers = abs(beams.reshape(len(beams), -1) / self._size) ** 2
        wanted = np.ones(len(beams), bool)
        if self.paths:
            noise = np.linalg.norm(self._residual, axis=(1, 2)) ** 2 / self._size**2
            strongest = np.max([abs(path.amplitudes) for path in self.paths], axis=0) ** 2
            least = np.maximum(strongest / 10 ** (STOP_DB / 10), _NOISE * noise)
            wanted = self.paths[-1].wanted & (powers.max(axis=1) > least)
        if wanted.any():
            at = np.unravel_index(powers.argmax(axis=1), [*map(len, self._grids)])
            found = np.array([grid[each] for grid, each in zip(self._grids, at, strict=True)])
            self.paths.append(_Path(self.axes, found, wanted))
            self._update(self.paths[-1])
        return bool(wanted.any())

    def sweep(self) -> float:
        """How far the first path moved, in cells."""
        before = self.paths[0].parameters.copy()
        for path in self.paths:
            self._update(path)
        moved = abs(self.paths[0].parameters - before).max(axis=1)
        return float(np.max(moved / [axis.cell for axis in self.axes]))

    def _update(self, path: _Path) -> None:
        """The E step gives the path back its part. The M step fits one parameter at a time."""
        self._residual += path.channel
        back = self._refined(path, 2, (path.spatial.conj()[:, None] @ self._residual)[:, 0])
        across = (self._residual @ back).reshape(self._shape)
        back = self._refined(path, 1, (path.waves[0].conj()[:, None] @ across)[:, 0])
        by_row = (across @ back)[..., 0]
        total = by_row[:, None] @ self._refined(path, 0, by_row)
        path.amplitudes = total[:, 0, 0] * path.wanted / self._size
        path.channel = (path.amplitudes[:, None] * path.spatial)[..., None] * path.waves[2][:, None]
        self._residual -= path.channel

    def _refined(self, path: _Path, number: int, signal: Complexes) -> Complexes:
        """Improve the wave along one axis, and return its conjugate as a column."""
        if (axis := self.axes[number]).limit:
            turned = signal * path.waves[number].conj()
            path.parameters[number] += axis.step(turned)
            path.waves[number] = axis.waves(path.parameters[number])
            if number < 2 and len(axis.radians) > 2:
                curve, curvatures = self._curves[number], path.curvatures[number]
                curvatures[:] = np.clip(curvatures + curve.step(turned), 0, curve.limit)
                path.waves[number] *= curve.waves(curvatures)
        return path.waves[number].conj()[..., None]

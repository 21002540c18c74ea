"""An array's shape, found from its antennas' positions, and its sliding sub-arrays."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from ..errors import UserError
from .capture import Complexes, Floats, Indices

# A wave is plane only across a few antennas. These sizes are the paper's.
_UNSPLIT_LINE, _LINE, _SQUARE = 12, 8, 6
_APART = 2.5  # spacings between two antennas, from which they are in different panels
_TOLERANCE = 0.1  # of the spacing: how far an antenna may be from its place in the grid


class Subarrays(NamedTuple):
    """All have one shape. A line is one row, and a lone antenna one row of one.

    A direction is a pair of sines: its parts along the two `axes`, up and along the rows.
    """

    members: Indices  # sub-array, row, column
    centres_m: Floats  # sub-array, xyz
    axes: Floats  # sub-array, 2, xyz. Zero where there is no second antenna
    steps_m: Floats  # between rows, and between columns
    panels: Indices  # the line or rectangle that each is a part of

    @property
    def middle(self) -> int:
        """The sub-array that represents the array: the middle one of the first panel."""
        return int((np.count_nonzero(self.panels == 0) - 1) // 2)

    @property
    def is_small_line(self) -> bool:
        return self.members.shape[:2] == (1, 1)

    @property
    def places_m(self) -> list[Floats]:
        """Of the rows and of the columns, from the centre."""
        sizes = zip(self.members.shape[1:], self.steps_m, strict=True)
        return [step_m * (np.arange(count) - (count - 1) / 2) for count, step_m in sizes]

    def steering(self, sines: Floats, wavelength_m: float) -> Complexes:
        """The steering vector of each direction, over rows and columns."""
        rows_m, columns_m = self.places_m
        ahead_m = sines[..., :1, None] * rows_m[:, None] + sines[..., 1:, None] * columns_m
        return np.asarray(np.exp(2j * np.pi * ahead_m / wavelength_m))

    def towards(self, places_m: Floats) -> Floats:
        """The direction of each place from each sub-array."""
        offsets_m = places_m[..., None, :] - self.centres_m
        lengths_m = np.linalg.norm(offsets_m, axis=-1, keepdims=True)
        return np.asarray((self.axes @ offsets_m[..., None])[..., 0] / np.maximum(lengths_m, 1e-9))


def degrees_of(sines: Floats) -> tuple[Floats, Floats]:
    """Azimuth and elevation. A line's azimuth is the angle from the plane across it."""
    elevation = np.arcsin(np.clip(sines[..., 0], -1, 1))
    azimuth = np.arcsin(np.clip(sines[..., 1] / np.cos(elevation), -1, 1))
    return np.degrees(azimuth), np.degrees(elevation)


def degrees_between(sines: Floats, others: Floats) -> Floats:
    """In azimuth, and in elevation."""
    return np.asarray(abs(np.subtract(degrees_of(sines), degrees_of(others))))


def subarrays_of(antennas_m: Floats) -> Subarrays:
    if len(antennas_m) == 1:
        lone = np.zeros((1, 1, 1), np.intp)
        return Subarrays(lone, antennas_m, np.zeros((1, 2, 3)), np.zeros(2), lone.ravel())
    apart_m = cdist(antennas_m, antennas_m)
    np.fill_diagonal(apart_m, np.inf)
    if not 0.999e-3 < apart_m.min() < 1:
        raise UserError(
            f"The nearest antennas are {apart_m.min():g} m apart. Give their positions in metres."
        )
    count, labels = connected_components(apart_m < _APART * apart_m.min(), directed=False)
    grids = [_grid(antennas_m, np.flatnonzero(labels == label)) for label in range(count)]
    shape, steps_m = grids[0][0].shape, np.linalg.norm(grids[0][1], axis=1)
    for members, steps in grids:
        if members.shape != shape or not np.allclose(np.linalg.norm(steps, axis=1), steps_m, 0.02):
            raise UserError(f"The array's parts differ in size or spacing. {_SHAPES}")
    side = _SQUARE if shape[0] > 1 else _LINE if shape[1] > _UNSPLIT_LINE else _UNSPLIT_LINE
    window = min(shape[0], side), min(shape[1], side)
    slid = [sliding_window_view(members, window).reshape(-1, *window) for members, _ in grids]
    members, panels = np.concatenate(slid), np.repeat(range(count), len(slid[0]))
    axes = np.array([steps for _, steps in grids]) / np.where(steps_m, steps_m, 1)[:, None]
    return Subarrays(members, antennas_m[members].mean(axis=(1, 2)), axes[panels], steps_m, panels)


_SHAPES = "ftmkit takes an evenly spaced line or rectangle, or several that are alike."


def _grid(antennas_m: Floats, numbers: Indices) -> tuple[Indices, Floats]:
    """A panel's antennas by row and column, and the steps to the next row and the next column."""
    points_m = antennas_m[numbers] - antennas_m[numbers[0]]
    if len(numbers) > 1:
        cells = _cells(points_m)
        shape = cells.max(axis=0) + 1
        design = np.column_stack([cells, np.ones(len(cells))])
        fitted = np.linalg.lstsq(design, points_m)[0]
        error_m = np.linalg.norm(design @ fitted - points_m, axis=1).max()
        full = len(np.unique(cells, axis=0)) == len(cells) == shape.prod()
        if full and error_m <= _TOLERANCE * np.linalg.norm(fitted[1]):
            members = numbers[np.lexsort(cells.T[::-1])].reshape(shape)
            return members, fitted[:2] * (shape > 1)[:, None]
    raise UserError(f"Antenna {numbers[0] + 1} is in no line or rectangle with others. {_SHAPES}")


def _cells(points_m: Floats) -> Indices:
    """Rows count upwards, and columns from the first antenna towards the last."""
    spreads, axes = np.linalg.svd(points_m - points_m.mean(axis=0), full_matrices=False)[1:]
    lengths_m = np.linalg.norm(points_m, axis=1)
    along = points_m[lengths_m.argsort()[1]]
    if spreads[1] < _TOLERANCE * np.linalg.norm(along) * np.sqrt(len(points_m)):
        ranks = (points_m @ axes[0] * np.sign(points_m[-1] @ axes[0])).argsort().argsort()
        return np.column_stack([np.zeros_like(ranks), ranks])
    is_across = abs(points_m @ along) < 0.3 * lengths_m * np.linalg.norm(along)
    across = points_m[np.where(is_across, lengths_m, np.inf).argmin()]
    up, along = sorted([across, along], key=lambda step: -round(abs(step[2]), 3))
    steps = np.array([-up if up[2] < -1e-3 else up, -along if points_m[-1] @ along < 0 else along])
    cells = np.rint(points_m @ np.linalg.pinv(steps)).astype(np.intp)
    return np.asarray(cells - cells.min(axis=0))

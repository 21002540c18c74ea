"""Files with the positions of a receiver's antennas."""

from pathlib import Path

import numpy as np

from ...anchors import read_positions
from ...errors import UserError
from ..capture import Floats
from . import arrays
from .setup import check_antennas

_MAX_GAP_M = 10  # between the two nearest; half a wavelength in millimetres is more


def read_antennas(path: Path) -> Floats:
    """In metres, from KU Leuven's array of millimetres or a table with x_m, y_m and perhaps z_m."""
    if _is_array(path):
        with path.open("rb") as file:
            antennas_m = arrays.real(arrays.load(file, str(path)), str(path)) / 1000
        if antennas_m.size > 3 and np.ptp(antennas_m, axis=0).max() < 1e-3:
            raise UserError(f"{path} has all antennas within 1 mm. A .npy must hold millimetres.")
    else:
        antennas_m = np.array([(*position, 0.0)[:3] for position in read_positions(path)])
    check_antennas(antennas_m, str(path))
    gaps_m = np.linalg.norm(np.diff(antennas_m, axis=0), axis=1)
    if len(gaps_m) and gaps_m.min() > _MAX_GAP_M:
        raise UserError(f"{path} has its antennas {gaps_m.min():g} m apart. Check the unit.")
    return antennas_m


def _is_array(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(arrays.MAGIC)) == arrays.MAGIC

"""A bare array, as in KU Leuven's massive MIMO set."""

import re
from pathlib import Path

import numpy as np

from ...errors import UserError
from ..capture import Capture, Floats
from . import arrays
from .antennas import read_antennas
from .setup import Setup

DESCRIPTION = "a complex NumPy array (.npy)"
MAX_BYTES = arrays.MAX_BYTES

_LEUVEN_SHAPE = (64, 100)
_LEUVEN_CARRIER_HZ, _LEUVEN_BANDWIDTH_HZ = 2.61e9, 20e6
_POSITIONS = "antenna_positions*.npy"
_NOT_COMPLEX = re.compile(rb"'descr': (\[|'.[^c])")


def recognises(head: bytes) -> bool:
    return head.startswith(arrays.MAGIC) and not _NOT_COMPLEX.search(head[:64])


def read(path: Path, setup: Setup) -> Capture:
    with path.open("rb") as file:
        csi = arrays.packets(arrays.load(file, "the array"), "the array")
    _, antennas, subcarriers = csi.shape
    carrier_hz, bandwidth_hz = setup.carrier_hz, setup.bandwidth_hz
    if (antennas, subcarriers) == _LEUVEN_SHAPE:
        carrier_hz = carrier_hz or _LEUVEN_CARRIER_HZ
        bandwidth_hz = bandwidth_hz or _LEUVEN_BANDWIDTH_HZ
    if not (carrier_hz and bandwidth_hz):
        raise UserError(
            f"it has {antennas} antennas and {subcarriers} subcarriers, and does not say at which "
            "frequencies. Give `carrier` GHZ and `bandwidth` MHZ."
        )
    offsets_hz = (np.arange(subcarriers) - (subcarriers - 1) / 2) * bandwidth_hz / subcarriers
    return Capture(csi, carrier_hz + offsets_hz, _antennas(path, antennas, setup))


def _antennas(path: Path, count: int, setup: Setup) -> Floats:
    for folder in path.resolve().parents[:2]:
        if not (files := sorted(folder.glob(_POSITIONS))):
            continue
        if files[1:] and setup.antennas_m is not None:
            break
        if files[1:]:
            both = f"{files[0]} and {files[1]}"
            raise UserError(f"both {both} lie near it. Name one as `antennas_m`.")
        if len(antennas_m := read_antennas(files[0])) != count:
            raise UserError(f"its antennas number {count}, but {files[0]} has {len(antennas_m)}.")
        setup.check_positions(antennas_m, str(files[0]))
        return antennas_m
    if (given_m := setup.antennas(count)) is None:
        raise UserError(
            f"it does not say where its antennas are, and there is no {_POSITIONS} in its folder "
            "or the one above. Give `antennas_m` FILE, or `spacing_m` METRES for a line."
        )
    return given_m

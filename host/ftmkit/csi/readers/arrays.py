"""NumPy's arrays, from files that may be damaged or may declare any size."""

import math
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from ...errors import UserError
from ..capture import Complexes, Floats

MAGIC = npy_format.MAGIC_PREFIX
MAX_VALUES = 25_000_000
MAX_BYTES = 420_000_000  # that many complex values, and their times


def load(file: IO[bytes], what: str) -> NDArray[Any]:
    try:
        is_first = npy_format.read_magic(file) == (1, 0)
        header = npy_format.read_array_header_1_0 if is_first else npy_format.read_array_header_2_0
        shape, _, dtype = header(file)
        if dtype.kind not in "iufc":
            raise UserError(f"{what} holds something other than numbers. Save a plain array.")
        if math.prod(shape) > MAX_VALUES:
            raise UserError(
                f"{what} has the shape {shape}: over the limit of {MAX_VALUES:,} values."
            )
        file.seek(0)
        array = npy_format.read_array(file, allow_pickle=False)
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError):
        raise UserError(f"{what} is cut short or damaged. Copy or save it again.") from None
    if file.read(1):
        raise UserError(f"{what} has more data than its shape holds. Save one array to a file.")
    return array


def real(array: NDArray[Any], what: str) -> Floats:
    if array.dtype.kind == "c" or not np.isfinite(array).all():
        raise UserError(f"{what} must hold real, finite numbers.")
    return array.astype(float)


def packets(array: NDArray[Any], what: str) -> Complexes:
    if array.dtype.kind != "c" or array.ndim not in (2, 3) or not array.size:
        raise UserError(
            f"{what} is {array.dtype.name} of the shape {array.shape}. It must be complex, as "
            "[antenna, subcarrier] or [packet, antenna, subcarrier]."
        )
    with np.errstate(invalid="ignore"):  # damage can make a signalling NaN
        return array.astype(complex, copy=False).reshape(-1, *array.shape[-2:])

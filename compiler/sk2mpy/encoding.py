"""How a float input becomes the integer code that `predict_int` takes."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from .ir import Floats, Ints, Record, as_float32

# What single precision holds exactly, so that the chip's float entry loses nothing.
EXACT = 2**24
MISSING = 2**30 - 1  # the code of NaN, in an input that may be missing


class Fixed(Record):
    """`x * 2**shift`, its fraction dropped, held within `low` and `high`."""

    kind: Literal["fixed"] = "fixed"
    shift: int = Field(ge=-100, le=100)
    low: int = Field(ge=-EXACT, le=EXACT)
    high: int = Field(ge=-EXACT, le=EXACT)

    def encode(self, values: Floats) -> Ints:
        return np.clip(self._scaled(values), self.low, self.high).astype(np.int64)

    def holds(self, values: Floats) -> NDArray[np.bool_]:
        scaled = self._scaled(values)
        return (self.low <= scaled) & (scaled <= self.high)

    def _scaled(self, values: Floats) -> Floats:
        return np.asarray(np.trunc(np.ldexp(as_float32(values), self.shift)))

    def decode(self, codes: Ints) -> Floats:
        return np.ldexp(codes.astype(np.float64), -self.shift)


class FloatOrder(Record):
    """The rank of `x` among the single-precision floats, so a tree's comparisons stay exact.

    To fit a small integer, sizes below 2**-64 share one rank, and so do those above 2**64.
    """

    kind: Literal["float_order"] = "float_order"
    high: ClassVar[int] = 2**30 - 2
    low: ClassVar[int] = -high
    floor_bits: ClassVar[int] = 63 << 23  # those of 2**-64

    def encode(self, values: Floats) -> Ints:
        bits = np.abs(as_float32(values)).astype(np.float32).view(np.int32).astype(np.int64)
        rank = np.clip(bits - self.floor_bits, 1, self.high) * (bits > 0)
        return np.where(values < 0, -rank, rank)

    def decode(self, codes: Ints) -> Floats:
        size = (np.abs(codes) + self.floor_bits).astype(np.int32).view(np.float32)
        return np.asarray(np.sign(codes) * size, dtype=np.float64)


Encoding = Annotated[Fixed | FloatOrder, Field(discriminator="kind")]

"""How a float input becomes the integer code that `predict_int` takes."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from .form import Floats, Form, Ints
from .graph import as_float32

# What single precision holds exactly, so that the chip's float entry loses nothing.
EXACT = 2**24
_INFINITY_BITS = 0x7F80_0000


class Fixed(Form):
    """`x * 2**shift`, its fraction dropped, held within `low` and `high`."""

    kind: Literal["fixed"] = "fixed"
    shift: int = Field(ge=-100, le=100)
    low: int = Field(ge=-EXACT, le=EXACT)
    high: int = Field(ge=-EXACT, le=EXACT)

    def encode(self, values: Floats) -> Ints:
        scaled = np.ldexp(as_float32(values), self.shift)
        return np.clip(scaled, self.low, self.high).astype(np.int64)

    def decode(self, codes: Ints) -> Floats:
        return np.ldexp(codes.astype(np.float64), -self.shift)


class FloatOrder(Form):
    """The bits of `abs(x)` in single precision, with the sign of `x`.

    Codes are ordered as the floats are, so a tree's comparisons stay exact.
    """

    kind: Literal["float_order"] = "float_order"

    @property
    def low(self) -> int:
        return -_INFINITY_BITS

    @property
    def high(self) -> int:
        return _INFINITY_BITS

    def encode(self, values: Floats) -> Ints:
        bits = np.abs(as_float32(values)).astype(np.float32).view(np.int32).astype(np.int64)
        return np.where(values < 0, -bits, bits)

    def decode(self, codes: Ints) -> Floats:
        size = np.abs(codes).astype(np.int32).view(np.float32).astype(np.float64)
        return np.where(codes < 0, -size, size)


Coding = Annotated[Fixed | FloatOrder, Field(discriminator="kind")]

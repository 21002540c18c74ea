"""Fixed-point values: how the inputs become them, and how a sum of them becomes the answer."""

import math
from dataclasses import dataclass

import numpy as np

from ..encoding import EXACT, Fixed
from ..errors import CompileError
from ..ir import Floats, Ints
from ..nodes import Affine
from ..stages import LIMIT, Rescale
from .scope import Scope

TINY = 1e-200  # stands in for zero under a division


@dataclass(frozen=True)
class Values:
    """Integers from 0 to `top`, each of which stands for `offset + step * value`."""

    offset: Floats
    step: Floats
    top: Ints
    usual: Floats  # where the rounding of weights is made to cancel

    def through(self, scalers: list[Affine]) -> "Values":
        offset, step = self.offset, self.step
        for scaler in scalers:
            offset, step = scaler.run(offset), step * np.divide(scaler.gain, scaler.scale)
        return Values(offset, step, self.top, self.usual)


@dataclass(frozen=True)
class Entry:
    """The inputs' codings, and the stage that makes values of the codes."""

    codings: list[Fixed]
    stage: Rescale
    values: Values

    @classmethod
    def of(cls, scope: Scope, bits: int) -> "Entry":
        codings = [_coding(low, high, scope.whole_inputs) for low, high in scope.ranges]
        low, high, shift = np.array([(each.low, each.high, each.shift) for each in codings]).T
        excess = bit_length(high - low) - bits
        up, down = np.maximum(-excess, 0), np.maximum(excess, 0)
        stage = Rescale(low=low.tolist(), high=high.tolist(), up=up.tolist(), down=down.tolist())
        middle = low + (2.0**down - 1) / 2  # of the codes that share the value 0
        top = (high - low) << up >> down
        return cls(
            codings, stage, Values(middle / 2.0**shift, 2.0 ** (excess - shift), top, top / 2)
        )

    def run(self, rows: Floats) -> Ints:
        codes = [coding.encode(column) for coding, column in zip(self.codings, rows.T, strict=True)]
        return self.stage.run(np.column_stack(codes))


def _coding(low: float, high: float, is_integer: bool) -> Fixed:
    shift = 0 if is_integer else fraction_bits(max(abs(low), abs(high)), EXACT - 1)
    return Fixed(shift=shift, low=math.floor(low * 2.0**shift), high=math.ceil(high * 2.0**shift))


@dataclass(frozen=True)
class Exit:
    """Terms are scaled by `scale`. Each is shifted by `shift`, and their sum `down` to `step`s."""

    step: float
    shift: int
    down: int

    @classmethod
    def of(cls, largest: float, scale: float, step: float | None) -> "Exit":
        """`largest` bounds the sum, and `scale` is the greatest that the terms can bear."""
        step = step or 2.0 ** -min(fraction_bits(largest, EXACT // 2), fraction_bits(1 / scale, 1))
        bits = min(fraction_bits(1 / step, scale), 30)
        down = min(bits, fraction_bits(largest / step + 1, 0.98 * LIMIT))
        if down < 0:
            finest = max(1 / scale, largest / EXACT)
            raise CompileError(f"output_step must be at least {finest:.2g} for these ranges.")
        return cls(step, bits - down, down)

    @classmethod
    def each(cls, largest: Floats, scale: Floats, scope: Scope) -> list["Exit"]:
        """One for each output."""
        rows = [*zip(largest.tolist(), scale.tolist(), strict=True)]
        steps = scope.steps([cls.of(*row, scope.output_step).step for row in rows])
        return [cls.of(*row, step) for row, step in zip(rows, steps, strict=True)]

    @property
    def scale(self) -> float:
        return 2.0 ** (self.shift + self.down) / self.step

    def start(self, bias: float) -> int:
        """The sum's first value, which also makes the last shift round to nearest."""
        return round(bias * 2.0**self.down / self.step) + (1 << self.down >> 1)


def step_for(values: Floats, bits: int = 16) -> float:
    """The finest power of two in which these values span `bits` bits, and stay exact."""
    largest = float(np.abs(values).max())
    span = float(np.ptp(values)) or largest / 2**bits
    return 2.0 ** -min(fraction_bits(span, 2**bits - 3), fraction_bits(largest, EXACT - 1))


def fraction_bits(largest: float, limit: float) -> int:
    """The greatest `bits` for which `largest * 2**bits` stays within `limit`."""
    return min(100, math.floor(math.log2(limit) - math.log2(largest))) if largest > 0 else 0


def bit_length(values: Floats | Ints) -> Ints:
    return np.asarray(np.frexp(values)[1], dtype=np.int64)


def rounded(values: Floats) -> Ints:
    """Those too large for a word stay too large, so that the proof fails."""
    return np.rint(np.clip(values, -(2.0**40), 2.0**40)).astype(np.int64)

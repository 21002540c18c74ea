"""Calling a module on the emulator: what it answers, and at what cost."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from building import native
from emulator import Chip
from paper_data import Floats

_COUNTED_ROWS, _FEWEST_ROWS = 200, 3
_PATIENCE = 150_000_000  # instructions a run, beyond which a slow module gets fewer rows
_COUNTING_HEAP_BYTES = 64_000_000  # enough with the collector off

# Rows and answers pass as bits, since this MicroPython reads and prints decimals inexactly.
_ROWS = """
import chip, gc, model
from array import array

x = array("f", open("rows.bin", "rb").read())
rows = (list(x[i : i + {inputs}]) for i in range(0, len(x), {inputs}))
"""
_ANSWER = """
answers = (model.predict(*row) for row in rows)
print(list(bytes(array("f", (float("nan") if each is None else each for each in answers)))))
"""
# The allocator searches from the first hole in the heap. So before each call, floats fill every
# hole below a new tuple. Its length varies, to average over the four places in a byte of the map.
_COUNT = """
def fill_holes(length, one=1.0):
    top = id((None,) * length)
    while id(one + one) < top:
        pass

def count(function, mark):
    gc.disable()
    fill_holes(250_000)
    for i, row in enumerate(rows):
        {arguments} = {given}
        fill_holes(256 + i % 19)
        mark()
        function({arguments})
        mark()

count(model.{entry}, chip.mark)
"""


def instructions(chip: Chip, mpy: bytes, rows: Floats, entry: str = "predict") -> int:
    """The mean of a call, less an empty one. Any entry but `predict` takes its row as a list."""
    spread = entry == "predict"
    first = _mean_count(chip, mpy, rows[:1], entry, spread)
    rows = _affordable(rows[:_COUNTED_ROWS], first)
    empty = _empty_call(chip, rows.shape[1] if spread else 1)
    return round(_mean_count(chip, mpy, rows, entry, spread) - empty)


def answers(chip: Chip, mpy: bytes, rows: Floats, instructions_a_call: int) -> Floats:
    """For all rows, or for the first ones if the module is very slow."""
    with _folder(mpy, _affordable(rows, instructions_a_call)) as folder:
        printed = chip.run(folder, _ROWS.format(inputs=rows.shape[1]) + _ANSWER)
    return np.frombuffer(bytes(json.loads(printed)), "<f4").astype(np.float64)


def import_cost(chip: Chip, mpy: bytes) -> tuple[int, int]:
    """Bytes of heap and of executable RAM."""
    with _folder(mpy, np.empty(0)) as folder:
        return chip.import_cost(folder, "model")


@cache
def _empty_call(chip: Chip, arguments: int) -> float:
    mpy = native(chip, "empty.c", arguments, "-O2")
    return _mean_count(chip, mpy, np.zeros((_COUNTED_ROWS, arguments)), "predict", True)


def _mean_count(chip: Chip, mpy: bytes, rows: Floats, entry: str, spread: bool) -> float:
    inputs = rows.shape[1]
    arguments = "".join(f"x{i}, " for i in range(inputs if spread else 1))
    script = (_ROWS + _COUNT).format(
        inputs=inputs, entry=entry, arguments=arguments, given="row" if spread else "row,"
    )
    with _folder(mpy, rows) as folder:
        return float(np.mean(chip.instructions(folder, script, _COUNTING_HEAP_BYTES)[::2]))


def _affordable(rows: Floats, instructions_a_call: float) -> Floats:
    return rows[: max(_FEWEST_ROWS, int(_PATIENCE / max(instructions_a_call, 1)))]


@contextmanager
def _folder(mpy: bytes, rows: Floats) -> Iterator[Path]:
    with TemporaryDirectory() as name:
        Path(name, "model.mpy").write_bytes(mpy)
        Path(name, "rows.bin").write_bytes(rows.astype("<f4").tobytes())
        yield Path(name)

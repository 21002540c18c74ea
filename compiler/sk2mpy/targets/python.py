"""Plain integer Python, for any MicroPython port and for CPython."""

import numpy as np

from .. import footprint
from ..codegen import Function, encoder, predictor
from ..codegen.tables import Table, plus
from ..program import Program
from .module import (
    LEN,
    Module,
    Order,
    buffers_of,
    function,
    module_source,
    predict_int_parts,
    sizes,
)

# An array is a copy of its literal, and the heap keeps both. So a larger table is read from bytes.
_LARGEST_ARRAY_BYTES = 1024


def emit(program: Program, order: Order) -> Module:
    source, arrays = source_of(program, order)
    return Module({f"{order.name}.py": source.encode()}, footprint.of_source(source, arrays))


def source_of(program: Program, order: Order) -> tuple[str, list[int]]:
    """With the sizes of the arrays that it makes."""
    encode, predict = encoder(program), predictor(program)
    tables = encode.tables | predict.tables
    spelt = {name: _spelt(name, table) for name, table in tables.items()}

    def load(array: str, index: str) -> str:
        return spelt[array][1].format(index) if array in spelt else f"{array}[{index}]"

    def as_locals(code: Function) -> list[str]:
        names = [part for name in code.tables for part in spelt[name][0]] + [*code.buffers]
        return [f"{name} = _{name.upper()}" for name in names]

    unpacked = [f'halves = unpack("<{2 * len(program.inputs)}H", floats)']
    parameters, checks, last = predict_int_parts(program, "x", "out")
    functions = [
        function("_encode(floats, codes)", unpacked + as_locals(encode), encode.spelt(load), []),
        function(
            f"predict_int({parameters})", checks + as_locals(predict), predict.spelt(load), last
        ),
    ][not order.floats :]
    constants = [
        f"_{n.upper()} = {text}\n" for parts, _ in spelt.values() for n, text in parts.items()
    ]
    middle = LEN + "".join(constants) + "".join(f"\n\n{each}" for each in functions)
    buffers = buffers_of(program, order.floats) | {
        f"_{n.upper()}": ("i", k) for n, k in predict.buffers.items()
    }
    source = module_source(program, order, "python", buffers, middle, "from struct import unpack\n")
    return source, sizes(buffers) + [table.size for table in tables.values() if _is_array(table)]


def _is_array(table: Table) -> bool:
    return table.width > 1 and table.size <= _LARGEST_ARRAY_BYTES


def _spelt(name: str, table: Table) -> tuple[dict[str, str], str]:
    """The source of each object that holds the table, and the format of a read."""
    items, offset = table.stored(signed=_is_array(table))
    if _is_array(table):
        return {
            name: f'array("{items.dtype.char}", {items.tobytes()!r})'
        }, f"{name}[{{0}}]{plus(offset)}"
    planes = items.view(np.uint8).reshape(-1, table.width).T.copy()
    reads = [f"{name}_{i}[{{0}}]" for i in range(table.width)]
    if table.width == 4:  # the sign
        planes[3] ^= 128
        reads[3] += " - 128"
    read = " | ".join(f"{each} << {8 * i}" if i else each for i, each in enumerate(reads))
    return {
        f"{name}_{i}": repr(plane.tobytes()) for i, plane in enumerate(planes)
    }, f"({read}){plus(offset)}"

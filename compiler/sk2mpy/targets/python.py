"""Plain integer Python, for any MicroPython port and for CPython."""

import numpy as np

from .. import footprint
from ..codegen import Function, predictor, probabilities
from ..codegen.tables import Table, plus
from ..encoding import FloatOrder
from ..program import Program
from .module import (
    Module,
    Order,
    answer_lines,
    arguments,
    buffers_of,
    encoding_in_predict,
    function,
    module_source,
    predict_int_parts,
    predict_proba_source,
    sizes,
    stores,
)
from .unrolled import Unrolled, unrolled

# An array is a copy of its literal, and the heap keeps both. So a larger table is read from bytes.
_LARGEST_ARRAY_BYTES = 1024


# A word is the upper half of a float, which stays a small integer.
_FIELDS = {
    "words": "halves[2 * {0} + 1]",
    "exponent": "word >> 7 & 255",
    "fraction": "(word & 127) << 16 | halves[2 * {0}]",
    "sign": "word >> 15",
    "rank": f"(word & 32767) - {FloatOrder.floor_bits >> 16} << 16 | halves[2 * {{0}}]",
}


def emit(program: Program, order: Order) -> Module:
    tree = unrolled(program, order.spare_bytes) if order.floats else None
    source, arrays = source_of(program, order, tree)
    return Module({f"{order.name}.py": source.encode()}, footprint.of_source(source, arrays))


def source_of(
    program: Program, order: Order, tree: Unrolled | None = None
) -> tuple[str, list[int]]:
    """With the sizes of the objects that it makes."""
    encode, predict = encoding_in_predict(program), predictor(program)
    shares = probabilities(program) if order.floats else None
    encodes = order.floats and bool(shares or not tree)
    used = [*[encode] * encodes, predict, *[shares] * bool(shares)]
    tables = {name: table for code in used if code for name, table in code.tables.items()}
    spelt = {name: _spelt(name, table) for name, table in tables.items()}

    def load(array: str, index: str) -> str:
        if array in _FIELDS:
            return _FIELDS[array].format("i" if program.inputs[1:] else 0)
        return spelt[array][1].format(index) if array in spelt else f"{array}[{index}]"

    def defined(signature: str, first: list[str], code: Function, last: list[str]) -> str:
        names = [part for name in code.tables for part in spelt[name][0]] + [*code.buffers]
        as_locals = [f"{name} = _{name.upper()}" for name in names]
        return function(signature, first + as_locals, code.spelt(load), last)

    parameters, checks, last = predict_int_parts(program, "x", "out", "len({})")
    functions = [defined(f"predict_int({parameters})", checks, predict, last)]
    classify = "_classify" if tree else "predict"
    if encodes:
        first = [*stores(program, "_FLOATS"), "codes = _CODES"]
        first += [f'halves = unpack("<{2 * len(program.inputs)}H", _FLOATS)']
        last = answer_lines(program, "codes")
        functions += [defined(f"{classify}({arguments(program)})", first, encode, last)]
    if shares:
        functions += [defined("_probabilities(shares)", [], shares, [])]
        functions += [predict_proba_source(program, classify)]
    functions += [tree.source] if tree else []
    constants = [
        f"_{n.upper()} = {text}\n" for parts, _ in spelt.values() for n, text in parts.items()
    ]
    body = "".join(constants) + "".join(f"\n\n{each}" for each in functions)
    buffers = buffers_of(program, encodes) | {
        f"_{n.upper()}": ("i", k) for code in used if code for n, k in code.buffers.items()
    }
    buffers |= {"_CODES": ("i", len(program.inputs))} if encodes else {}
    imports = "from array import array\n" * (not buffers) + "from struct import unpack\n"
    source = module_source(program, order, "python", buffers, body, imports)
    arrays = [table.size for table in tables.values() if _is_array(table)]
    return source, sizes(buffers) + arrays + (tree.objects if tree else [])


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

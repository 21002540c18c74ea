"""Machine code in a .mpy, made by mpy-cross from viper source.

Viper does not optimise, so the source is shaped for the code that it emits.
"""

import ast
from functools import lru_cache
from typing import Any

from .. import footprint
from ..codegen import Function, encoder, predictor
from ..codegen.specialise import number
from ..codegen.tables import in_one_block, plus
from ..mpycross import cross_compile, word_bits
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


def emit(program: Program, order: Order) -> Module:
    middle, words = _functions(program, word_bits(order.arch), order.floats)
    buffers = buffers_of(program, order.floats) | ({"_WORK": ("i", words)} if words else {})
    source = module_source(program, order, f"viper for {order.arch}", buffers, middle)
    mpy = cross_compile(source, f"{order.name}.py", order.arch)
    # The source is for reading. As `name`.py it would be imported in place of the .mpy.
    files = {f"{order.name}.mpy": mpy, f"{order.name}.viper.py": source.encode()}
    return Module(files, footprint.of_mpy(mpy, sizes(buffers)))


@lru_cache(4)
def _functions(program: Program, bits: int, floats: bool) -> tuple[str, int]:
    """Their source with the tables, and the words that their buffers take."""
    encode, predict = encoder(program), predictor(program)
    memory = _Memory(encode, predict, bits)
    parameters, checks, last = predict_int_parts(program, "codes", "answers")
    casts = ["x = ptr32(codes)"] + ["out = ptr32(answers)"] * (not last)
    # The first two variables get registers, and on some chips three. The parameters come first.
    hottest = predict.hottest(2)
    registers = [" = ".join([*hottest, "0"])] * bool(hottest)
    signature = f"predict_int({parameters}){' -> int' * bool(last)}"
    functions = [
        memory.function("_encode(halves: ptr16, codes: ptr32) -> int", [], encode, []),
        memory.function(signature, registers + checks + casts, predict, last),
    ][not floats :]
    middle = LEN + f"_TABLES = const({memory.block!r})\n" * bool(memory.block)
    return middle + "".join(f"\n\n@micropython.viper\n{each}" for each in functions), memory.words


class _Memory:
    """Taking an object's address is slow, so all tables share one object, and so do all buffers."""

    def __init__(self, encode: Function, predict: Function, bits: int) -> None:
        self._stored = in_one_block(encode.tables | predict.tables, signed=False)
        # A 64-bit viper reads ptr32 unsigned.
        self._signed = " << 32 >> 32" if bits == 64 else ""
        self._places: dict[str, int] = {}
        self.block, self.words = b"", 0
        for name, (items, _) in self._stored.items():
            self._places[name] = len(self.block)
            self.block += items.tobytes()
        for name, size in predict.buffers.items():
            self._places[name] = 4 * self.words
            self.words += size

    def function(self, signature: str, first: list[str], code: Function, last: list[str]) -> str:
        pointers = {"tables": "int(ptr8(_TABLES))"} if code.tables else {}
        pointers |= {"work": "int(ptr8(_WORK))"} if code.buffers else {}
        pointers |= {name: f"ptr32(work + {self._places[name]})" for name in code.buffers}

        def load(array: str, index: str) -> str:
            if array not in self._stored:
                return f"{array}[{index}]" + self._signed * (array != "halves")
            items, offset = self._stored[array]
            index, skipped = _less_constant(index)  # which moves into a pointer of its own
            pointer = f"{array}_{skipped}" if skipped else array
            place = self._places[array] + skipped * items.itemsize
            pointers[pointer] = f"ptr{8 * items.itemsize}(tables + {place})"
            return f"{pointer}[{index}]" + (self._signed if items.itemsize == 4 else plus(offset))

        body = [_VariableLast().visit(statement) for statement in code.spelt(load)]
        lines = [f"{name} = {value}" for name, value in pointers.items()]
        return function(signature, first + lines, body, last)


def _less_constant(index: str) -> tuple[str, int]:
    match ast.parse(index, mode="eval").body:
        case ast.BinOp(left=rest, op=ast.Add(), right=last) if constant := number(last):
            return ast.unparse(rest), constant
    return index, 0


class _VariableLast(ast.NodeTransformer):
    """In `total += term`, `total` would wait on the stack while the term is worked out."""

    def visit_AugAssign(self, node: Any) -> Any:
        if isinstance(node.op, ast.Add) and isinstance(node.value, ast.BinOp | ast.Subscript):
            return ast.Assign([node.target], ast.BinOp(node.value, node.op, node.target), lineno=0)
        return node

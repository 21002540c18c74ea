"""Machine code in a .mpy, made by mpy-cross from viper source.

Viper does not optimise, so the source is shaped for the code that it emits.
"""

import ast
from dataclasses import replace
from functools import lru_cache
from typing import Any

from .. import footprint
from ..codegen import ANSWER, WORD_FIELDS, Function, encoder, probabilities
from ..codegen.specialise import number
from ..codegen.tables import block_of, in_one_block, places, plus
from ..encoding import FloatOrder
from ..mpycross import cross_compile, word_bits
from ..program import Program
from ..stages import trees_of
from .module import (
    Module,
    Order,
    answer_lines,
    arguments,
    buffers_of,
    encoding_in_predict,
    function,
    module_source,
    no_answer,
    predict_int_parts,
    predict_proba_source,
    sizes,
    stores,
)
from .speed import Walk, fastest_walk

_SPLIT_BYTES = 140  # of RAM, in `predict` and in `predict_int`
_LEN = "_len = len  # a global is found sooner than a built-in\n"

# Viper gives a conditional expression the type of its last branch. So `x if yes else 0` is the
# word that stands for the object x, and `word if yes else ""` is the object again.
_OPENING = """\
x = codes = ptr32(_FLOATS)
yes = 1
held = ptr32(1.0 if yes else 0)
boxed = 0  # the type of a float, on a port that keeps its 32 bits in the word after that
if not int(held) & 3 and held[1] == 0x3F800000:
    boxed = held[0]"""
_UNBOXED = """\
held = ptr32(codes[{0}])
if not int(held) & 3 and not held[0] ^ boxed:
    word = held[1]
else:
    _FLOATS[{0}] = held if yes else ""
    word = codes[{0}]"""


def emit(program: Program, order: Order) -> Module:
    body, words, objects = _functions(
        program, word_bits(order.arch), order.floats, order.spare_bytes
    )
    buffers = buffers_of(program, order.floats) | ({"_WORK": ("i", words)} if words else {})
    source = module_source(program, order, f"viper for {order.arch}", buffers, body)
    mpy = cross_compile(source, f"{order.name}.py", order.arch)
    # The source is for reading. As `name`.py it would be imported in place of the .mpy.
    files = {f"{order.name}.mpy": mpy, f"{order.name}.viper.py": source.encode()}
    return Module(files, footprint.of_mpy(mpy, sizes(buffers) + objects))


@lru_cache(4)
def _functions(
    program: Program, bits: int, floats: bool, spare_bytes: int
) -> tuple[str, int, list[int]]:
    """Their source with the tables, the words of their buffers, and the sizes of other objects."""
    is_tree = sum(len(trees_of(stage)) for stage in program.stages) == 1
    # Bytecode takes 1,000 instructions more to read the floats, and 400 bytes less.
    is_native = floats and bits == 32 and program.answers == 1 and program.is_proportional
    is_native &= bool(program.classifier or (is_tree and spare_bytes))
    walk = fastest_walk(program, spare_bytes * (is_native and is_tree), _SPLIT_BYTES)
    shares = probabilities(program) if floats else None
    memory = _Memory([*[encoder(program)] * floats, walk.code, *([shares] if shares else [])], bits)

    functions = [_predict_int(program, walk, memory)]
    if is_native:
        functions += [_native_predict(program, walk if is_tree else None, memory)]
    elif floats:  # the codes take the floats' place
        lines = [*stores(program, "_FLOATS"), "if not _encode(_FLOATS):"]
        lines += [f"    return {no_answer(program)}", *answer_lines(program, "_FLOATS")]
        encode = memory.function(
            "_encode(words: ptr32) -> int", ["codes = words"], encoder(program), []
        )
        functions += [encode, function(f"predict({arguments(program)})", lines, [], [])]
    if shares:
        functions += [memory.function("_probabilities(shares: ptr32)", [], shares, [])]
        functions += [predict_proba_source(program)]
    block = block_of(memory.stored)
    body = _LEN + f"_TABLES = const({block!r})\n" * bool(block) + walk.floats_source(memory.stored)
    return body + "".join(f"\n\n{each}" for each in functions), memory.words, walk.objects


def _predict_int(program: Program, walk: Walk, memory: "_Memory") -> str:
    parameters, checks, last = predict_int_parts(program, "codes", "answers", "int(_len({}))")
    casts = ["x = ptr32(codes)"] + ["out = ptr32(answers)"] * (not last)
    # The first two variables get registers, and on some chips three. The parameters come first.
    hottest = walk.code.hottest(2)
    registers = [" = ".join([*hottest, "0"])] * bool(hottest)
    signature = f"predict_int({parameters}){' -> int' * bool(last)}"
    return memory.function(signature, registers + checks + casts, walk.plain, last)


def _native_predict(program: Program, walk: Walk | None, memory: "_Memory") -> str:
    """It reads the floats' bits where they are, and makes the `walk` without a second call."""
    first = [*_OPENING.splitlines(), *stores(program, "codes", "{} if yes else 0")]
    code, last = encoding_in_predict(program), answer_lines(program, "_FLOATS")
    code = replace(code, body=_Unboxing().visit(ast.Module(code.body, [])).body)
    if walk:
        code = Function(
            code.body + walk.code.body, code.tables | walk.code.tables, walk.code.buffers
        )
        last = [f'return ({ANSWER} << 1 | 1 if yes else "") * OUTPUT_STEP']  # as a small integer
        if program.classifier or walk.leaves:
            last = [f"return {'_LEAVES' if walk.leaves else 'CLASSES'}[{ANSWER}]"]
    return memory.function(f"predict({arguments(program)})", first, code, last)


class _Unboxing(ast.NodeTransformer):
    def visit_Assign(self, node: Any) -> Any:
        if ast.unparse(node).startswith("word = words["):
            return ast.parse(_UNBOXED.format(ast.unparse(node.value.slice))).body
        return node


class _Memory:
    """Taking an object's address is slow, so all tables share one object, and so do all buffers."""

    def __init__(self, functions: list[Function], bits: int) -> None:
        tables = {name: table for code in functions for name, table in code.tables.items()}
        self.stored = in_one_block(tables, signed=False)
        self._places, self.words = places(self.stored), 0
        for name, size in {n: k for code in functions for n, k in code.buffers.items()}.items():
            self._places[name] = 4 * self.words
            self.words += size
        # A 64-bit viper reads ptr32 unsigned.
        self._signed = " << 32 >> 32" if bits == 64 else ""
        bare = f"int(uint(word << {bits - 31}) >> {bits - 31})"  # a mask would be no small integer
        self._fields = WORD_FIELDS | {"rank": f"{bare} - {FloatOrder.floor_bits}"}

    def function(self, signature: str, first: list[str], code: Function, last: list[str]) -> str:
        pointers = {"tables": "int(ptr8(_TABLES))"} if code.tables else {}
        pointers |= {"work": "int(ptr8(_WORK))"} if code.buffers else {}
        pointers |= {name: f"ptr32(work{plus(self._places[name])})" for name in code.buffers}

        def load(array: str, index: str) -> str:
            if array not in self.stored:
                return self._fields.get(array, f"{array}[{index}]{self._signed}")
            items, offset = self.stored[array]
            index, skipped = _less_constant(index)  # which moves into a pointer of its own
            pointer = f"{array}_{skipped}" if skipped else array
            place = self._places[array] + skipped * items.itemsize
            pointers[pointer] = f"ptr{8 * items.itemsize}(tables{plus(place)})"
            return f"{pointer}[{index}]" + (self._signed if items.itemsize == 4 else plus(offset))

        body = _Shaped().visit(ast.Module(code.spelt(load), [])).body
        lines = [f"{name} = {value}" for name, value in pointers.items()]
        return "@micropython.viper\n" + function(signature, first + lines, body, last)


def _less_constant(index: str) -> tuple[str, int]:
    match ast.parse(index, mode="eval").body:
        case ast.BinOp(left=rest, op=ast.Add(), right=last) if constant := number(last):
            return ast.unparse(rest), constant
    return index, 0


class _Shaped(ast.NodeTransformer):
    def visit_For(self, node: Any) -> Any:
        """A `for` keeps its counter and its limit on the stack."""
        counter, (start, stop) = node.target.id, ["0", *map(ast.unparse, node.iter.args)][-2:]
        if not stop.isidentifier() and not stop.isdigit():
            return self.generic_visit(node)
        # No kernel starts a loop past its end, and `^` is quicker than a comparison.
        source = f"{counter} = {start}\nwhile {counter} ^ {stop}: {counter} += 1"
        first, loop = ast.parse(source).body
        loop.body[:0] = self.generic_visit(node).body  # type: ignore[attr-defined]
        return [first, loop]

    def visit_AugAssign(self, node: Any) -> Any:
        """In `total += term`, `total` would wait on the stack while the term is worked out."""
        if isinstance(node.op, ast.Add) and isinstance(node.value, ast.BinOp | ast.Subscript):
            return ast.Assign([node.target], ast.BinOp(node.value, node.op, node.target), lineno=0)
        return node

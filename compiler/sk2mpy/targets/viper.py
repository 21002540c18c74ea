"""Machine code in a .mpy, made by mpy-cross from viper source.

Viper does not optimise, so the source is shaped for the code that it emits.
"""

import ast
from functools import lru_cache
from typing import Any

from .. import footprint
from ..codegen import ANSWER, WORD_FIELDS, Function, encoder, predictor, probabilities
from ..codegen.specialise import copied, number
from ..codegen.tables import in_one_block, plus
from ..mpycross import cross_compile, word_bits
from ..program import Program
from ..stages import trees_of
from .module import (
    LEN,
    Module,
    Order,
    answer_lines,
    arguments,
    buffers_of,
    function,
    module_source,
    no_answer,
    predict_int_parts,
    predict_proba_source,
    predict_source,
    sizes,
)

# Viper gives a conditional expression the type of its last branch. So `x if yes else 0` is the
# word that stands for the object x, and `word if yes else ""` is the object again.
_OPENING = """\
yes = 1
word = 1.0 if yes else 0
boxed = 0  # the type of a float, on a port that keeps its 32 bits in the word after that
if not word & 3 and ptr32(word)[1] == 0x3F800000:
    boxed = ptr32(word)[0]"""
_UNBOXED = """\
word = codes[i]
if not word & 3 and ptr32(word)[0] == boxed:
    word = ptr32(word)[1]
else:
    _FLOATS[0] = word if yes else ""
    word = ptr32(_FLOATS)[0]"""


def emit(program: Program, order: Order) -> Module:
    body, words = _functions(program, word_bits(order.arch), order.floats)
    buffers = buffers_of(program, order.floats) | ({"_WORK": ("i", words)} if words else {})
    source = module_source(program, order, f"viper for {order.arch}", buffers, body)
    mpy = cross_compile(source, f"{order.name}.py", order.arch)
    # The source is for reading. As `name`.py it would be imported in place of the .mpy.
    files = {f"{order.name}.mpy": mpy, f"{order.name}.viper.py": source.encode()}
    return Module(files, footprint.of_mpy(mpy, sizes(buffers)))


@lru_cache(4)
def _functions(program: Program, bits: int, floats: bool) -> tuple[str, int]:
    """Their source with the tables, and the words that their buffers take."""
    encode, predict = encoder(program), predictor(program)
    shares = probabilities(program) if floats else None
    memory = _Memory([*[encode] * floats, predict, *([shares] if shares else [])], bits)
    parameters, checks, last = predict_int_parts(program, "codes", "answers")
    casts = ["x = ptr32(codes)"] + ["out = ptr32(answers)"] * (not last)
    # The first two variables get registers, and on some chips three. The parameters come first.
    hottest = predict.hottest(2)
    registers = [" = ".join([*hottest, "0"])] * bool(hottest)
    signature = f"predict_int({parameters}){' -> int' * bool(last)}"
    functions = [memory.function(signature, registers + checks + casts, predict, last)]
    if floats and bits == 32 and program.answers == 1 and not program.ceiling and MODE(program):
        functions += [_native_predict(program, memory)]
    elif floats:
        functions += [memory.function("_encode(words: ptr32, codes: ptr32) -> int", [], encode, [])]
        functions += [predict_source(program)]
    if shares:
        functions += [memory.function("_probabilities(shares: ptr32)", [], shares, [])]
        functions += [predict_proba_source(program)]
    body = LEN + f"_TABLES = const({memory.block!r})\n" * bool(memory.block)
    return body + "".join(f"\n\n{each}" for each in functions), memory.words


import os

MODE = lambda p: int(os.environ.get("MODE", 1))


def _native_predict(program: Program, memory: "_Memory") -> str:
    """It reads the floats' bits where they are, and walks a single tree without a second call."""
    encode, predict = encoder(program), predictor(program)
    first = ["x = codes = ptr32(_CODES)", *_OPENING.splitlines()]
    first += [f"codes[{i}] = x{i} if yes else 0" for i in range(len(program.inputs))]
    body = _Entry(no_answer(program)).visit(ast.Module(copied(encode.body[:-1]), [])).body
    code, last = Function(body, encode.tables, {}), answer_lines(program)
    if sum(len(trees_of(stage)) for stage in program.stages) == 1:
        code = Function(body + predict.body, encode.tables | predict.tables, predict.buffers)
        small_integer = f'({ANSWER} << 1 | 1 if yes else "")'
        last = [f"return {small_integer} * OUTPUT_STEP"]
        last = [f"return CLASSES[{ANSWER}]"] if program.classifier else last
    return memory.function(f"predict({arguments(program)})", first, code, last)


class _Entry(ast.NodeTransformer):
    """Makes the encoder's statements those of `predict`."""

    def __init__(self, refusal: str) -> None:
        self._refusal = refusal

    def visit_Return(self, node: ast.Return) -> ast.stmt:
        return ast.parse(f"return {self._refusal}").body[0]

    def visit_Assign(self, node: Any) -> Any:
        if ast.unparse(node).startswith("word = words["):
            return ast.parse(_UNBOXED.replace("[i]", f"[{ast.unparse(node.value.slice)}]")).body
        return node


class _Memory:
    """Taking an object's address is slow, so all tables share one object, and so do all buffers."""

    def __init__(self, functions: list[Function], bits: int) -> None:
        tables = {name: table for code in functions for name, table in code.tables.items()}
        self._stored = in_one_block(tables, signed=False)
        # A 64-bit viper reads ptr32 unsigned.
        self._signed = " << 32 >> 32" if bits == 64 else ""
        self._places: dict[str, int] = {}
        self.block, self.words = b"", 0
        for name, (items, _) in self._stored.items():
            self._places[name] = len(self.block)
            self.block += items.tobytes()
        for name, size in {n: k for code in functions for n, k in code.buffers.items()}.items():
            self._places[name] = 4 * self.words
            self.words += size

    def function(self, signature: str, first: list[str], code: Function, last: list[str]) -> str:
        pointers = {"tables": "int(ptr8(_TABLES))"} if code.tables else {}
        pointers |= {"work": "int(ptr8(_WORK))"} if code.buffers else {}
        pointers |= {name: f"ptr32(work + {self._places[name]})" for name in code.buffers}

        def load(array: str, index: str) -> str:
            if array not in self._stored:
                return WORD_FIELDS.get(array, f"{array}[{index}]{self._signed}")
            items, offset = self._stored[array]
            index, skipped = _less_constant(index)  # which moves into a pointer of its own
            pointer = f"{array}_{skipped}" if skipped else array
            place = self._places[array] + skipped * items.itemsize
            pointers[pointer] = f"ptr{8 * items.itemsize}(tables + {place})"
            return f"{pointer}[{index}]" + (self._signed if items.itemsize == 4 else plus(offset))

        body = [_VariableLast().visit(statement) for statement in code.spelt(load)]
        lines = [f"{name} = {value}" for name, value in pointers.items()]
        return "@micropython.viper\n" + function(signature, first + lines, body, last)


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

"""Machine code in a .mpy, made by mpy-cross from viper source."""

from .. import footprint
from ..mpycross import cross_compile, word_bits
from ..program import Program
from ..routine import Routine, encoder, predictor
from ..routine.tables import in_one_block, plus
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
    encode, predict = encoder(program), predictor(program)
    # Taking an object's address is slow, so all tables share one object, and so do all buffers.
    stored = in_one_block(encode.tables | predict.tables, signed=False)
    places, data = {}, b""
    for name, (items, _) in stored.items():
        places[name] = f"ptr{8 * items.itemsize}(tables + {len(data)})"
        data += items.tobytes()
    words = 0
    for name, size in predict.buffers.items():
        places[name] = f"ptr32(work + {4 * words})"
        words += size

    def load(array: str, index: str) -> str:
        item = f"{array}[{index}]"
        if array in stored and stored[array][0].itemsize < 4:
            return item + plus(stored[array][1])
        # A 64-bit viper reads ptr32 unsigned.
        return item if array == "halves" or word_bits(order.arch) == 32 else f"{item} << 32 >> 32"

    def pointers(routine: Routine) -> list[str]:
        lines = ["tables = int(ptr8(_TABLES))"] * bool(routine.tables)
        lines += ["work = int(ptr8(_WORK))"] * bool(routine.buffers)
        return lines + [f"{name} = {places[name]}" for name in routine.tables | routine.buffers]

    parameters, checks, last = predict_int_parts(program, "codes", "answers")
    casts = ["x = ptr32(codes)"] + ["out = ptr32(answers)"] * (not last)
    # Viper gives registers to the first three variables, the parameters among them.
    hottest = predict.hottest(2 if last else 1)
    registers = [" = ".join([*hottest, "0"])] * bool(hottest)
    functions = [
        function(
            "_encode(halves: ptr16, codes: ptr32) -> int", pointers(encode), encode.spelt(load), []
        ),
        function(
            f"predict_int({parameters}){' -> int' * bool(last)}",
            registers + checks + casts + pointers(predict),
            predict.spelt(load),
            last,
        ),
    ]
    middle = LEN + f"_TABLES = const({data!r})\n" * bool(data)
    middle += "".join(f"\n\n@micropython.viper\n{each}" for each in functions)
    buffers = buffers_of(program) | ({"_WORK": ("i", words)} if words else {})
    source = module_source(program, order, f"viper for {order.arch}", buffers, middle)
    mpy = cross_compile(source, f"{order.name}.py", order.arch)
    # The source is for reading. As `name`.py it would be imported in place of the .mpy.
    files = {f"{order.name}.mpy": mpy, f"{order.name}.viper.py": source.encode()}
    return Module(files, footprint.of_mpy(mpy, sizes(buffers)))

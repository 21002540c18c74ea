"""C99 that allocates nothing, and its bindings as a native module and as a user C module."""

from collections.abc import Mapping
from importlib.resources import files as package_files
from string import Template
from textwrap import fill, indent

from ... import footprint
from ...codegen import ANSWER, Function, encoder, predictor
from ...codegen.tables import in_one_block, plus
from ...ir import Ints
from ...program import Program
from ..module import Module, Order, buffers_of, header, input_lines, module_source, sizes, takes
from . import native
from .syntax import function_body


def folder_of(name: str) -> str:
    """Where the bindings go, so that `name`.c and `name`.h can be taken without them."""
    return f"{name}_module"


def source_names(name: str) -> list[str]:
    return [*_templates(name), f"{folder_of(name)}/floats.py"]


def _templates(name: str) -> dict[str, str]:
    """That of each file."""
    folder = folder_of(name)
    bindings = {
        f"{folder}/{each}": each for each in ("binding.c", "micropython.mk", "micropython.cmake")
    }
    return {
        f"{name}.c": "model.c",
        f"{name}.h": "model.h",
        f"{folder}/Makefile": "native.mk",
    } | bindings


def emit(program: Program, order: Order) -> Module:
    encode, predict = encoder(program), predictor(program)
    stored = in_one_block(encode.tables | predict.tables, signed=True)
    block = b"".join(items.tobytes() for items, _ in stored.values())
    one = len(program.output_steps) == 1
    name, folder = order.name, folder_of(order.name)
    parts = {
        "header": header("//", "C"),
        "hash_header": header("#", "C"),
        "name": name,
        "NAME": name.upper(),
        "arch": order.arch,
        "inputs": input_lines(program, "//"),
        "names": ", ".join(map(_string, program.names)),
        "input_count": len(program.inputs),
        "output_count": len(program.output_steps),
        "takes": takes(program),
        "steps": ", ".join(f"{step!r}f" for step in program.output_steps),
        "tables": _tables(name, stored) if stored else "",
        "encode": _body(encode, stored, []),
        "predict": _body(predict, stored, [f"out[0] = {ANSWER};"] * one),
    }
    texts = {file: _filled(template, parts) for file, template in _templates(name).items()}
    buffers = buffers_of(program)
    middle = f"_TABLES = {block!r}\n_use(_TABLES)  # binding.c has this, _encode and predict_int\n"
    texts[f"{folder}/floats.py"] = module_source(program, order, "C", buffers, middle)
    files = {file: text.encode() for file, text in texts.items()}
    if mpy := native.build(files, folder, order):
        return Module({f"{name}.mpy": mpy} | files, footprint.of_mpy(mpy, sizes(buffers)))
    return Module(files, footprint.Footprint(len(block), 0, 0))


def _filled(template: str, parts: Mapping[str, object]) -> str:
    text = package_files(__name__).joinpath("templates", template).read_text(encoding="utf-8")
    return Template(text).substitute(parts)


def _body(code: Function, stored: dict[str, tuple[Ints, int]], last: list[str]) -> str:
    def load(array: str, index: str) -> str:
        return (
            f"tables.{array}[{index}]{plus(stored[array][1])}"
            if array in stored
            else f"{array}[{index}]"
        )

    buffers = [f"int32_t {name}[{size}];" for name, size in code.buffers.items()]
    return indent("\n".join(buffers + function_body(code.spelt(load)) + last), "    ")


def _tables(name: str, stored: dict[str, tuple[Ints, int]]) -> str:
    fields, initialisers = [], []
    for field, (items, _) in stored.items():
        fields.append(f"    {items.dtype.name}_t {field}[{len(items)}];")
        numbers = fill(", ".join(map(str, items.tolist())), 92)
        initialisers.append(f"    {{ // {field}\n{indent(numbers, 8 * ' ')}\n    }},")
    parts = {"name": name, "fields": "\n".join(fields), "items": "\n".join(initialisers)}
    return _filled("tables.c", parts)


def _string(text: str) -> str:
    """Nothing but letters and digits stays as it is, so no name can end the literal."""
    return (
        '"' + "".join(chr(b) if bytes([b]).isalnum() else f"\\{b:03o}" for b in text.encode()) + '"'
    )

"""C99 that allocates nothing, and its bindings as a native module and as a user C module."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files as package_files
from string import Template
from textwrap import fill, indent

from ... import footprint
from ...codegen import ANSWER, SCORES, WORD_FIELDS, Function, encoder, probabilities
from ...codegen.tables import Stored, block_of, in_one_block, plus
from ...program import Program
from ..module import Module, Order, header, input_lines, module_source, takes
from ..speed import Walk, fastest_walk
from . import native
from .answers import classifier_parts, regressor_parts, string
from .syntax import function_body

_SPLIT_BYTES = 40  # of RAM, since code passes through the heap
_OF_EACH_KIND = ("functions.c", "floats.c", "declarations.h", "binding.c")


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
    walk = fastest_walk(program, order.spare_bytes, _SPLIT_BYTES)
    functions = [encoder(program), walk.code, probabilities(program)]
    tables = {name: table for code in functions if code for name, table in code.tables.items()}
    stored = in_one_block(tables, signed=True)
    block = block_of(stored)
    name, folder, parts = order.name, folder_of(order.name), _parts(program, order, walk, stored)
    texts = {file: _filled(template, parts) for file, template in _templates(name).items()}
    answers = "_LEAVES" if walk.leaves else parts["answers_name"]
    body = f"_TABLES = {block!r}\n{walk.floats_source(stored)}"
    body += f"_use(_TABLES, {answers}, 1.0)  # binding.c has this, and the module's functions\n"
    texts[f"{folder}/floats.py"] = module_source(
        program, replace(order, meta=order.meta or {}), "C", {}, body
    )
    files = {file: text.encode() for file, text in texts.items()}
    if mpy := native.build(files, folder, order):
        return Module({f"{name}.mpy": mpy} | files, footprint.of_mpy(mpy, walk.objects))
    return Module(files, footprint.Footprint(len(block), 0, 0))


def _parts(program: Program, order: Order, walk: Walk, stored: Stored) -> dict[str, object]:
    """What fills the templates."""
    name, head, shares = order.name, program.classifier, probabilities(program)
    last = [f"out[0] = {ANSWER};"] * (program.answers == 1)
    if head:
        last = ["(void)scores;"] * (not shares) + [f"return (int){ANSWER};"]
    bodies = {
        "encode": _body(name, encoder(program), stored, []),
        "predict": _body(name, walk.code, stored, [f"return {ANSWER};"] if walk.leaves else last),
        "probabilities": _body(name, shares, stored, []) if shares else "",
    }
    divides = any("_quotient(" in body for body in bodies.values())
    parts = bodies | {
        "header": header("//", "C"),
        "hash_header": header("#", "C"),
        "name": name,
        "NAME": name.upper(),
        "arch": order.arch,
        "inputs": input_lines(program, "//"),
        "names": ", ".join(map(string, program.names)),
        "input_count": len(program.inputs),
        "output_count": len(program.output_steps),
        "takes": takes(program),
        "tables": _tables(name, stored) if stored else "",
        "quotient": _filled("quotient.c", {"name": name}) * divides,
    }
    parts |= (
        classifier_parts(name, head) if head else regressor_parts(program, name, bool(walk.leaves))
    )
    kind = "classifier" if head else "regressor"
    templates = {part.split(".")[0]: f"{kind}/{part}" for part in _OF_EACH_KIND}
    if walk.leaves:
        templates["functions"] = "regressor/leaf.c"
        parts |= {"leaves": walk.leaves, "offset": plus(stored[walk.leaves][1])}
    return parts | {part: _filled(template, parts) for part, template in templates.items()}


def _filled(template: str, parts: Mapping[str, object]) -> str:
    text = package_files(__name__).joinpath("templates", template).read_text(encoding="utf-8")
    return Template(text).substitute(parts)


def _body(name: str, code: Function, stored: Stored, last: list[str]) -> str:
    def load(array: str, index: str) -> str:
        if array in stored:
            return f"tables.{array}[{index}]{plus(stored[array][1])}"
        if array == "words":
            return f"{name}_word(x[{index}])"
        return WORD_FIELDS.get(array, f"{array}[{index}]")

    buffers = [f"int32_t {each}[{size}];" for each, size in code.buffers.items() if each != SCORES]
    text = "\n".join(buffers + function_body(code.spelt(load)) + last)
    return indent(text.replace("quotient(", f"{name}_quotient("), "    ")


def _tables(name: str, stored: Stored) -> str:
    fields, initialisers = [], []
    for field, (items, _) in stored.items():
        fields.append(f"    {items.dtype.name}_t {field}[{len(items)}];")
        numbers = fill(", ".join(map(str, items.tolist())), 92)
        initialisers.append(f"    {{ // {field}\n{indent(numbers, 8 * ' ')}\n    }},")
    parts = {"name": name, "fields": "\n".join(fields), "items": "\n".join(initialisers)}
    return _filled("tables.c", parts)

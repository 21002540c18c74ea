"""The parts of the C templates that turn integer answers into floats or labels."""

import math

from ...heads import Label
from ...program import Classifier, Program
from ...stages import SHARE_BITS
from ..module import ROOTED


def regressor_parts(program: Program, name: str, has_leaves: bool) -> dict[str, object]:
    """With `has_leaves` a native module has its answers ready as floats."""

    def within(answer: str) -> str:
        ceiling = program.ceiling
        return f" && {answer} > -{ceiling} && {answer} < {ceiling}" * bool(ceiling)

    def size(answer: str) -> str:
        return f"({answer} < 0 ? -{answer} : {answer})"

    boxing = [
        f"    int32_t answers[{program.answers}];",
        f"    if (known) {{\n        {name}_predict_int(codes, answers);\n    }}",
    ]
    for n, step in enumerate(program.output_steps):
        fraction, exponent = math.frexp(step)
        answer = f"scaled(answers[{n}], {exponent - 1})"
        if fraction != 0.5 or abs(exponent) > 102:
            worth = f"ITEM({n})" if program.answers > 1 else "given.answers"
            factors = f"MP_OBJ_NEW_SMALL_INT(answers[{n}]), {worth}"
            answer = f"mp_binary_op(MP_BINARY_OP_MULTIPLY, {factors})"
        if program.rooted:
            factors = f"{answer}, MP_OBJ_NEW_SMALL_INT({size(f'answers[{n}]')})"
            answer = f"mp_binary_op(MP_BINARY_OP_MULTIPLY, {factors})"
        boxing.append(f"    items[{n}] = known{within(f'answers[{n}]')} ? {answer} : NO_FLOAT;")
    if has_leaves:
        leaves = "((const mp_obj_list_t *)given.answers)->items"
        boxing = [f"    items[0] = known ? {leaves}[{name}_leaf(codes)] : NO_FLOAT;"]
    return {
        "steps": ", ".join(f"{float(step)!r}f" for step in program.output_steps),
        "within": within("answers[n]"),
        "squared": f" * (float){size('answers[n]')}" * program.rooted,
        "rooted": f" {ROOTED}" * program.rooted,
        "boxing": "\n".join(boxing),
        "answers_name": "OUTPUT_STEP",
        "stored_proba": "",
        "listed_proba": "",
    }


def classifier_parts(name: str, head: Classifier) -> dict[str, object]:
    has_probabilities = bool(head.probabilities)
    stored = "    mp_store_global(MP_QSTR_predict_proba, MP_OBJ_FROM_PTR(&predict_proba_obj));\n"
    listed = "    {MP_ROM_QSTR(MP_QSTR_predict_proba), MP_ROM_PTR(&predict_proba_obj)},\n"
    return {
        "class_count": len(head.labels),
        "has_probabilities": int(has_probabilities),
        "share_bits": SHARE_BITS,
        "labels": ", ".join(string(str(label)) for label in head.labels),
        "label": _label(f"{name}_classes[index]", head.labels[0]),
        "answers_name": "CLASSES",
        "stored_proba": stored * has_probabilities,
        "listed_proba": listed * has_probabilities,
    }


def string(text: str) -> str:
    """Nothing but letters and digits stays as it is, so no name can end the literal."""
    return (
        '"' + "".join(chr(b) if bytes([b]).isalnum() else f"\\{b:03o}" for b in text.encode()) + '"'
    )


def _label(text: str, example: Label) -> str:
    """The object for a label's text, in a user C module. All labels have one type."""
    if isinstance(example, bool):
        return f"mp_obj_new_bool({text}[0] == 'T')"
    made = f"mp_obj_new_str_from_cstr({text})"
    if isinstance(example, str):
        return made
    return f"mp_call_function_1(MP_OBJ_FROM_PTR(&mp_type_{type(example).__name__}), {made})"

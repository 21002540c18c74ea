"""Holding a generated module to the host's reference, in any MicroPython."""

import json

import numpy as np

from sk2mpy.ir import LEAF
from sk2mpy.stages import IntColumns, trees_of

_FLOATS = [0, -0.0, 1e-45, -1e-40, 2**-64, 2**-63, 1, -1, 2**24, -(2**24) - 2, 2**64, 3e38, np.inf]
_FLOATS += [2**65 - 2**41, 2**-64 + 2**-87]
_WORDS = [0, 1, -1, 2**24, -(2**24), 2**30 - 1, -(2**30)]

# Floats are reported as their bits, since MicroPython prints them inexactly.
_SCRIPT = """
import json, micropython, model
from array import array
from struct import pack, unpack

def bits(answers):
    answers = answers if isinstance(answers, tuple) else (answers,)
    return [unpack("<i", pack("<f", a))[0] if a == a else None for a in answers]

cases = json.load(open("cases.json"))
classes = getattr(model, "CLASSES", None)
several = not classes and isinstance(model.OUTPUT_STEP, tuple)
out = array("i", [0] * (len(model.OUTPUT_STEP) if several else 1))
whole, floats, shares = [], [], []
for row in cases["codes"]:
    x = array("i", row)
    micropython.heap_lock()
    if several:
        model.predict_int(x, out)
    else:
        out[0] = model.predict_int(x)
    micropython.heap_unlock()
    whole.append(list(out))
for number, row in enumerate(cases["bytes"]):
    row = unpack("<%df" % (len(row) // 4), bytes(row))
    if number % 2:  # a reading may be an int
        row = [int(x) if abs(x) < 2**40 and x == int(x) else x for x in row]
    answers = model.predict(*row)
    floats.append(answers if classes else bits(answers))
    if hasattr(model, "predict_proba"):
        shares.append(bits(model.predict_proba(*row)))
print(json.dumps([whole, floats, shares, model.INPUTS, classes]))
"""


def edge_rows(program, samples, seed=0):
    """Samples, with some inputs moved far off, to odd floats, to NaN, and onto thresholds."""
    random = np.random.default_rng(seed)
    rows = random.choice(samples, 80)
    rows[15:20] = rows[15:20].round()
    rows[20:35] *= random.uniform(-2, 4, rows[20:35].shape)
    odd = random.choice(_FLOATS, rows.shape) * random.choice([-1, 1], rows.shape)
    rows[35:48] = np.where(random.random(rows.shape) < 0.5, odd, rows)[35:48]
    rows[range(48, 52), random.integers(rows.shape[1], size=4)] = np.nan, -np.nan, np.nan, np.nan
    first, *rest = program.stages
    sources = first.source if isinstance(first, IntColumns) else range(rows.shape[1])
    coding = program.inputs[sources[0]].coding
    rows[52:56, sources[0]] = coding.decode(
        np.add([coding.low] * 2 + [coding.high] * 2, [-1, 0, 0, 1])
    )
    for tree in trees_of(rest[0] if isinstance(first, IntColumns) else first)[:1]:
        splits = [each for each in zip(tree.feature, tree.value, strict=True) if each[0] != LEAF]
        for i, (column, code) in enumerate(splits[:24]):
            rows[56 + i, sources[column]] = coding.decode(np.array(code + i % 2))
    return rows.astype(np.float32)


def cases_of(program, samples, any_word=True):
    """Floats and codes. Bytecode on a chip allocates when it reads a word of over 31 bits."""
    rows = edge_rows(program, samples)
    words = _WORDS + [2**31 - 1, -(2**31)] * any_word
    corners = np.random.default_rng(0).choice(words, (20, rows.shape[1]))
    return rows, np.vstack([program.encode(rows.astype(float)), corners])


def _bits(answers):
    return np.where(np.isnan(answers), None, answers.astype("<f4").view("<i4")).tolist()


def assert_equals_the_host(program, samples, folder, run, any_word=True):
    """`run(folder, script)` gives what a MicroPython prints that can import `model` there."""
    rows, codes = cases_of(program, samples, any_word)
    cases = {"codes": codes.tolist(), "bytes": rows.view(np.uint8).tolist()}
    (folder / "cases.json").write_text(json.dumps(cases))
    whole, answers, shares, names, classes = json.loads(run(folder, _SCRIPT))
    rows, head = rows.astype(float), program.classifier
    assert whole == program.predict_int(codes).reshape(len(codes), -1).tolist()
    assert answers == (program.predict(rows).tolist() if head else _bits(program.run(rows)))
    assert shares == (_bits(program.predict_proba(rows)) if program.has_probabilities else [])
    assert (names, repr(classes)) == (program.names, repr(head and head.labels))

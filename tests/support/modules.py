"""Holding a generated module to the host's reference, in any MicroPython."""

import json

import numpy as np

from sk2mpy.ir import LEAF
from sk2mpy.stages import IntForest, IntTree

_FLOATS = [0, -0.0, 1e-45, -1e-40, 2**-64, 2**-63, 1, -1, 2**24, -(2**24) - 2, 2**64, 3e38, np.inf]
_WORDS = [0, 1, -1, 2**24, -(2**24), 2**30 - 1, -(2**30)]

_SCRIPT = """
import json, micropython, model
from array import array
from struct import unpack

cases = json.load(open("cases.json"))
steps = model.OUTPUT_STEP
several = isinstance(steps, tuple)
steps = steps if several else (steps,)
out, whole, floats = array("i", [0] * len(steps)), [], []
for row in cases["codes"]:
    x = array("i", row)
    micropython.heap_lock()
    if several:
        model.predict_int(x, out)
    else:
        out[0] = model.predict_int(x)
    micropython.heap_unlock()
    whole.append(list(out))
for row in cases["bytes"]:
    answers = model.predict(*unpack("<%df" % (len(row) // 4), bytes(row)))
    answers = answers if several else (answers,)
    floats.append([int(a / step) if a == a else None for a, step in zip(answers, steps)])
print(json.dumps([whole, floats, model.INPUTS]))
"""


def edge_rows(program, samples, seed=0):
    """Samples, with some inputs moved far off, to odd floats, and onto thresholds."""
    random = np.random.default_rng(seed)
    rows = random.choice(samples, 80)
    rows[20:35] *= random.uniform(-2, 4, rows[20:35].shape)
    odd = random.choice(_FLOATS, rows.shape) * random.choice([-1, 1], rows.shape)
    rows[35:55] = np.where(random.random(rows.shape) < 0.5, odd, rows)[35:55]
    rows[55, -1] = np.nan
    stage = program.stages[0]
    tree = stage.trees[0][0] if isinstance(stage, IntForest) else stage
    if isinstance(tree, IntTree):
        splits = [each for each in zip(tree.feature, tree.value, strict=True) if each[0] != LEAF]
        for i, (feature, code) in enumerate(splits[:24]):
            rows[56 + i, feature] = program.inputs[feature].coding.decode(np.array(code + i % 2))
    return rows.astype(np.float32)


def cases_of(program, samples, any_word=True):
    """Floats and codes. Bytecode on a chip allocates when it reads a word of over 31 bits."""
    rows = edge_rows(program, samples)
    words = _WORDS + [2**31 - 1, -(2**31)] * any_word
    corners = np.random.default_rng(0).choice(words, (20, rows.shape[1]))
    return rows, np.vstack([program.encode(np.nan_to_num(rows.astype(float))), corners])


def assert_equals_the_host(program, samples, folder, run, any_word=True):
    """`run(folder, script)` gives what a MicroPython prints that can import `model` there."""
    rows, codes = cases_of(program, samples, any_word)
    cases = {"codes": codes.tolist(), "bytes": rows.view(np.uint8).tolist()}
    (folder / "cases.json").write_text(json.dumps(cases))
    whole, floats, names = json.loads(run(folder, _SCRIPT))
    assert whole == program.predict_int(codes).reshape(len(codes), -1).tolist()
    answers = np.array(floats, dtype=float) * program.output_steps
    np.testing.assert_array_equal(answers, program.run(rows.astype(float)))
    assert names == program.names

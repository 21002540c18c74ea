"""Running a compiled model in a real MicroPython, against the host's reference."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sk2mpy import Built, CompileError, Program

from ..errors import UserError
from .interpreter import Interpreter, NoInterpreter, find_interpreter

_TIMEOUT_S = 120
_EXTREMES = (0, 1e30, -1e30, np.nan)
_SCRIPT = """import json, micropython, model
from array import array

rows, codes = json.load(open("cases.json"))
integers, answer = [], 0
for row in codes:
    x = array("i", row)
    micropython.heap_lock()
    answer = model.predict_int(x)
    micropython.heap_unlock()
    integers.append(answer)
print(json.dumps([[str(model.predict(*map(float, row))) for row in rows], integers]))
"""


@dataclass(frozen=True)
class Trial:
    ran: bool
    text: str  # what ran, or why nothing did


def try_out(built: Built, samples: NDArray[np.float64]) -> Trial:
    """Run the module on `samples` and on extreme inputs. Raises if it differs from the host."""
    try:
        interpreter = find_interpreter()
        runnable = _runnable(built, interpreter)
    except NoInterpreter as reason:
        return Trial(False, f"Not run in MicroPython: {reason}.")
    rows = np.vstack([samples, np.outer(_EXTREMES, np.ones(samples.shape[1]))])
    codes, expected = np.empty((0, 0), dtype=np.int64), []
    if isinstance(built.program, Program):
        codes = built.program.encode(np.nan_to_num(rows))
        expected = built.program.predict_int(codes).tolist()
    floats, integers = _answers(runnable, interpreter, [rows.astype(str).tolist(), codes.tolist()])
    near = np.allclose(np.array(floats, float), built.predict(rows), 1e-5, 1e-4, equal_nan=True)
    if integers != expected or not near:
        raise UserError(
            f"In MicroPython {interpreter.version} the module answers otherwise than on the host, "
            "so nothing was written. The fault is ftmkit's or that MicroPython's."
        )
    how = "equals the host bit for bit" if expected else "agrees with the host"
    text = (
        f"Run in MicroPython {interpreter.version} on this computer: {how} on {len(rows)} inputs."
    )
    if runnable.arch != built.arch:
        text += f" That was its {runnable.arch} build: the {built.arch} code itself was not run."
    return Trial(True, text)


def _runnable(built: Built, interpreter: Interpreter) -> Built:
    if built.target not in ("viper", "c"):
        return built
    if not interpreter.arch:
        raise NoInterpreter("the one on this computer runs no machine code")
    here = replace(built, arch=interpreter.arch)
    try:
        if "model.mpy" not in here.files():
            raise NoInterpreter("no native module was built")
    except CompileError:
        raise NoInterpreter("no native module could be built for this computer") from None
    return here


def _answers(built: Built, interpreter: Interpreter, cases: object) -> list[list[object]]:
    with tempfile.TemporaryDirectory(prefix="ftmkit-") as folder:
        built.write(folder)
        Path(folder, "cases.json").write_text(json.dumps(cases))
        Path(folder, "trial.py").write_text(_SCRIPT)
        result = subprocess.run(
            [interpreter.path, "-X", "heapsize=64M", "trial.py"],
            cwd=folder,
            env=os.environ | {"MICROPYPATH": ""},  # none of the user's own modules
            input="",
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_S,
        )
    if result.returncode:
        last_line = (result.stdout + result.stderr).strip().rpartition("\n")[2] or "it crashed"
        raise UserError(
            f"The module fails in MicroPython {interpreter.version} ({last_line}), "
            "so nothing was written."
        )
    answers: list[list[object]] = json.loads(result.stdout)
    return answers

"""Other ways to run `make_pipeline(StandardScaler(), regressor)`, of two features, on a chip.

Each writes NAME.mpy into a folder and returns NAME, or raises `Unsupported`. Every module has
`predict(x0, x1)` for raw features. For scaled ones, m2cgen's has `score([z0, z1])` and the others
have `bare(z0, z1)`. No peer takes a scaler, so it is added in its cheapest form, without division.
"""

import pickle
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

import m2cgen
import mpy_cross
import numpy as np
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor

from emulator import MICROPYTHON_SOURCE, Chip

LIMIT_S = 30  # for each program that a build runs

_GLUE = Path(__file__).resolve().with_name("glue")
_REFUSED, _TIMED_OUT = 3, 124  # exit statuses of export_emlearn.py and timeout(1)
_TOO_LARGE = {
    "bytecode overflow": "a branch is longer than the 16 KB that bytecode can jump",
    "asm_jump_xtensa": "its machine code is longer than a native module's entry can jump",
}


class Unsupported(Exception):
    """The peer cannot convert this model. The message says why."""


def m2cgen_python(pipeline: Pipeline, folder: Path, chip: Chip) -> str:
    """m2cgen's Python, as bytecode. Its time grows as the square of the support vectors."""
    return _bytecode(folder, "peer_m2cgen", _m2cgen_source(pipeline))


def m2cgen_returning(pipeline: Pipeline, folder: Path, chip: Chip) -> str:
    """m2cgen's tree with a `return` in each leaf, for when its own is too large for bytecode."""
    if not isinstance(pipeline[-1], DecisionTreeRegressor):
        raise Unsupported("only for a single tree")
    source = _m2cgen_source(pipeline).replace("var0 = ", "return ").replace("return var0", "")
    return _bytecode(folder, "peer_m2cgen_returning", source)


def float_bytecode(pipeline: Pipeline, folder: Path, chip: Chip) -> str:
    """A network with one hidden layer, as one would write it in plain MicroPython."""
    net = pipeline[-1]
    if not (isinstance(net, MLPRegressor) and net.n_layers_ == 3 and net.activation == "relu"):
        raise Unsupported("only for a network with one hidden layer of ReLU")
    units = np.column_stack([net.coefs_[0].T, net.intercepts_[0], net.coefs_[1]])
    source = Template((_GLUE / "float_mlp.py.in").read_text()).substitute(
        units=tuple(tuple(float(f"{each:.7g}") for each in unit) for unit in units),
        intercept=net.intercepts_[1].item(),
    )
    return _bytecode(folder, "peer_float", source + _predict(pipeline, "bare({})"))


def emlearn_c(pipeline: Pipeline, folder: Path, chip: Chip) -> str:
    """emlearn's C, as a native module."""
    name, regressor = "peer_emlearn", pipeline[-1]
    flags = ["-Wno-error", f"-DNET={isinstance(regressor, MLPRegressor):d}"]
    for i, (mean, gain) in enumerate(_scaling(pipeline)):
        flags += f"-DMEAN{i}={mean:.9e}f", f"-DGAIN{i}={gain:.9e}f"
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        (work / "model.pickle").write_bytes(pickle.dumps(regressor))
        headers = _step(work, sys.executable, _GLUE / "export_emlearn.py")
        shutil.copy(_GLUE / "emlearn_module.c", work)
        (work / "Makefile").write_text("include $(MPY_DIR)/py/dynruntime.mk\n")
        settings = {
            "MPY_DIR": MICROPYTHON_SOURCE,
            "PYTHON": f"{sys.executable} -B",
            "ARCH": chip.arch,
            "CROSS": chip.cross,
            "MOD": name,
            "SRC": "emlearn_module.c",
            "MICROPY_FLOAT_IMPL": "float",
            "LINK_RUNTIME": 1,
            "CFLAGS_EXTRA": " ".join([f"-I{headers}", *flags]),
        }
        _step(work, "make", *(f"{key}={value}" for key, value in settings.items()))
        shutil.copy(work / f"{name}.mpy", folder)
    return name


def _m2cgen_source(pipeline: Pipeline) -> str:
    # It recurses for each support vector, deeper than Python's limit and the main thread's stack.
    usual_limit, usual_stack = sys.getrecursionlimit(), threading.stack_size(512 << 20)
    sys.setrecursionlimit(1_000_000)
    try:
        with ThreadPoolExecutor() as pool:
            source: str = pool.submit(m2cgen.export_to_python, pipeline[-1]).result()
    except NotImplementedError as error:
        raise Unsupported(str(error)) from error
    finally:
        sys.setrecursionlimit(usual_limit)
        threading.stack_size(usual_stack)
    return source + _predict(pipeline, "score([{}])")


def _scaling(pipeline: Pipeline) -> list[tuple[float, float]]:
    scaler = pipeline[0]
    return [*zip(scaler.mean_.tolist(), (1 / scaler.scale_).tolist(), strict=True)]


def _predict(pipeline: Pipeline, call: str) -> str:
    scaled = (f"(x{i} - {mean}) * {gain}" for i, (mean, gain) in enumerate(_scaling(pipeline)))
    return f"\ndef predict(x0, x1):\n    return {call.format(', '.join(scaled))}\n"


def _bytecode(folder: Path, name: str, source: str) -> str:
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        (work / f"{name}.py").write_text(source)
        _step(work, mpy_cross.mpy_cross, "-X", "heapsize=256M", f"{name}.py")
        shutil.copy(work / f"{name}.mpy", folder)
    return name


def _step(folder: Path, *command: str | Path) -> str:
    # Unlike subprocess's own time-out, timeout(1) also ends the compiler that make has started.
    result = subprocess.run(
        ["timeout", str(LIMIT_S), *command], cwd=folder, capture_output=True, text=True
    )
    if result.returncode == _TIMED_OUT:
        raise Unsupported(f"it takes more than {LIMIT_S} s to build")
    if result.returncode == _REFUSED:
        raise Unsupported(result.stdout.strip())
    for symptom, reason in _TOO_LARGE.items():
        if symptom in result.stderr:
            raise Unsupported(reason)
    if result.returncode:
        raise RuntimeError(result.stdout + result.stderr)
    return result.stdout

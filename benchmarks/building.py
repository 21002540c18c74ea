"""Making a .mpy from Python source, or from a `predict` in C."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import mpy_cross

from emulator import MICROPYTHON_SOURCE, Chip

GLUE = Path(__file__).resolve().with_name("glue")
LIMIT_S = 120  # for each program that a build runs

_REACH_BYTES = 256 << 10
_FLAGS = "-w", "-fwhole-program", "-fno-jump-tables"  # the linker cannot relocate such a table
_REFUSED, _TIMED_OUT = 3, 124  # exit statuses of export_emlearn.py and timeout(1)
_TOO_LARGE = {
    "bytecode overflow": "a branch is longer than the 16 KB that bytecode can jump",
    "asm_jump_xtensa": "its constants are more than a native module's entry can jump over",
}


class Unsupported(Exception):
    """This model cannot be built in this way. The message says why."""


def bytecode(source: str) -> bytes:
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        (work / "model.py").write_text(source, encoding="utf-8")
        step(work, mpy_cross.mpy_cross, "-X", "heapsize=256M", "model.py")
        return (work / "model.mpy").read_bytes()


def native(chip: Chip, glue: str, inputs: int, *flags: str) -> bytes:
    """`glue` names the C file in glue/ that defines `predict`."""
    work = Path(_workshop().name)
    (work / "Makefile").write_text(f"VPATH = {GLUE}\ninclude $(MPY_DIR)/py/dynruntime.mk\n")
    settings = {
        "MPY_DIR": MICROPYTHON_SOURCE,
        "PYTHON": f"{sys.executable} -B",
        "ARCH": chip.arch,
        "CROSS": chip.cross,
        "MOD": "model",
        "SRC": f"entry.c {glue}",
        "MICROPY_FLOAT_IMPL": "float",
        "LINK_RUNTIME": 1,
        "CFLAGS_EXTRA": " ".join([*_FLAGS, f"-DINPUTS={inputs}", *flags]),
    }
    step(work, "make", "-B", *(f"{key}={value}" for key, value in settings.items()))
    mpy = (work / "model.mpy").read_bytes()
    if len(mpy) > _REACH_BYTES:  # the linker does not notice
        raise Unsupported("its code is longer than the 256 KB over which it can load a constant")
    return mpy


def step(folder: Path, *command: str | Path) -> str:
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


@cache
def _workshop() -> TemporaryDirectory[str]:
    """One folder for all builds, since the linker keeps its index of the libraries there."""
    return TemporaryDirectory()

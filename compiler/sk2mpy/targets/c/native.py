"""Building a native .mpy, with the user's MicroPython source and C compiler."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import mpy_cross

from ...errors import CompileError
from ..module import Order

SOURCE_SETTING = "MPY_DIR"
# A make that runs us would hand on its own options and variables.
_NOT_PASSED = ("MAKEFLAGS", "MFLAGS", "BUILD", "CFLAGS")


def build(files: dict[str, bytes], folder: str, order: Order) -> bytes | None:
    """The .mpy that the Makefile in `folder` makes. None if no source tree is named."""
    if not os.environ.get(SOURCE_SETTING):
        return None
    tree = Path(os.environ[SOURCE_SETTING]).expanduser().resolve()
    if not (tree / "py/dynruntime.mk").is_file():
        raise CompileError(f"{SOURCE_SETTING} names {tree}, which is not MicroPython's source.")
    environment = {key: value for key, value in os.environ.items() if key not in _NOT_PASSED}
    if order.arch in ("x86", "x64"):
        environment.pop("CROSS", None)
    tools = {
        "PYTHON": f"{shlex.quote(sys.executable)} -B",
        "MPY_CROSS": shlex.quote(mpy_cross.mpy_cross),
    }
    with tempfile.TemporaryDirectory() as scratch:
        here = Path(scratch, folder)
        here.mkdir()
        for name, content in files.items():
            Path(scratch, name).write_bytes(content)
        settings = [f"{key}={value}" for key, value in (tools | {SOURCE_SETTING: tree}).items()]
        try:
            result = subprocess.run(
                ["make", "-s", *settings], cwd=here, env=environment, capture_output=True, text=True
            )
        except FileNotFoundError:
            raise CompileError(
                f"A native module needs make. Install it, or unset {SOURCE_SETTING}."
            ) from None
        if result.returncode:
            raise CompileError(
                f"The native module could not be built for {order.arch}. CROSS can give the prefix "
                f"of your C compiler; without {SOURCE_SETTING}, only the sources are written.\n"
                + (result.stdout + result.stderr).strip()[-1500:]
            )
        return (here / f"{order.name}.mpy").read_bytes()

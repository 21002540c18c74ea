"""Finding a MicroPython for the virtual board, or fetching one."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError, log
from ..files import cache_folder
from .bundle import native_arch, runs_our_bytecode

SETTING = "FTMKIT_MICROPYTHON"

_PROBE = "import sys; i = sys.implementation; print(i._mpy, *i.version[:3])"
_FETCHED_VERSION = "1.29"
_FETCH_S = 120


@dataclass(frozen=True)
class Interpreter:
    path: str
    version: str
    arch: str | None  # None where it runs no machine code of ours, as on Apple Silicon


class NoInterpreter(Exception):
    """The virtual board cannot run here. The message says why."""


def find_interpreter() -> Interpreter:
    """The setting's, else the one fetched before, else one on PATH. Failing all, it is fetched."""
    if not hasattr(os, "openpty"):
        raise NoInterpreter("this system has no pseudo-terminals")
    if named := os.environ.get(SETTING):
        if named.lower() == "none":
            raise NoInterpreter(f"{SETTING} is none")
        if found := _probe(named):
            return found
        raise UserError(
            f"{SETTING} names {named}, which is not MicroPython 1.23 or later. "
            "Correct it, or unset it to have one fetched."
        )
    folder = cache_folder() / f"micropython-{_FETCHED_VERSION}"
    return _probe_in(folder) or _probe("micropython") or _fetch(folder)


def _probe(command: str) -> Interpreter | None:
    if not (path := shutil.which(os.path.expanduser(command))):
        return None
    try:
        answer = subprocess.run(
            [path, "-c", _PROBE], stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
        mpy, *version = map(int, answer.stdout.split())
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    if not runs_our_bytecode(tuple(version), mpy):
        return None
    return Interpreter(os.path.abspath(path), ".".join(map(str, version)), native_arch(mpy))


def _probe_in(folder: Path) -> Interpreter | None:
    return _probe(str(folder / "bin" / "micropython"))


def _fetch(folder: Path) -> Interpreter:
    log.info("Fetching MicroPython from conda-forge, once.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            staged = Path(scratch, "prefix")
            wanted = f"micropython {_FETCHED_VERSION}.*"
            command = [sys.executable, "-m", "ftmkit.device.fetch", str(staged), wanted]
            result = subprocess.run(command, capture_output=True, text=True, timeout=_FETCH_S)
            if _probe_in(staged):
                if folder.exists() and not _probe_in(folder):  # an earlier one that is broken
                    shutil.rmtree(folder)
                with suppress(OSError):  # another process was quicker
                    staged.rename(folder)
        reason = (result.stderr.strip().splitlines() or ["it does not run here"])[-1][:200]
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = getattr(error, "strerror", None) or f"no answer in {_FETCH_S} s"
    if found := _probe_in(folder):
        return found
    raise NoInterpreter(f"MicroPython could not be fetched ({reason}); {SETTING} can name your own")

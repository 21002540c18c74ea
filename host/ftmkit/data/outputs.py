"""Writing a file safely: under a lock, atomically, and with a backup of what it replaces."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ..errors import UserError
from . import backups

_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}

# The command and the inputs of each output. Letter case does not count, as on Windows and macOS.
_claims: dict[str, tuple[str, list[Path]]] = {}


@contextmanager
def claim(path: Path, command: str, inputs: Iterable[Path]) -> Iterator[None]:
    """Keep other commands from writing `path`. Its backup will note `command` and `inputs`."""
    from filelock import FileLock

    if path.is_dir() or path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        kind = "folder" if path.is_dir() else "workbook's name, and ftmkit writes none"
        raise UserError(f"{path} is a {kind}. Give the output another name.")
    if (key := str(target := path.resolve()).lower()) in _claims:
        raise UserError(f"Two outputs both name {path}. Give each a file of its own.")
    with ExitStack() as stack:
        if not _is_stream(path):
            with _reporting(path):
                target.parent.mkdir(parents=True, exist_ok=True)
                for left in target.parent.glob(".*.ftmkit-lock"):  # by commands that were killed
                    with suppress(OSError), FileLock(left, timeout=0):
                        _clear(left)
                lock = target.with_name(f".{target.name}.ftmkit-lock")
                stack.enter_context(FileLock(lock, timeout=1, thread_local=False))
            stack.callback(_clear, lock)
        _claims[key] = command, [*inputs]
        stack.callback(_claims.pop, key)
        yield


@contextmanager
def replacing(path: Path, mode: str = "w", backup: bool = True) -> Iterator[IO[Any]]:
    """A temporary file that atomically replaces `path` if the block raises no exception."""
    target, options = path.resolve(), _TEXT if mode == "w" else {}
    if _is_stream(path):
        with path.open(mode, **options) as stream:
            yield stream
    elif not (origin := _claims.get(str(target).lower())):
        with claim(path, "python", []), replacing(path, mode, backup) as file:
            yield file
    else:
        with _reporting(path):
            partial = target.with_name(f".{target.name}.ftmkit-partial")
            with partial.open(mode, **options) as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            if backup:
                backups.keep(target, partial, *origin)
            partial.replace(target)


def append(path: Path, line: str) -> None:
    """If the disk fills up, the file ends with its last complete line."""
    with _reporting(path):
        size = path.stat().st_size
        try:
            with path.open("a", **_TEXT) as file:
                file.write(line)
        except OSError:
            os.truncate(path, size)
            raise


def _clear(lock: Path) -> None:
    """Delete a lock and its temporary files. A process that waits for it makes a new lock."""
    for suffix in (".ftmkit-partial", ".ftmkit-copy", lock.suffix):
        with suppress(OSError):
            lock.with_suffix(suffix).unlink()


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        why = "another command is writing it" if isinstance(error, TimeoutError) else error.strerror
        raise UserError(f"Cannot write {path}: {why}. Nothing in it is lost.") from None


def _is_stream(path: Path) -> bool:
    """A pipe or a device must not be replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()

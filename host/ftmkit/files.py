"""Where ftmkit keeps what it fetches, finding files, and writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, TextIO, cast

from platformdirs import user_cache_path

from .errors import UserError


def cache_folder() -> Path:
    return Path(os.environ.get("FTMKIT_CACHE") or user_cache_path("ftmkit"))


def files_in(folder: Path) -> list[Path]:
    """In it and below it, by name, without those that are hidden."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [p for p in paths if not any(part[0] == "." for part in p.relative_to(folder).parts)]


def replacing(path: Path) -> AbstractContextManager[TextIO]:
    """A text file that takes the place of `path` once the block has ended well."""
    return cast(
        AbstractContextManager[TextIO],
        _replacing(path, "w", encoding="utf-8", errors="backslashreplace", newline=""),
    )


def replacing_bytes(path: Path) -> AbstractContextManager[BinaryIO]:
    return cast(AbstractContextManager[BinaryIO], _replacing(path, "wb"))


@contextmanager
def _replacing(path: Path, mode: str, **options: Any) -> Iterator[IO[Any]]:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give the output a file name.")
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open(mode, **options) as stream:
            yield stream
        return
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open(mode, **options) as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. It is as it was.") from None

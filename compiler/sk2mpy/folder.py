"""Writing a module's files, so that a folder holds one model under one name."""

from contextlib import suppress
from pathlib import Path

from .errors import CompileError
from .targets import c
from .targets.module import SIGNATURE


def write(files: dict[str, bytes], folder: Path, name: str) -> None:
    """The sources of other targets go, with what was built from them. No other file is touched."""
    plain = f"{name}.py"  # it is imported in place of a .mpy
    sources = [plain, f"{name}.viper.py", *c.source_names(name)]
    ours = [each for each in sources if _generated(folder / each)]
    for each in sources:
        if each in (plain, *files) and each not in ours and (folder / each).exists():
            raise CompileError(
                f"{folder / each} is in the way and is not a generated file: move it."
            )
    for each, content in files.items():
        file = folder / each
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_name(f".{file.name}.partial")
        partial.write_bytes(content)
        partial.replace(file)
    built = [f"{name}.mpy", f"{c.folder_of(name)}/{name}.mpy"] if set(ours) - {plain} else []
    for each in {*ours, *built} - set(files):
        (folder / each).unlink(missing_ok=True)
    with suppress(OSError):  # unless it is empty
        (folder / c.folder_of(name)).rmdir()


def _generated(source: Path) -> bool:
    return source.is_file() and SIGNATURE.encode() in source.read_bytes()[:40]

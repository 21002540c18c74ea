"""From the paths that a user gives to the files and bags to read."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import UserError
from ..files import files_in
from . import ros_bag

MAX_FILE_BYTES = 500_000_000


def inputs_in(paths: Sequence[Path], output: Path | None) -> dict[Path, bool]:
    """Each input once, and whether the user named it or only a folder above it."""
    found: dict[Path, tuple[Path, bool]] = {}
    for given in paths:
        if not given.exists():
            raise UserError(f"{given} does not exist.")
        if not given.is_dir() and not given.is_file():
            raise UserError(f"{given} is not a file. Save the data first; for a port, use monitor.")
        for file in files_in(given) if given.is_dir() else [given]:
            path = ros_bag.folder_of(file) or file
            if file == given or not (output and output.exists() and file.samefile(output)):
                found.setdefault(path.resolve(), (path, given in (file, path)))
    for file in (f for p in found for f in (ros_bag.storage_in(p) if p.is_dir() else [p])):
        if file.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{file} is over the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    return dict(found.values())

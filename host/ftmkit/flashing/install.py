"""ftmkit's files on a board.

There are two folders, and /ftm.py names the one in use. An update fills the other, checks it, and
then replaces /ftm.py by one rename, which littlefs does atomically. A folder holds the
settings, the site key, the model and the site, and the firmware unless the image has it frozen.
"""

import errno
import hashlib
import re
from dataclasses import dataclass, field

from ftmtag import KEY_FILE, model_loading, settings

from ..device.bundle import Files
from ..errors import UserError
from .repl import Repl

_SLOTS = ("/ftmkit-a", "/ftmkit-b")
_POINTER, MAIN, _STAGED = "/ftm.py", "/main.py", "/ftmkit.new"
_SIGNATURE = "# Written by `ftmkit flash`."
_POINTER_TEXT = f"""{_SIGNATURE} It names the folder of the installed version.
import sys

sys.path.insert(0, "{{code}}")
import ftmtag

sys.path.pop(0)
ftmtag.FOLDER = "{{slot}}" + "/ftmtag/"
__getattr__ = ftmtag.entry
"""
_MAIN_TEXT = f"{_SIGNATURE}\nimport ftm\n\nftm.main()\n".encode()
_LONGEST_OWN = 1000  # bytes: a longer main.py or ftm.py is the user's, and is not read


@dataclass(frozen=True)
class Installed:
    slot: str | None = None
    settings: bytes | None = None
    model: Files = field(default_factory=dict)
    starts_firmware: bool = False  # whether main.py is ftmkit's
    conflicts: tuple[str, ...] = ()  # the user's own files, under names that ftmkit needs
    site: Files = field(default_factory=dict)
    key_digest: bytes | None = None  # so that a key never leaves a board


def read_installed(repl: Repl) -> Installed:
    pointer, main = (_read(repl, path, _LONGEST_OWN) for path in (_POINTER, MAIN))
    named = re.search(r'"(/ftmkit-[ab])"', (pointer or b"").decode(errors="replace"))
    slot = named[1] if named else None
    starts_firmware = (main or b"").split() == _MAIN_TEXT.split()
    own_main = bool(main and main.strip()) and not starts_firmware
    foreign = {_POINTER: pointer is not None and not slot, MAIN: own_main}
    conflicts = tuple(path for path in foreign if foreign[path])
    if not slot:
        return Installed(conflicts=conflicts)

    key = f"{slot}/ftmtag/{KEY_FILE}"

    def kept(*names: str) -> Files:
        found = {name: _read(repl, f"{slot}/ftmtag/{name}") for name in names}
        return {name: content for name, content in found.items() if content is not None}

    return Installed(
        slot,
        _read(repl, f"{slot}/ftmtag/{settings.FILE}"),
        kept(model_loading.FILE, model_loading.CHECKSUM_FILE),
        starts_firmware,
        conflicts,
        kept(*model_loading.SITE_FILES),
        repl.fs_hashfile(key, "sha256") if repl.fs_exists(key) else None,
    )


def install(repl: Repl, files: Files, in_use: str | None, with_main: bool) -> None:
    slot = _SLOTS[1] if in_use == _SLOTS[0] else _SLOTS[0]
    code = slot if "__init__.mpy" in files else ".frozen"
    _clear(repl, slot)
    try:
        repl.fs_mkdir(slot)
        repl.fs_mkdir(f"{slot}/ftmtag")
        for name, content in files.items():
            _write(repl, f"{slot}/ftmtag/{name}", content)
        _write(repl, _STAGED, _POINTER_TEXT.format(slot=slot, code=code).encode())
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        _clear(repl, slot)
        raise UserError(
            "The board's filesystem is full, so it keeps the version that it has. "
            "Delete files of your own (`mpremote ls`, `mpremote rm`), and flash again."
        ) from None
    repl.exec(f"import os; os.rename({_STAGED!r}, {_POINTER!r})")
    if in_use:
        _remove(repl, in_use)
    if with_main:
        _write(repl, _STAGED, _MAIN_TEXT)
        repl.exec(f"os.rename({_STAGED!r}, {MAIN!r})")


def _read(repl: Repl, path: str, longest: int | None = None) -> bytes | None:
    try:
        if longest and repl.fs_stat(path).st_size > longest:
            return b"too long to be ours"
        return bytes(repl.fs_readfile(path))
    except FileNotFoundError:
        return None


def _write(repl: Repl, path: str, content: bytes) -> None:
    repl.fs_writefile(path, content)
    if repl.fs_hashfile(path, "sha256") != hashlib.sha256(content).digest():
        raise OSError(f"{path} arrived damaged")


def _clear(repl: Repl, slot: str) -> None:
    """Take away what an unfinished update has left, the file that mpremote had open included."""
    repl.exec("try:\n f.close()\nexcept Exception:\n pass")
    _remove(repl, slot)
    _remove(repl, _STAGED)


def _remove(repl: Repl, path: str) -> None:
    if repl.fs_isdir(path):
        for entry in repl.fs_listdir(path):
            _remove(repl, f"{path}/{entry.name}")
        repl.fs_rmdir(path)
    elif repl.fs_exists(path):
        repl.fs_rmfile(path)

"""Backups of the files that outputs replace.

A file that can be made again has one backup for each command, which the next overwrites. Any other
has one for good. The first backup makes the folder, which from then on notes each file's origin.
"""

import csv
import hashlib
import json
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

from ..files import files_in

log = logging.getLogger(__name__)


def keep(old: Path, new: Path, command: str, inputs: list[Path]) -> None:
    """Call it before `new` replaces `old`, which need not exist."""
    note, sources = old.parent / ".ftmkit-backups" / f".{old.name}.origin", []
    if old.exists() and old.stat().st_size:
        backup = note.with_name(f"{old.stem}.{(digest := _digest(old))[:8]}{old.suffix}")
        sources = [str(backup)]
        with suppress(OSError, ValueError):
            noted, maker, made_from = json.loads(note.read_bytes())
            if noted == digest and all(map(os.path.exists, made_from)):
                backup, sources = note.with_name(f"{old.stem}.{maker}{old.suffix}"), made_from
        if digest != _digest(new) and not _holds(new, old):
            note.parent.mkdir(exist_ok=True)
            copy = shutil.copy2(old, new.with_suffix(".ftmkit-copy"))
            with suppress(OSError), open(copy, "rb+") as file:
                os.fsync(file.fileno())
            os.replace(copy, backup)
            shown = str(backup).removeprefix(os.path.join(Path.cwd(), ""))
            log.warning("The earlier %s is kept as %s.", old.name, shown)
    if note.parent.is_dir():
        paths = [path.resolve() for path in inputs]
        files = {f for path in paths for f in (files_in(path) if path.is_dir() else [path])} - {old}
        made_from = [*map(str, files), *sources * (old in paths)]
        note.write_text(json.dumps([_digest(new), command, sorted({*made_from})]))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _holds(new: Path, old: Path) -> bool:
    """Whether both are tables, and the new one has only gained rows, columns or cells."""
    with new.open(encoding="latin-1") as a, old.open(encoding="latin-1") as b, suppress(csv.Error):
        news, olds = csv.DictReader(a), csv.DictReader(b)
        pairs = ((was, next(news, {})) for was in olds)
        same = all(now.get(k) == cell for was, now in pairs for k, cell in was.items() if cell)
        return same and {*(olds.fieldnames or ())} & {*(news.fieldnames or ())} != set()
    return False

"""Backups of the files that outputs replace.

The first backup creates the folder, which from then on records each output's command and inputs.
A backup that can be regenerated is deleted at the next backup by the same command. Others stay.
"""

import csv
import hashlib
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import log
from ..files import files_in

_READING = re.compile("dist_est|rssi|rtt|frame_")


def keep(old: Path, new: Path, command: str, inputs: list[Path]) -> None:
    """Back up `old`, if it exists and `new` would lose some of it. Call it before replacing."""
    note, origins = old.parent / ".ftmkit-backups" / f".{old.name}.json", {}
    if not (old.exists() or note.parent.is_dir()):
        return
    with suppress(OSError, ValueError):
        origins = json.loads(note.read_bytes())
    backup, new_name = note.with_name(_backup_name(old, old)), _backup_name(old, new)
    maker, sources = origins.get(backup.name, ("", []))
    if not (maker and all(os.path.exists(at) for at, _ in sources)):
        sources = [[str(backup), 0]]  # it cannot be regenerated, so its backup is the source
    if old.exists() and backup.name != new_name and not _holds(new, old):
        note.parent.mkdir(exist_ok=True)
        copy = shutil.copy2(old, new.with_suffix(".ftmkit-copy"))
        with suppress(OSError), open(copy, "rb+") as file:
            os.fsync(file.fileno())
        os.replace(copy, backup)
        shown = str(backup).removeprefix(os.path.join(Path.cwd(), ""))
        log.warning("The earlier %s is kept as %s.", old.name, shown)
        for name in [n for n in origins if origins[n][0] == maker and n != backup.name]:
            with suppress(OSError):  # an input is gone
                changed = [at for at, ns in origins.pop(name)[1] if os.stat(at).st_mtime_ns != ns]
                if not changed or _readings(note.with_name(name)) <= _readings(old):
                    note.with_name(name).unlink()
    if note.parent.is_dir():
        paths = [path.resolve() for path in inputs]
        files = {f for path in paths for f in (files_in(path) if path.is_dir() else [path])} - {old}
        stamps = [[str(f), f.stat().st_mtime_ns] for f in files if f.exists()]
        origins = {name: origins[name] for name in origins if note.with_name(name).exists()}
        origins[new_name] = command, stamps + sources * (old in paths)
        note.write_text(json.dumps(origins))


def _backup_name(path: Path, content: Path) -> str:
    digest = hashlib.sha256(content.read_bytes() if content.exists() else b"").hexdigest()
    return f"{path.stem}.{digest[:8]}{path.suffix}"


def _holds(new: Path, old: Path) -> bool:
    """Whether `new` has only gained rows, columns or cells, or `old` is empty."""
    news = _rows(new)
    kept = (row <= next(news, frozenset()) for row in _rows(old))
    return next(kept, not old.stat().st_size) and all(kept)


def _readings(path: Path) -> Counter[frozenset[tuple[str, str]]]:
    real = (row for row in _rows(path) if "synthetic" not in dict(row))
    readings = (frozenset(cell for cell in row if _READING.match(cell[0])) for row in real)
    return Counter(filter(None, readings))


def _rows(path: Path) -> Iterator[frozenset[tuple[str, str]]]:
    """The filled cells of each line, with their titles. Invalid CSV equals no other file."""
    with path.open(encoding="latin-1") as file:
        try:
            for row in csv.DictReader(file, restkey=""):
                yield frozenset((title, str(cell)) for title, cell in row.items() if cell)
        except csv.Error:
            yield frozenset([("", str(path))])

"""Where ftmkit keeps what it fetches and what is private, and finding files."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path, user_config_path

CONFIG = "FTMKIT_CONFIG"


def cache_folder() -> Path:
    return Path(os.environ.get("FTMKIT_CACHE") or user_cache_path("ftmkit"))


def config_folder() -> Path:
    return Path(os.environ.get(CONFIG) or user_config_path("ftmkit")).expanduser()


def write_private(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        (new := Path(folder, path.name)).touch(0o600)
        if not is_private(new):
            raise PermissionError("other users could read it")
        new.write_bytes(content)
        new.replace(path)


def is_private(path: Path) -> bool:
    """In a shared folder, another user could have put it there. Windows guards a profile itself."""
    status = path.lstat()
    return os.name == "nt" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)


def files_in(folder: Path) -> list[Path]:
    """In it and below it, by name, without those that are hidden."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [p for p in paths if not any(part[0] == "." for part in p.relative_to(folder).parts)]

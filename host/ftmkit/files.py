"""Where ftmkit keeps what it fetches, and finding files."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("FTMKIT_CACHE") or user_cache_path("ftmkit"))


def files_in(folder: Path) -> list[Path]:
    """In it and below it, by name, without those that are hidden."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [p for p in paths if not any(part[0] == "." for part in p.relative_to(folder).parts)]

"""Where a data set's files are kept, their verification, and their download."""

import hashlib
import os
import tempfile
from pathlib import Path
from typing import Literal
from urllib.parse import quote, urlsplit

from ..downloads import DownloadError, address_in, download
from ..errors import UserError, log
from ..files import cache_folder
from ..text import counted
from .descriptor import Dataset, File

DATA_SETTING = "FTMKIT_DATA"
MIRROR_SETTING = "FTMKIT_MIRROR"

_RAW_FILES = "https://raw.githubusercontent.com"

State = Literal["present", "absent", "incomplete", "damaged"]


class Absent(UserError):
    """The user's own data folder lacks a set, or a file of it."""


def folder_of(dataset: Dataset, data_folder: Path | None = None) -> Path:
    """Where the set is, or would be."""
    return (_own_folder(data_folder) or cache_folder() / "datasets").absolute() / dataset.name


def state_of(dataset: Dataset) -> State:
    missing, damaged = _faults(dataset, folder_of(dataset))
    if damaged:
        return "damaged"
    if len(missing) == len(dataset.files):
        return "absent"
    return "incomplete" if missing else "present"


def fetch(dataset: Dataset, data_folder: Path | None) -> Path:
    folder = folder_of(dataset, data_folder)
    missing, damaged = _faults(dataset, folder)
    if not (wanted := missing + damaged):
        return folder
    if _own_folder(data_folder):
        remedy = f"unset {DATA_SETTING} and run `ftmkit datasets get {dataset.name}` for a new copy"
        if damaged:
            raise UserError(
                f"The checksum is wrong for {_some(damaged)} in {folder}. "
                f"ftmkit changes nothing there: restore the original, or {remedy}."
            )
        lack = f"lacks {_some(missing)}" if folder.is_dir() else "does not exist"
        raise Absent(f"{folder} {lack}. ftmkit downloads nothing to there: {remedy}.")
    log.info("Downloading %s of %s.", counted(len(wanted), "file"), dataset.name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Outside the set's folder, so that not even a kill leaves half a log among the complete ones.
    with tempfile.TemporaryDirectory(prefix=".download-", dir=folder.parent) as scratch:
        for file in wanted:
            downloaded = _download(file, scratch)
            (folder / file.name).parent.mkdir(parents=True, exist_ok=True)
            downloaded.replace(folder / file.name)
    return folder


def _own_folder(data_folder: Path | None) -> Path | None:
    named = data_folder or os.environ.get(DATA_SETTING)
    return Path(named).expanduser() if named else None


def _faults(dataset: Dataset, folder: Path) -> tuple[list[File], list[File]]:
    """The files that are missing, and those whose checksum is wrong."""
    missing, damaged = [], []
    for file in dataset.files:
        if not (path := folder / file.name).is_file():
            missing.append(file)
        elif hashlib.sha256(path.read_bytes()).hexdigest() not in (file.sha256, file.copy_sha256):
            damaged.append(file)
    return missing, damaged


def _some(files: list[File]) -> str:
    return files[0].name + (f" and {counted(len(files) - 1, 'more file')}" if files[1:] else "")


def _download(file: File, folder: str) -> Path:
    server = address_in(MIRROR_SETTING) or _RAW_FILES
    url = f"{server}{urlsplit(file.repository).path}/{file.commit}/{quote(file.path)}"
    try:
        return download(url, file.sha256, Path(folder, "file"))
    except DownloadError as cause:
        raise UserError(
            f"Cannot download {url}: {cause}. Another try goes on from this file. "
            f"{DATA_SETTING} can name a folder that holds the set already."
        ) from None

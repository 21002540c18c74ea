"""The data sets that `datasets/` describes."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ..errors import UserError
from .layouts import LAYOUTS

_PACKAGED = Path(__file__).parents[1] / "_datasets"
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "datasets"


@dataclass(frozen=True)
class File:
    name: str  # within the set's folder
    repository: str
    commit: str
    path: str  # within the repository
    sha256: str
    copy_sha256: str | None = None  # of an edited copy that holds the same measurements


@dataclass(frozen=True)
class Dataset:
    name: str
    title: str
    licence: str
    credit: str
    layout: str
    files: tuple[File, ...]

    @property
    def repositories(self) -> list[str]:
        return list(dict.fromkeys(file.repository for file in self.files))


def all_datasets() -> list[Dataset]:
    return [_read(path) for path in sorted(FOLDER.glob("*.toml"))]


def dataset_named(name: str) -> Dataset:
    datasets = {dataset.name: dataset for dataset in all_datasets()}
    if name.lower() not in datasets:
        raise UserError(f"There is no data set {name!r}. Choose from: {', '.join(datasets)}.")
    return datasets[name.lower()]


def _read(path: Path) -> Dataset:
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        files = tuple(file for source in fields.pop("sources", ()) for file in _files(**source))
        dataset = Dataset(path.stem, files=files, **fields)
        if not files or dataset.layout not in LAYOUTS:
            raise ValueError(f"it needs files, and one of the layouts {', '.join(LAYOUTS)}")
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} does not describe a data set: {error}.") from None
    return dataset


def _files(repository: str, commit: str, files: dict[str, Any], path: str = "") -> Iterator[File]:
    for name, entry in files.items():
        fields = {"sha256": entry} if isinstance(entry, str) else dict(entry)
        full_path = PurePosixPath(path, fields.pop("path", name))
        yield File(name, repository, commit, str(full_path), **fields)

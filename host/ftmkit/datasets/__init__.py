"""Public data sets: finding or fetching their files, and reading them as measurement tables."""

from pathlib import Path

from ..table import Row
from .descriptor import Dataset, all_datasets, dataset_named
from .layouts import LAYOUTS
from .store import Absent, fetch, folder_of, state_of

__all__ = [
    "Absent",
    "Dataset",
    "all_datasets",
    "dataset_named",
    "folder_of",
    "get",
    "rows_of",
    "state_of",
]


def get(name: str, data_folder: Path | None = None) -> Path:
    """The folder with a set's verified files, which are downloaded if the cache lacks them.

    `data_folder`, or else FTMKIT_DATA, holds the sets already, and is only read.
    """
    return fetch(dataset_named(name), data_folder)


def rows_of(name: str, data_folder: Path | None = None) -> list[Row]:
    """A set as rows of the measurement table. Its files are found as by `get`."""
    dataset = dataset_named(name)
    folder = fetch(dataset, data_folder)
    return list(LAYOUTS[dataset.layout]([folder / file.name for file in dataset.files]))

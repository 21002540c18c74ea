"""Public data sets: finding or fetching their files, and reading them as measurement tables."""

from pathlib import Path

from ..anchors import Position
from ..data.table import Session
from ..errors import UserError
from .descriptor import Dataset, all_datasets, dataset_named
from .layouts import LAYOUTS
from .store import Absent, fetch, folder_of, state_of

__all__ = [
    "Absent",
    "Dataset",
    "all_datasets",
    "anchors_of",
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


def rows_of(name: str, data_folder: Path | None = None) -> list[Session]:
    """A set as rows of the measurement table. Its files are found as by `get`."""
    dataset = dataset_named(name)
    if not (rows := LAYOUTS[dataset.layout].rows):
        raise UserError(
            f"{dataset.name} is channel state, and has no measurement table. Leave out -o, and "
            "give the files in its folder to `ftmkit csi`."
        )
    return list(rows(_files(dataset, data_folder)))


def anchors_of(name: str, data_folder: Path | None = None) -> dict[str, Position]:
    """The positions of a set's anchors in metres, under the names that its rows have."""
    dataset = dataset_named(name)
    if not (anchors := LAYOUTS[dataset.layout].anchors):
        others = ", ".join(each.name for each in all_datasets() if LAYOUTS[each.layout].anchors)
        raise UserError(f"{dataset.name} gives no positions of anchors. These sets do: {others}.")
    return anchors(_files(dataset, data_folder))


def _files(dataset: Dataset, data_folder: Path | None) -> list[Path]:
    folder = fetch(dataset, data_folder)
    return [folder / file.name for file in dataset.files]

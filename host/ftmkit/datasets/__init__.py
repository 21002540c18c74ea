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
    "described",
    "folder_of",
    "get",
    "rows_of",
    "state_of",
]


def get(name: str, data_folder: Path | None = None) -> Path:
    """The folder with a set's verified files, which are downloaded if the cache lacks them.

    Args:
        name: The name of a set, as `ftmkit datasets list` shows it.
        data_folder: A folder that holds the sets already, and is only read. Default: FTMKIT_DATA.
    """
    return fetch(dataset_named(name), data_folder)


def rows_of(
    name: str, data_folder: Path | None = None, *, run: str | None = None, part: str | None = None
) -> list[Session]:
    """A set as rows of the measurement table.

    Args:
        name, data_folder: As for `get`.
        run: Keep only this room, walk or drive.
        part: Keep only this part of the authors' split, such as "train" or "test".
    """
    dataset = dataset_named(name)
    if not (read := LAYOUTS[dataset.layout].rows):
        raise UserError(
            f"{dataset.name} is channel state, and has no measurement table. Give the files in "
            f"the folder that `ftmkit datasets get {dataset.name}` prints to `ftmkit csi`."
        )
    rows = _chosen([*read(_files(dataset, data_folder))], "run", run, dataset.name)
    return _chosen(rows, "part", part, f"{run} of {dataset.name}" if run else dataset.name)


def anchors_of(name: str, data_folder: Path | None = None) -> dict[str, Position]:
    """Each anchor's position in metres, by its name in the rows. The arguments are `get`'s."""
    dataset = dataset_named(name)
    if not (anchors := LAYOUTS[dataset.layout].anchors):
        others = ", ".join(each.name for each in all_datasets() if LAYOUTS[each.layout].anchors)
        raise UserError(f"{dataset.name} gives no positions of anchors. These sets do: {others}.")
    return anchors(_files(dataset, data_folder))


def described(dataset: Dataset) -> dict[str, object]:
    """Its descriptor's fields, and its state and folder on this computer."""
    named = ("name", "title", "licence", "credit", "repositories")
    here = {"state": state_of(dataset), "folder": str(folder_of(dataset))}
    return {key: getattr(dataset, key) for key in named} | here


def _chosen(rows: list[Session], column: str, value: str | None, where: str) -> list[Session]:
    if value is None:
        return rows
    if chosen := [row for row in rows if str(row.get(column, "")).lower() == value.lower() != ""]:
        return chosen
    known = ", ".join(dict.fromkeys(str(row.get(column)) for row in rows if column in row))
    remedy = f"Choose from: {known}" if known else f"It is not divided so: leave out `{column}`"
    raise UserError(f"There is no {column} {value!r} in {where}. {remedy}.")


def _files(dataset: Dataset, data_folder: Path | None) -> list[Path]:
    folder = fetch(dataset, data_folder)
    return [folder / file.name for file in dataset.files]

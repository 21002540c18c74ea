"""Between DataFrames and the rows that the rest of ftmkit works on."""

import os
import re
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias, cast

import pandas as pd

from .. import readers
from ..data.table import COLUMNS, Cells, Session, cell_text, columns_of, succeeded
from ..errors import UserError

PathLike: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = pd.DataFrame | PathLike | Iterable[PathLike]

_ROW = "ftmkit row"  # a session's row in the DataFrame that it came from
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?")  # 007 stays text


class Frames(array):  # type: ignore[type-arg]
    """A session's value for each frame. `to_csv` writes it as a measurement table has it."""

    def __str__(self) -> str:
        return cell_text(self)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.tobytes())


def read(
    data: Data,
    *,
    columns: str | Sequence[str] = (),
    missing: str | float | Sequence[str | float] = (),
    distance_m: float | None = None,
    anchor: str | None = None,
    run: str | None = None,
) -> pd.DataFrame:
    """Read sessions into a measurement table, as `ftmkit import` does.

    Args:
        data: A table, log, ROS bag or folder, a list of those, or a DataFrame.
        columns: For someone else's table, each as "OURS=THEIRS" or "OURS=THEIRS:UNIT", such as
            "dist_est_m=Range:mm".
        missing: Values that stand for no reading.
        distance_m: The true distance of sessions that have none.
        anchor: The anchor that this distance, or the one in a log's name, belongs to.
        run: The campaign's name. A log's default is its folder's.

    Returns:
        A row for each session. An empty cell is NaN, and a cell of frames is an `array.array`.
        Its `to_csv` writes a table that ftmkit reads.
    """
    marks = [*map(str, [missing] if isinstance(missing, str | int | float) else missing)]
    mapping = [columns] if isinstance(columns, str) else columns
    rows = sessions_in(
        data, columns=mapping, missing=marks, distance_m=distance_m, anchor=anchor, run=run
    )
    return table_of(rows)


def sessions_in(data: Data, **options: Any) -> list[Session]:
    """A DataFrame passes through the reader of tables, and so gives what its CSV would."""
    if not isinstance(data, pd.DataFrame):
        return readers.read(_paths(data), **options)
    if data.empty:
        raise UserError("The table is empty.")
    options.pop("by_file", None)
    levels = [name for name in data.index.names if name in COLUMNS and name not in data]
    plain = (data.reset_index(levels) if levels else data).reset_index(drop=True)
    try:
        return readers.read_text(plain.to_csv(index_label=_ROW, lineterminator="\n"), **options)
    except UserError as error:
        by_row = re.sub(r"^line (\d+)", lambda line: f"row {int(line[1]) - 2}", str(error))
        raise UserError(f"The DataFrame: {by_row}") from None


def table_of(rows: Sequence[Session]) -> pd.DataFrame:
    """Each row gets a status, so that no value is taken for a placeholder when it is read again."""
    table = frame_of(rows, [name for name in columns_of([*rows, {"status": 0}]) if name != _ROW])
    table["status"] = ["ok" if succeeded(row) else row["status"] for row in rows]
    for name in table:
        if name in COLUMNS and name.startswith("frame_"):
            table[name] = table[name].map(lambda a: Frames(a.typecode, a), na_action="ignore")
        elif name not in COLUMNS and all(map(_NUMBER.fullmatch, table[name].dropna().unique())):
            table[name] = pd.to_numeric(table[name])
    return table


def frame_of(rows: Sequence[Cells], columns: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(columns))


def aligned(found: pd.DataFrame, rows: Sequence[Session], data: Data) -> pd.DataFrame | None:
    """`found`, which has a line for each of `rows`, with the index of the DataFrame `data`.

    None if `data` is a file, or a wide table with several sessions in a row.
    """
    if not isinstance(data, pd.DataFrame):
        return None
    numbers = pd.Index([int(cast(Cells, row)[_ROW]) for row in rows])
    if not numbers.is_unique:
        return None
    return found.set_axis(numbers).reindex(range(len(data))).set_axis(data.index)


def _paths(data: PathLike | Iterable[PathLike]) -> list[Path]:
    try:
        return [Path(data)] if isinstance(data, str | os.PathLike) else [*map(Path, data)]
    except TypeError:
        raise UserError(
            f"The data must be a DataFrame with the measurement table's columns, a path or a list "
            f"of paths, and not this {type(data).__name__}."
        ) from None

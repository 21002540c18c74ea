"""Between DataFrames and the rows that the rest of ftmkit works on."""

import os
import re
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias, cast

import pandas as pd

from .. import readers
from ..data.table import COLUMNS, FILE, Cells, Session, columns_of, succeeded
from ..errors import UserError, log

PathLike: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = pd.DataFrame | PathLike | Iterable[PathLike]

_ROW = "ftmkit row"  # a session's row in the DataFrame that it came from
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?")  # 007 stays text


class Frames(tuple[int, ...]):
    """A session's value for each frame. `to_csv` writes it as a measurement table has it."""

    __slots__ = ()

    def __str__(self) -> str:
        return " ".join(map(str, self))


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
        A row for each session. An empty cell is NaN, and a cell of frames is a tuple. Of several
        files, each gets a number in `recording`, so that their scans and times stay apart. The
        table's `to_csv` writes one that ftmkit reads.
    """
    marks = [*map(str, [missing] if isinstance(missing, str | int | float) else missing)]
    options: dict[str, Any] = {"distance_m": distance_m, "anchor": anchor, "run": run}
    options |= {"columns": [columns] if isinstance(columns, str) else columns, "missing": marks}
    return table_of(sessions_in(data, by_file=True, **options), data)


def sessions_in(data: Data, by_file: bool = False, **options: Any) -> list[Session]:
    """A DataFrame passes through the reader of tables, and so gives what its CSV would."""
    if not isinstance(data, pd.DataFrame):
        return readers.read(_paths(data), by_file=by_file, **options)
    try:
        plain = _plain(data)
        # Frames that `read` gave are checked, and as text they would take most of the time.
        is_ours = {"status", "dist_est_m"} <= {*plain} and not options.get("columns")
        aside = {n: plain.pop(n).tolist() for n in [*plain] if is_ours and _has_frames(plain[n])}
        rows = readers.read_text(plain.to_csv(index_label=_ROW), **options)
    except UserError as error:
        by_row = re.sub(r"^line (\d+)", lambda line: f"row {int(line[1]) - 2}", str(error))
        raise UserError(f"The DataFrame: {by_row.replace(f'{_ROW!r}, ', '')}") from None
    for name, cells in aside.items():
        typecode = COLUMNS[name]("0").typecode
        for row in cast(list[dict[str, Any]], rows):
            if isinstance(cell := cells[int(row[_ROW])], Frames):
                row[name] = array(typecode, cell)
    if not any(map(succeeded, rows)):
        log.warning("No session has the status ok. The first has %r.", rows[0]["status"])
    return rows


def table_of(rows: Sequence[Session], data: Data) -> pd.DataFrame:
    """Each row gets a status, so that no value is taken for a placeholder when it is read again."""
    table = frame_of(rows, columns_of([*rows, {"status": 0}]))
    table["status"] = [row.get("status", "ok") for row in rows]
    if FILE in table and table[FILE].nunique() > 1:
        parts = table.groupby(
            table.columns.intersection([FILE, "recording"]).tolist(), dropna=False
        )
        table["recording"] = parts.ngroup()
    shared: dict[int, int] = {}  # few values occur, and a tuple would hold a copy of each
    for name in table.columns.drop([FILE, _ROW], errors="ignore"):
        column = table[name]
        if name in COLUMNS and name.startswith("frame_"):
            table[name] = column.map(lambda a: Frames(map(shared.setdefault, a, a)), "ignore")
        elif name not in COLUMNS and isinstance(data, pd.DataFrame) and name in data:
            table[name] = data[name].iloc[table[_ROW].astype(int)].array
        elif name not in COLUMNS and all(map(_NUMBER.fullmatch, column.dropna().unique())):
            table[name] = pd.to_numeric(column)
    return table.drop(columns=[FILE, _ROW], errors="ignore")


def _plain(data: pd.DataFrame) -> pd.DataFrame:
    """With one line for each row, each column once, and an index that counts the rows."""
    if data.empty or data.columns.nlevels > 1:
        raise UserError("it is empty." if data.empty else "its columns have several levels.")
    levels = [name for name in data.index.names if name in COLUMNS and name not in data]
    columns: dict[str, pd.Series] = {}
    for title, column in (data.reset_index(levels) if levels else data).items():
        column = column.reset_index(drop=True)
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
        elif column.dtype.kind == "O" and not _has_frames(column):
            column = column.astype(object).map(_one_line, "ignore")
        first = columns.setdefault(_one_line(title), column)
        if first is not column and not (first.eq(column) | (first.isna() & column.isna())).all():
            raise UserError(f"there are two columns named {title}, which differ. Rename one.")
    return pd.DataFrame(columns)


def _has_frames(column: pd.Series) -> bool:
    is_of_frames = column.name in COLUMNS and column.name.startswith("frame_")
    return is_of_frames and {*map(type, column.dropna())} == {Frames}


def _one_line(cell: object) -> str:
    return " ".join(str(cell).replace("\ufffd", "?").splitlines())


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

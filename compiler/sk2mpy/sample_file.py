"""Samples from a CSV file, which may hold other columns beside the inputs."""

import csv
import io
import re
from pathlib import Path

import pandas as pd
import webencodings

from .errors import CompileError
from .ir import Floats

_SEPARATORS = ";\t|, "  # in order of preference, since a comma may be a decimal one
_CHOOSE = "Choose the inputs' columns with --columns, by name or position: rtt,rssi or 1-4."


def read_samples(file: Path, inputs: list[str], columns: str | None = None) -> Floats:
    """A column for each of `inputs`. An empty cell is NaN.

    Args:
        columns: Names, positions from 1 and spans of positions, with commas between them.
    """
    cells, decimal_comma = _cells(file)
    numbers = cells.apply(_numbers, decimal_comma=decimal_comma)
    is_text = cells.notna() & numbers.isna()
    first = [*cells.iloc[0].fillna("").str.lstrip("# ")]  # NumPy makes its header a comment
    # pandas numbers the columns of an array.
    is_numbered = [*filter(None, first)] == [*map(str, range(sum(map(bool, first))))]
    is_named = (is_text.iloc[0] & numbers.notna().any()).any() or is_text.iloc[0].all()
    has_header = is_numbered or is_named or first == inputs
    header = first if has_header else []
    cells, numbers, is_text = (each.iloc[int(has_header) :] for each in (cells, numbers, is_text))
    if cells.empty:
        raise CompileError(f"{file} has no rows of samples.")

    if columns is not None:
        chosen = _asked(file, columns, header, cells.shape[1])
    elif header and not is_numbered and _goes_by_name(inputs, header):
        chosen = [_named(file, name, header) for name in inputs]
    else:
        chosen = _unnamed(header, numbers.notna().any(), len(inputs))
    _require_numbers(file, cells[sorted(set(chosen))], is_text)
    if len(chosen) != len(inputs):
        found = f"{file} has" if columns is None else "--columns gives"
        listed = f" ({_listed([header[i] for i in chosen])})" if header and chosen else ""
        raise CompileError(
            f"The model has {len(inputs)} inputs, but {found} {len(chosen)} columns{listed}. "
            + _CHOOSE * (len(chosen) > len(inputs))
        )
    rows: Floats = numbers[chosen].to_numpy(dtype=float)
    return rows


def _cells(file: Path) -> tuple[pd.DataFrame, bool]:
    """Text or NaN, indexed by line from 0, and whether a comma in it may be a decimal one."""
    text, _ = webencodings.decode(file.read_bytes(), "utf-8")
    lines = text.splitlines()
    filled = {number: line for number, line in enumerate(lines) if line.strip()}
    if "\0" in text or not filled:
        raise CompileError(f"{file} is {'not text: save it as CSV' if filled else 'empty'}.")
    sniffer = csv.Sniffer()
    sniffer.preferred = [*_SEPARATORS]
    try:
        separator = sniffer.sniff("\n".join([*filled.values()][:20]), _SEPARATORS).delimiter
    except csv.Error:  # it has one column
        separator = ","
    try:
        cells = pd.read_csv(
            io.StringIO("\n".join(lines)),
            sep=separator,
            header=None,
            dtype=str,
            skiprows=min(filled),
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except ValueError as error:
        reason = str(error).rpartition("error: ")[2].strip()
        raise CompileError(f"{file} must be one table, with nothing above it ({reason}).") from None
    cells.index += min(filled)
    cells = cells.apply(lambda column: column.str.strip())
    cells = cells.mask(cells == "").dropna(how="all")
    if cells.empty:
        raise CompileError(f"{file} is empty.")
    return cells, separator != ","


def _numbers(column: pd.Series, decimal_comma: bool) -> pd.Series:
    column = column.astype(object).str.lower().replace({"true": "1", "false": "0"})
    column = column.str.replace(",", ".") if decimal_comma else column
    # to_numeric only finds them, since it may be off in the last digit.
    return column.where(pd.to_numeric(column, errors="coerce").notna()).astype(float)


def _goes_by_name(inputs: list[str], header: list[str]) -> bool:
    """A model that was fitted on an array has no names of its own."""
    return inputs != [f"x{i}" for i in range(len(inputs))] or set(inputs) <= set(header)


def _named(file: Path, name: str, header: list[str]) -> int:
    def folded(text: str) -> str:
        return text.strip().casefold().replace(" ", "_")  # LightGBM saves spaces so

    found = [i for i, each in enumerate(header) if each == name]
    found = found or [i for i, each in enumerate(header) if folded(each) == folded(name)]
    if len(found) != 1:
        has = f"Its columns are {_listed(header)}." if header else "It has no header."
        raise CompileError(
            f"{file} has {'several columns' if found else 'no column'} {name!r}. {has} {_CHOOSE}"
        )
    return found[0]


def _asked(file: Path, columns: str, header: list[str], count: int) -> list[int]:
    chosen = []
    for word in map(str.strip, columns.split(",")):
        if span := re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", word):
            low, high = int(span[1]), int(span[2] or span[1])
            if not 1 <= low <= high <= count:
                raise CompileError(f"--columns has {word}, but {file} has columns 1 to {count}.")
            chosen += [*range(low - 1, high)]
        else:
            chosen.append(_named(file, word, header))
    return chosen


def _unnamed(header: list[str], has_numbers: pd.Series, count: int) -> list[int]:
    """All columns but a data frame's index. If those are too many, the ones with numbers."""
    has_index = bool(header) and header[0] in ("", "Unnamed: 0")
    places = [*range(has_index, len(has_numbers))]
    return places if len(places) <= count else [i for i in places if has_numbers[i]]


def _require_numbers(file: Path, cells: pd.DataFrame, is_text: pd.DataFrame) -> None:
    def first(found: pd.DataFrame) -> str | None:
        for row, column in zip(*found.to_numpy(dtype=bool).nonzero(), strict=True):
            place = f"line {cells.index[row] + 1}, column {cells.columns[column] + 1}"
            return f"{cells.iat[row, column][:40]!r} in {place}"
        return None

    def holding(mark: str) -> pd.DataFrame:
        return cells.map(lambda cell: mark in str(cell))

    if text := first(is_text[cells.columns]):
        raise CompileError(
            f"{file} has {text}, which is no number. Keep one line of header at most, "
            "and leave a missing value empty."
        )
    if (comma := first(holding(","))) and (point := first(holding("."))):
        raise CompileError(
            f"{file} has both {comma} and {point}. Save it without separators of thousands."
        )


def _listed(names: list[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:12]) + ", ..." * (len(names) > 12)

"""Reading tables, logs, bags and folders as rows of the measurement table."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count, filterfalse, islice
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import cast

from ..data import layout
from ..data.sheet import Sheet
from ..data.skips import Skips
from ..data.table import FILE, MAX_DISTANCE_M, Session
from ..data.text_files import head_of, is_workbook, lines_of, normalized, text_of, texts_of
from ..errors import NoSessions, UserError, log
from . import frame_log, idf_log, paper_log, ros_bag, serial_log, tables
from .inputs import inputs_in
from .placeholders import Placeholders
from .repeats import Repeats
from .tables import Content
from .tables.mapping import UnknownColumns, is_header
from .tables.specs import ColumnSpec, specs_of
from .truth import add_truth, add_truth_in_name

# The registry. A format is a module with `DESCRIPTION` and `read`, and a log's has `recognises`.
LOGS = (serial_log, frame_log)
FORMATS = (tables, *LOGS, ros_bag)

# A file is recognised by its start, so that a large one of no known format is refused quickly.
_HEAD_BYTES = 10_000_000
_HEAD_LINES = 200_000
_FORMATS_READ = f"ftmkit reads: {'; '.join(kind.DESCRIPTION for kind in FORMATS)}."
_UNMAPPED = "No file has the columns that `columns` names. Ours and logs need none."


def read(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    columns: Sequence[str] = (),
    missing: Sequence[str] = (),
    distance_m: float | None = None,
    anchor: str | None = None,
    run: str | None = None,
    output: Path | None = None,
    by_file: bool = False,
) -> list[Session]:
    """Read the sessions of every file, in order. Damaged lines are skipped with a warning.

    Args:
        paths: One or several tables, logs, ROS bags or folders of them.
        columns: Maps the columns of other people's tables, each as `OURS=THEIRS[:UNIT]`.
            In a table with columns for each anchor, a * in THEIRS stands for the anchor's name.
        missing: The cell values that mean "no reading".
        distance_m: The true distance, for sessions that have none.
        anchor: The anchor that `distance_m`, or the distance in a file's name, belongs to.
        run: The `run` of every row. By default a log's is the name of its folder.
        output: A file that the caller will write. It is not read from a folder.
        by_file: Give each row a number under `data.table.FILE` that identifies its file.
    """
    given = [Path(paths)] if isinstance(paths, str | PathLike) else [*map(Path, paths)]
    return _joined(_contents(given, output, columns, missing), distance_m, anchor, run, by_file)


def read_text(
    text: str,
    *,
    columns: Sequence[str] = (),
    missing: Sequence[str] = (),
    distance_m: float | None = None,
    anchor: str | None = None,
    run: str | None = None,
) -> list[Session]:
    """`read` for a table in memory. With no file name, nothing implies a run or a distance."""
    content = _parsed(normalized(text), "The table", specs := specs_of(columns), missing)
    if specs and not content.is_mapped:
        raise UserError(_UNMAPPED)
    return _joined([(None, content)], distance_m, anchor, run)


def _joined(
    contents: Iterable[tuple[Path | None, Content]],
    distance_m: float | None,
    anchor: str | None,
    run: str | None,
    by_file: bool = False,
) -> list[Session]:
    """One table, with its runs and true distances, and no session or scan number twice."""
    if distance_m is not None and not 0 <= distance_m <= MAX_DISTANCE_M:
        raise UserError(f"`distance_m` must be from 0 to {MAX_DISTANCE_M} metres.")
    rows: list[Session] = []
    scans, logged, repeats, labelled = set[int | str](), set[str](), Repeats(), 0
    free_scans = filterfalse(scans.__contains__, count())
    for path, (found, is_ours, counts_scans, _, notes) in contents:
        for note in filterfalse(logged.__contains__, notes):
            log.info("%s", note)
            logged.add(note)
        if path and not is_ours:
            folder = path.absolute().parent.resolve().name
            for row in found:
                row.setdefault("run", folder)
        ids = {row["scan"]: row["scan"] for row in found if counts_scans and "scan" in row}
        if not scans.isdisjoint(ids):
            ids = dict(zip(ids, free_scans, strict=False))
            for row in filter(lambda row: "scan" in row, found):
                row["scan"] = ids[row["scan"]]
        scans.update(ids.values())
        if distance_m is not None:
            labelled += add_truth(found, distance_m, anchor)
        elif path and not is_ours and any("true_m" not in row for row in found):
            labelled += add_truth_in_name(found, path, anchor)
        for row in found if by_file else ():
            cast("dict[str, object]", row)[FILE] = len(rows)
        rows += repeats.new_among(found, path, is_ours) if path else found
    if not labelled and distance_m is not None:
        log.warning("`distance_m` changes nothing: those sessions have a true distance already.")
    elif not labelled and anchor:
        log.warning("`anchor` changes nothing: it says whose distance a log's name gives.")
    if run:
        for row in rows:
            row["run"] = run
    return rows


def _contents(
    paths: list[Path], output: Path | None, columns: Sequence[str], missing: Sequence[str]
) -> Iterator[tuple[Path, Content]]:
    """A file with no sessions is left out, unless the user named it or there is no other."""
    inputs, specs = inputs_in(paths, output), specs_of(columns)
    left_out, mapped = list[UserError](), list[bool]()
    for file, is_named in inputs.items():
        sources: dict[Path, Path | str] = {}
        with _located(file, None if is_named else left_out):
            is_bag = ros_bag.is_bag(file)
            if not is_bag and file.stat().st_size > _HEAD_BYTES and not is_workbook(file):
                _format_of(text_of(file, _HEAD_BYTES), specs)
            sources |= {file: file} if is_bag else texts_of(file)
        for path, source in sources.items():
            with _located(path, None if is_named and path == file else left_out):
                content = _parsed(source, str(path), specs, missing)
                mapped.append(content.is_mapped)
                yield path, content
    if not mapped or (specs and not any(mapped)):
        if unknown := [error for error in left_out if isinstance(error, UnknownColumns)]:
            raise unknown[0]
        nothing = f"There are no sessions in {', '.join(map(str, paths))}. {_FORMATS_READ}"
        raise UserError(_UNMAPPED if mapped else nothing)


@contextmanager
def _located(path: Path, left_out: list[UserError] | None) -> Iterator[None]:
    """Put `path` before an error's message. With `left_out`, NoSessions is only a warning."""
    try:
        yield
    except UserError as error:
        located = type(error)(f"{path}: {error}")
        if left_out is None or not isinstance(error, NoSessions):
            raise located from None
        log.warning("Left out %s: %s.", path, str(error).partition(". ")[0].rstrip("."))
        left_out.append(located)


def _parsed(
    source: Path | str, name: str, specs: list[ColumnSpec], missing: Sequence[str]
) -> Content:
    """`source` is a bag's path, or a file's text. Warnings begin with `name`."""
    kind, skips = ros_bag if isinstance(source, Path) else _format_of(source, specs), Skips()
    if isinstance(kind, Sheet):
        content, kind = tables.read(kind, specs, missing, skips), tables
    else:
        rows = kind.read(source if isinstance(source, Path) else lines_of(source), skips)
        content = Content([*map(Placeholders(missing).in_log, rows)])
    if not content.rows:
        why = f": {skips}" if str(skips) else f". It is {kind.DESCRIPTION}, but holds none"
        raise NoSessions(f"no sessions found{why}.")
    if str(skips):
        log.warning("%s: %s.", name, skips)
    return content


def _format_of(text: str, specs: list[ColumnSpec]) -> Sheet | ModuleType:
    """A table if a known header precedes any log record, else a log, else any other table."""
    above = _log_in(head_of(text))[1]
    if not (found := layout.with_header(text, partial(is_header, specs), above)):
        found, lines = layout.guessed(text), lines_of(text)
        if found and (specs or any(found.titles)):  # a CSV row may look like a frameless session
            lines = filterfalse(paper_log.is_bare, head_of(text) if specs else lines)
        if kind := _log_in(lines)[0]:
            return kind
    if not found:
        raise NoSessions(f"no sessions found. {_FORMATS_READ}" if text else "the file is empty.")
    return Sheet(text, found)


def _log_in(lines: Iterable[str]) -> tuple[ModuleType | None, int]:
    """The format, and the line that decides it. Any firmware's log may hold the driver's lines."""
    found = None
    for index, line in enumerate(islice(lines, _HEAD_LINES)):
        if kind := next((kind for kind in LOGS if kind.recognises(line)), None):
            if not idf_log.recognises(line):
                return kind, index
            found = kind
    return found, _HEAD_LINES

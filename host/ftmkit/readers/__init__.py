"""From tables, logs, bags and folders to rows of the measurement table. A format is one file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count, filterfalse, islice
from pathlib import Path
from types import ModuleType

from ..data import layout
from ..data.sheet import Sheet
from ..data.skips import Skips
from ..data.table import FILE, MAX_DISTANCE_M, Session
from ..data.text_files import head_of, is_workbook, lines_of, text_of, texts_of
from ..errors import NoSessions, UserError, log
from . import column_mapping, frame_log, idf_log, paper_log, ros_bag, serial_log, tables
from .column_mapping import UnknownColumns
from .column_option import Request, requests_of
from .inputs import inputs_in
from .placeholders import Placeholders
from .repeats import Repeats
from .tables import Content
from .truth import add_truth, add_truth_in_name

# Each has `recognises(line)` and `read(lines, skips)`.
LOGS = (serial_log, frame_log)

# A file is recognised by its start, so that a large one of no known format is refused quickly.
_HEAD_BYTES = 10_000_000
_HEAD_LINES = 200_000
_FORMATS_READ = f"ftmkit reads: {'; '.join(kind.DESCRIPTION for kind in (tables, *LOGS, ros_bag))}."


def read(
    paths: Sequence[Path],
    *,
    columns: Sequence[str] = (),
    missing: Sequence[str] = (),
    true_m: float | None = None,
    anchor: str | None = None,
    run: str | None = None,
    output: Path | None = None,
    by_file: bool = False,
) -> list[Session]:
    """The sessions of every file, in order. Damaged lines are skipped and logged as warnings.

    `columns` maps those of other people's tables, each as `OURS=THEIRS` or `OURS=THEIRS:UNIT`.
    In a wide table, a * in THEIRS is the anchor's name. `missing` has marks for "no reading".
    `true_m` is the distance to `anchor`, for rows that have none. `output` is the file that the
    caller will write, and is left out of folders. `by_file` notes each row's file under `FILE`.
    """
    if true_m is not None and not 0 <= true_m <= MAX_DISTANCE_M:
        raise UserError(f"`distance_m` must be from 0 to {MAX_DISTANCE_M} metres.")
    rows: list[Session] = []
    scans: set[int | str] = set()
    numbers, repeats, placed = filterfalse(scans.__contains__, count()), Repeats(), 0
    for path, content in _contents(inputs_in(paths, output), requests_of(columns), missing):
        found, is_ours = content.rows, content.is_ours
        folder = path.absolute().parent.resolve().name
        for row in () if is_ours else found:
            row.setdefault("run", folder)
        ids = {row["scan"]: row["scan"] for row in found if content.counts_scans and "scan" in row}
        if not scans.isdisjoint(ids):
            ids = dict(zip(ids, numbers, strict=False))
            for row in filter(lambda row: "scan" in row, found):
                row["scan"] = ids[row["scan"]]
        scans.update(ids.values())
        if true_m is not None:
            placed += add_truth(found, true_m, anchor)
        elif not is_ours and any("true_m" not in row for row in found):
            placed += add_truth_in_name(found, path, anchor)
        for row in found if by_file else ():
            row[FILE] = len(rows)
        rows += repeats.new_among(found, path, is_ours)
    if not rows:
        raise UserError(f"There are no sessions in {', '.join(map(str, paths))}. {_FORMATS_READ}")
    if not placed and true_m is not None:
        log.warning("`distance_m` changes nothing: those sessions have a true distance already.")
    elif not placed and anchor:
        log.warning("`anchor` changes nothing: it says whose distance a log's name gives.")
    for row in rows if run else ():
        row["run"] = run
    return rows


def _contents(
    inputs: dict[Path, bool], requests: list[Request], missing: Sequence[str]
) -> Iterator[tuple[Path, Content]]:
    """What has no sessions is left out, unless the user named it or it is all that there is."""
    left_out: list[UserError] = []
    said: set[str] = set()
    mapped = []
    for file, named in inputs.items():
        texts: dict[Path, str | None] = {}
        with _located(file, None if named else left_out):
            if ros_bag.is_bag(file):
                texts[file] = None
            else:
                if file.stat().st_size > _HEAD_BYTES and not is_workbook(file):
                    _format_of(text_of(file, _HEAD_BYTES), requests)
                texts.update(texts_of(file))
        for path, text in texts.items():
            with _located(path, None if named and path == file else left_out):
                content = _read(path, text, requests, missing)
                for note in filterfalse(said.__contains__, content.notes):
                    log.info("%s", note)
                    said.add(note)
                mapped.append(content.is_mapped)
                yield path, content
    if not mapped or (requests and not any(mapped)):
        if unknown := [error for error in left_out if isinstance(error, UnknownColumns)]:
            raise unknown[0]
        if mapped:
            raise UserError(
                "No file has the columns that `columns` names. Ours and logs need none."
            )


@contextmanager
def _located(path: Path, left_out: list[UserError] | None) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        located = type(error)(f"{path}: {error}")
        if left_out is None or not isinstance(error, NoSessions):
            raise located from None
        log.warning("Left out %s: %s.", path, str(error).partition(". ")[0].rstrip("."))
        left_out.append(located)


def _read(path: Path, text: str | None, requests: list[Request], missing: Sequence[str]) -> Content:
    kind, skips = ros_bag if text is None else _format_of(text, requests), Skips()
    if isinstance(kind, Sheet):
        content, kind = tables.read(kind, requests, missing, skips), tables
    else:
        rows = kind.read(path if text is None else lines_of(text), skips)
        content = Content([*map(Placeholders(missing).in_log, rows)])
    if not content.rows:
        why = f": {skips}" if str(skips) else f". It is {kind.DESCRIPTION}, but holds none"
        raise NoSessions(f"no sessions found{why}.")
    if str(skips):
        log.warning("%s: %s.", path, skips)
    return content


def _format_of(text: str, requests: list[Request]) -> Sheet | ModuleType:
    """A known header counts above the first record of a log, and an unknown one if it has none."""
    above = _log_in(head_of(text))[1]
    if not (found := layout.with_header(text, partial(column_mapping.is_header, requests), above)):
        found, lines = layout.guessed(text), lines_of(text)
        if found and (requests or any(found.titles)):  # a row of any CSV may look like a bare one
            lines = filterfalse(paper_log.is_bare, head_of(text) if requests else lines)
        if kind := _log_in(lines)[0]:
            return kind
    if not found:
        raise NoSessions(f"no sessions found. {_FORMATS_READ}" if text else "the file is empty.")
    return Sheet(text, found)


def _log_in(lines: Iterable[str]) -> tuple[ModuleType | None, int]:
    """The format, and the line that settles it. Among the driver's lines may be a program's own."""
    found = None
    for index, line in enumerate(islice(lines, _HEAD_LINES)):
        if kind := next((kind for kind in LOGS if kind.recognises(line)), None):
            if not idf_log.recognises(line):
                return kind, index
            found = kind
    return found, _HEAD_LINES

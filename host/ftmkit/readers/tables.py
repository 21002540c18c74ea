"""Tables of sessions: ours, an app's, or any whose columns the user maps with `columns`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..data.identity import anchor_key
from ..data.sheet import Column, Sheet
from ..data.skips import Skips
from ..data.table import MEASURED, RANGES, READINGS, Session, simplified
from ..data.times import TimeOfDay, seconds_at
from ..errors import NoSessions, UserError
from ..text import counted, some
from . import checks, column_mapping, hints, titles, units, wide_table
from .column_option import SUCCESSES, Request
from .placeholders import Placeholders

DESCRIPTION = "a table, with a column such as dist_est_m or rssi_dbm_NAME or those of `columns`"

_DAY_S = 86_400


class Content(NamedTuple):
    rows: list[Session]
    is_ours: bool = False
    counts_scans: bool = True  # from 0, as a log and a wide table do
    is_mapped: bool = False  # by the user's requests
    notes: Iterable[str] = ()  # of what was converted or assumed


def read(sheet: Sheet, asked: Sequence[Request], missing: Sequence[str], skips: Skips) -> Content:
    asked = column_mapping.placed(asked, sheet, missing)
    requests = column_mapping.completed(asked, sheet.titles)
    columns = sorted(_columns(sheet, requests), key=lambda column: column.at)
    ours, anchors = {c.ours for c in columns}, [*{c.anchor: 0 for c in columns if c.anchor}]
    if requests and MEASURED.isdisjoint(ours):
        raise UserError(f"no column is a measurement. {hints.command(sheet)}")
    # A table with a status of its own says which rows have failed.
    marks = Placeholders(missing, guess := bool(requests) or "status" not in ours, bool(anchors))
    if guess:
        marks.learn(cell for c in columns if c.ours == "rssi_dbm" for cell in sheet.sample[c.at])
    columns = [column._replace(parse=marks.parser(column.ours, column.parse)) for column in columns]
    check = checks.check_frames if "frame_rtt_ps" in ours else None
    lines = _dated(sheet.rows(columns, skips, check), columns)
    if anchors:
        rows = wide_table.rows_of(lines, columns, marks)
    else:
        rows = [marks.settled(row) for row in lines if row]
    if guess:
        marks.drop_unset(rows)
        if rows and all(map(READINGS.isdisjoint, rows)):
            raise NoSessions(f"no row has a reading. {hints.listing(sheet)}")
    checks.check(rows, requests, skips)
    left = [c.name for c in columns if not c.ours and titles.role_of(c.name) == "dist_est_m"]
    if left and ours.isdisjoint([*RANGES, "frame_rtt_ps"]):
        skips.remarks.add(f"{left[0]} is kept as text. {hints.command(sheet)}")
    return Content(rows, not requests, bool(anchors), bool(asked), _notes(requests, anchors, marks))


def _columns(sheet: Sheet, requests: list[Request]) -> Iterator[Column]:
    spelt: dict[str, str] = {}
    for request in requests:
        parse, ours = request.parser(), request.ours
        for at, name in request.places.items():
            anchor = name and spelt.setdefault(anchor_key(name), name)
            yield Column(at, f"{ours} of {anchor}" if anchor else ours, parse, ours, anchor)
    mapped = {at for r in requests if not SUCCESSES.search(r.title) for at in r.places}
    taken = {request.ours for request in requests} | (
        column_mapping.OF_AN_ANCHOR if spelt else set()
    )
    for column in sheet.columns():
        if column.at not in mapped:
            yield Column(column.at, f"their_{column.name}") if column.name in taken else column


def _dated(rows: Iterator[Session], columns: list[Column]) -> Iterator[Session]:
    """A time of day gets the date of its row, or else a day for each midnight."""
    dates = [c.name for c in columns if re.search("(^|_)dat(e|um)(_|$)", simplified(c.name))]
    days, last_s = 0, 0.0
    for row in rows:
        if type(time_s := row.get("time_s")) is TimeOfDay:
            days, last_s = days + (last_s - time_s > 0.75 * _DAY_S), time_s
            date = row.get(dates[0]) if dates else None
            try:
                row["time_s"] = time_s + (seconds_at(date) if date else days * _DAY_S)
            except ValueError as error:
                raise UserError(f"{dates[0]} {date!r} {error}.") from None
        yield row


def _notes(requests: list[Request], anchors: list[str], marks: Placeholders) -> Iterator[str]:
    for r in requests:
        if (quantity := units.quantity_of(r.ours)) and r.unit != quantity.unit:
            assumed = f"names no known unit, so {quantity.unit} is taken"
            how = f"is converted from {r.unit}" if r.unit else assumed
            yield f"{r.ours}: {r.title or 'column ' + r.theirs} {how}."
    if anchors:
        yield f"A line is one scan of {counted(len(anchors), 'anchor')}: {some(anchors, 12)}."
    if marks.seen:
        yield f"Taken as not heard: {some(sorted(marks.seen), 12)}."

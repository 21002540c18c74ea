"""Tables of sessions: ours, an app's, or any whose columns the user maps with `columns`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...data.identity import anchor_key
from ...data.sheet import Column, Sheet, Values
from ...data.skips import Skips
from ...data.table import MEASURED, RANGES, READINGS, Session, simplified
from ...data.times import TimeOfDay, seconds_at
from ...errors import NoSessions, UserError
from ...text import counted, some
from .. import units
from ..placeholders import Placeholders
from . import checks, hints, mapping, titles, wide
from .specs import SUCCESSES, ColumnSpec

DESCRIPTION = "a table, with a column such as dist_est_m or rssi_dbm_NAME or those of `columns`"

_DAY_S = 86_400


class Content(NamedTuple):
    """What one file holds."""

    rows: list[Session]
    is_ours: bool = False  # a measurement table, which needs no mapping
    counts_scans: bool = True  # from 0, as a log and a wide table do
    is_mapped: bool = False  # by the user's `columns`
    notes: Iterable[str] = ()  # what was converted or assumed


def read(
    sheet: Sheet, asked: Sequence[ColumnSpec], missing: Sequence[str], skips: Skips
) -> Content:
    asked = mapping.located(asked, sheet, missing)
    specs = mapping.with_implied(asked, sheet.titles)
    columns = sorted(_columns(sheet, specs), key=lambda column: column.at)
    ours, anchors = {c.ours for c in columns}, [*{c.anchor: 0 for c in columns if c.anchor}]
    if specs and MEASURED.isdisjoint(ours):
        raise UserError(f"no column is a measurement. {hints.command(sheet)}")
    # A table with a status of its own says which rows have failed.
    marks = Placeholders(missing, guess := bool(specs) or "status" not in ours, bool(anchors))
    if guess:
        marks.learn(cell for c in columns if c.ours == "rssi_dbm" for cell in sheet.sample[c.at])
    columns = [column._replace(parse=marks.parser(column.ours, column.parse)) for column in columns]
    check = checks.check_frames if "frame_rtt_ps" in ours else None
    lines = _dated(sheet.rows(columns, skips, check), columns)
    if anchors:
        rows = wide.rows_of(lines, columns, marks)
    else:
        rows = [marks.cleaned(row) for row in lines if row]
    if guess:
        marks.drop_unset(rows)
        if rows and all(map(READINGS.isdisjoint, rows)):
            raise NoSessions(f"no row has a reading. {hints.listing(sheet)}")
    checks.check(rows, specs, skips)
    left = [c.name for c in columns if not c.ours and titles.role_of(c.name) == "dist_est_m"]
    if left and ours.isdisjoint([*RANGES, "frame_rtt_ps"]):
        skips.remarks.add(f"{left[0]} is kept as text. {hints.command(sheet)}")
    return Content(rows, not specs, bool(anchors), bool(asked), _notes(specs, anchors, marks))


def _columns(sheet: Sheet, specs: list[ColumnSpec]) -> Iterator[Column]:
    """The mapped columns, then the others. One whose name is now taken gets a prefix."""
    spelt: dict[str, str] = {}  # the first spelling of each anchor
    for spec in specs:
        parse, ours = spec.parser(), spec.ours
        for at, name in spec.indices.items():
            anchor = name and spelt.setdefault(anchor_key(name), name)
            yield Column(at, f"{ours} of {anchor}" if anchor else ours, parse, ours, anchor)
    mapped = {at for s in specs if not SUCCESSES.search(s.title) for at in s.indices}
    taken = {spec.ours for spec in specs} | (mapping.OF_AN_ANCHOR if spelt else set())
    for column in sheet.columns():
        if column.at not in mapped:
            yield Column(column.at, f"their_{column.name}") if column.name in taken else column


def _dated(rows: Iterator[Values], columns: list[Column]) -> Iterator[Values]:
    """Add its row's date to a time of day. Without a date, add a day at each midnight."""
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


def _notes(specs: list[ColumnSpec], anchors: list[str], marks: Placeholders) -> Iterator[str]:
    for s in specs:
        if (quantity := units.quantity_of(s.ours)) and s.unit != quantity.unit:
            assumed = f"names no known unit, so {quantity.unit} is taken"
            how = f"is converted from {s.unit}" if s.unit else assumed
            yield f"{s.ours}: {s.title or 'column ' + s.theirs} {how}."
    if anchors:
        yield f"A line is one scan of {counted(len(anchors), 'anchor')}: {some(anchors, 12)}."
    if marks.seen:
        yield f"Taken as not heard: {some(sorted(marks.seen), 12)}."

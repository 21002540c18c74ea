"""Tables of sessions: ours, an app's, or any whose columns the user maps with --column."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..data import table
from ..data.identity import anchor_key
from ..data.sheet import Column, Sheet
from ..data.skips import Skips
from ..data.table import MEASURED, RANGES, READINGS, Row, simplified
from ..data.times import TimeOfDay, seconds_at
from ..errors import NoSessions, UserError
from ..text import counted, some
from . import hints, plausibility, titles, units, wide_table
from .column_option import SUCCESSES, Request
from .placeholders import Placeholders

DESCRIPTION = "a table, with a column such as dist_est_m or rssi_dbm_NAME or those of --column"

_OF_AN_ANCHOR = {"anchor", "true_m", *MEASURED}
_TAKE_PATTERNS = ("rssi_dbm", "dist_est_m", "rtt_raw_ns", "rtt_est_ns", "true_m", "status")
_IMPLIED = {"status": SUCCESSES, "scan": re.compile("(?i)^sweep$")}
_DAY_S = 86_400


class UnknownColumns(NoSessions):
    """A table lacks the columns that were asked for."""


class Content(NamedTuple):
    rows: list[Row]
    is_ours: bool = False
    counts_scans: bool = True  # from 0, as a log and a wide table do
    is_mapped: bool = False  # by the user's requests
    notes: Sequence[str] = ()  # of what was converted or assumed


def is_header(requests: Sequence[Request], row: list[str]) -> bool:
    named = [request for request in requests if not request.number and request.theirs != "*"]
    if named and all(request.places for request in _found(named, row)):
        return sum(map(bool, row)) > 1 or "*" not in named[0].theirs  # else it may be a caption
    return table.is_header(row) or titles.needs_no_options(row)


def read(sheet: Sheet, asked: Sequence[Request], missing: Sequence[str], skips: Skips) -> Content:
    asked = _checked(_found(asked, sheet.titles, sheet, missing), sheet)
    requests = [request.stated() for request in _with_known(asked, sheet.titles)]
    columns = sorted(_columns(sheet, requests), key=lambda column: column.at)
    ours, anchors = {c.ours for c in columns}, [*{c.anchor: 0 for c in columns if c.anchor}]
    if requests and MEASURED.isdisjoint(ours):
        raise UserError(f"no column is a measurement. {hints.command(sheet)}")
    # A table with a status of its own says which rows have failed.
    marks = Placeholders(missing, guess := bool(requests) or "status" not in ours, bool(anchors))
    if guess:
        marks.learn(cell for c in columns if c.ours == "rssi_dbm" for cell in sheet.sample[c.at])
    columns = [column._replace(parse=marks.parser(column.ours, column.parse)) for column in columns]
    lines = sheet.rows(
        columns, skips, plausibility.check_frames if "frame_rtt_ps" in ours else None
    )
    if anchors:
        rows = wide_table.rows_of(_dated(lines, columns), columns, marks)
    else:
        rows = [marks.settled(row) for row in _dated(lines, columns) if row]
    if guess:
        marks.drop_unset(rows)
        if rows and all(map(READINGS.isdisjoint, rows)):
            raise NoSessions(f"no row has a reading. {hints.listing(sheet)}")
    plausibility.check(rows, requests, skips)
    left = [c.name for c in columns if not c.ours and titles.role_of(c.name) == "dist_est_m"]
    if left and ours.isdisjoint([*RANGES, "frame_rtt_ps"]):
        skips.remarks.add(f"{left[0]} is kept as text. {hints.command(sheet)}")
    notes = [*_notes(requests, anchors, marks)]
    return Content(rows, not requests, bool(anchors), bool(asked), notes)


def _found(
    requests: Sequence[Request],
    row: list[str],
    sheet: Sheet | None = None,
    missing: Sequence[str] = (),
) -> list[Request]:
    """Of two patterns that fit a title, the one that spells out more of it has it."""
    found = {
        r.ours: r if "*" in r.theirs and r.theirs not in row else r.found_in(row) for r in requests
    }
    for r in sorted(found.values(), key=lambda request: -len(request.theirs)):
        if "*" in r.theirs and not r.places:
            claimed = {at for request in found.values() for at in request.places}
            lone = sheet and r.theirs == "*" and titles.anchors_among(r.ours, sheet, missing)
            names = (lone or {}) if r.theirs == "*" else titles.names_under(r.theirs, row)
            places = {at: name for at, name in names.items() if at not in claimed}
            found[r.ours] = r._replace(title=r.theirs, places=places)
    return [*found.values()]


def _checked(asked: list[Request], sheet: Sheet) -> list[Request]:
    """None for a table of ours, which may stand beside the files that are mapped."""
    if not asked and not is_header([], sheet.titles):
        advice = f"{hints.listing(sheet)} {hints.command(sheet)}"
        raise UnknownColumns(f"no sessions found, as its columns are unknown. {advice}")
    if not (absent := ", ".join(repr(r.theirs) for r in asked if not r.places)):
        return asked
    wanted = {request.ours for request in asked} & {"true_m", *MEASURED}
    if table.is_header(sheet.titles) and wanted <= {*map(simplified, sheet.titles)}:
        return []
    hint = " A unit is written like :mm, :ft or :ms, and a grid's step like :0.6m." * (
        ":" in absent
    )
    raise UnknownColumns(f"it has no column {absent}. {hints.listing(sheet)}{hint}")


def _with_known(asked: list[Request], row: list[str]) -> list[Request]:
    """With what the titles imply, for the columns that the user has left alone."""
    is_long = any(r.ours in _OF_AN_ANCHOR and "" in r.places.values() for r in asked)
    known = [r for r in titles.known_requests(row) if not is_long or "" in r.places.values()]
    for ours, like in _IMPLIED.items() if asked or known else ():
        alike = [*filter(like.search, row)]
        known += [Request(ours, title).found_in(row) for title in alike if not alike[1:]]
    taken = {*map(simplified, row), *(each for r in asked for each in (r.ours, *r.places))}
    requests = asked + [
        request for request in known if taken.isdisjoint([request.ours, *request.places])
    ]
    if patterns := [request for request in requests if "" not in request.places.values()]:
        for r in requests:
            if r.ours not in _TAKE_PATTERNS if r in patterns else r.ours in _OF_AN_ANCHOR:
                raise UserError(
                    f"{r.ours}={r.theirs} does not suit a table with columns for each anchor. "
                    f"There, these take a *, and no others: {', '.join(_TAKE_PATTERNS)}."
                )
        if not set.intersection(*({*map(anchor_key, r.places.values())} for r in patterns)):
            read_as = " and ".join(f"{min(r.places.values())!r} in {r.theirs}" for r in patterns)
            raise UserError(f"each * must stand for the same anchors, not for {read_as}.")
    return requests


def _columns(sheet: Sheet, requests: list[Request]) -> Iterator[Column]:
    spelt: dict[str, str] = {}
    for request in requests:
        parse, ours = request.parser(), request.ours
        for at, name in request.places.items():
            anchor = name and spelt.setdefault(anchor_key(name), name)
            yield Column(at, f"{ours} of {anchor}" if anchor else ours, parse, ours, anchor)
    mapped = {at for r in requests if not SUCCESSES.search(r.title) for at in r.places}
    taken = {request.ours for request in requests} | (_OF_AN_ANCHOR if spelt else set())
    for column in sheet.columns():
        if column.at not in mapped:
            yield Column(column.at, f"their_{column.name}") if column.name in taken else column


def _dated(rows: Iterator[Row], columns: list[Column]) -> Iterator[Row]:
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
            how = (
                f"is converted from {r.unit}"
                if r.unit
                else f"names no known unit, so {quantity.unit} is taken"
            )
            yield f"{r.ours}: {r.title or 'column ' + r.theirs} {how}."
    if anchors:
        yield f"A line is one scan of {counted(len(anchors), 'anchor')}: {some(anchors, 12)}."
    if marks.seen:
        yield f"Taken as not heard: {some(sorted(marks.seen), 12)}."

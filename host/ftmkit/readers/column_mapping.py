"""Which of a table's columns are ours: those that `columns` names, and those that titles imply."""

import re
from collections.abc import Sequence

from ..data import table
from ..data.identity import anchor_key
from ..data.sheet import Sheet
from ..data.table import MEASURED, simplified
from ..errors import NoSessions, UserError
from . import hints, titles
from .column_option import SUCCESSES, Request

OF_AN_ANCHOR = {"anchor", "true_m", *MEASURED}

_TAKE_PATTERNS = ("rssi_dbm", "dist_est_m", "rtt_raw_ns", "rtt_est_ns", "true_m", "status")
_IMPLIED = {"status": SUCCESSES, "scan": re.compile("(?i)^sweep$")}
_UNITS = " A unit is written like :mm, :ft or :ms, and a grid's step like :0.6m."


class UnknownColumns(NoSessions):
    """A table lacks the columns that were asked for."""


def is_header(requests: Sequence[Request], row: list[str]) -> bool:
    named = [request for request in requests if not request.number and request.theirs != "*"]
    if named and all(request.found_in(row).places for request in named):
        return sum(map(bool, row)) > 1 or "*" not in named[0].theirs  # else it may be a caption
    return table.is_header(row) or titles.needs_no_options(row)


def placed(requests: Sequence[Request], sheet: Sheet, missing: Sequence[str]) -> list[Request]:
    """With their places. None for a table of ours, which may stand beside those that are mapped."""
    if not requests and not is_header([], sheet.titles):
        advice = f"{hints.listing(sheet)} {hints.command(sheet)}"
        raise UnknownColumns(f"no sessions found, as its columns are unknown. {advice}")
    found = {request.ours: request.found_in(sheet.titles) for request in requests}
    claimed: set[int] = set()
    # Of two patterns that fit a title, the one that spells out more of it has it.
    for r in sorted(found.values(), key=lambda r: (r.is_pattern, -len(r.theirs))):
        if r.is_pattern:
            names = titles.anchors_among(r.ours, sheet, missing) if r.theirs == "*" else r.places
            found[r.ours] = r._replace(places={i: n for i, n in names.items() if i not in claimed})
        claimed.update(found[r.ours].places)
    if not (absent := ", ".join(repr(r.theirs) for r in found.values() if not r.places)):
        return [*found.values()]
    wanted = found.keys() & {"true_m", *MEASURED}
    if table.is_header(sheet.titles) and wanted <= {*map(simplified, sheet.titles)}:
        return []
    advice = hints.listing(sheet) + _UNITS * (":" in absent)
    raise UnknownColumns(f"it has no column {absent}. {advice}")


def completed(asked: list[Request], row: list[str]) -> list[Request]:
    """With what the titles imply, for the columns that the user has left alone."""
    is_long = any(r.ours in OF_AN_ANCHOR and not r.is_pattern for r in asked)
    known = [r for r in titles.known_requests(row) if not (is_long and r.is_pattern)]
    for ours, like in _IMPLIED.items() if asked or known else ():
        alike = [*filter(like.search, row)]
        known += [Request(ours, title).found_in(row) for title in alike if not alike[1:]]
    taken = {*map(simplified, row), *(each for r in asked for each in (r.ours, *r.places))}
    requests = asked + [r for r in known if taken.isdisjoint([r.ours, *r.places])]
    if patterns := [request for request in requests if request.is_pattern]:
        for r in requests:
            if r.ours not in _TAKE_PATTERNS if r.is_pattern else r.ours in OF_AN_ANCHOR:
                raise UserError(
                    f"{r.ours}={r.theirs} does not suit a table with columns for each anchor. "
                    f"There, these take a *, and no others: {', '.join(_TAKE_PATTERNS)}."
                )
        if not set.intersection(*({*map(anchor_key, r.places.values())} for r in patterns)):
            read_as = " and ".join(f"{min(r.places.values())!r} in {r.theirs}" for r in patterns)
            raise UserError(f"each * must stand for the same anchors, not for {read_as}.")
    return [request.stated() for request in requests]

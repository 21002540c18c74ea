"""Which of a table's columns are ours: those that `columns` names, and those that titles imply."""

import re
from collections.abc import Sequence

from ...data import table
from ...data.identity import anchor_key
from ...data.sheet import Sheet
from ...data.table import MEASURED, simplified
from ...errors import NoSessions, UserError
from . import hints, titles
from .specs import SUCCESSES, ColumnSpec

OF_AN_ANCHOR = {"anchor", "true_m", *MEASURED}

_TAKE_PATTERNS = ("rssi_dbm", "dist_est_m", "rtt_raw_ns", "rtt_est_ns", "true_m", "status")
_IMPLIED = {"status": SUCCESSES, "scan": re.compile("(?i)^sweep$")}
_UNITS = " A unit is written like :mm, :ft or :ms, and a grid's step like :0.6m."


class UnknownColumns(NoSessions):
    """A table lacks the columns that were asked for."""


def is_header(specs: Sequence[ColumnSpec], row: list[str]) -> bool:
    named = [spec for spec in specs if not spec.number and spec.theirs != "*"]
    if named and all(spec.found_in(row).indices for spec in named):
        return sum(map(bool, row)) > 1 or "*" not in named[0].theirs  # else it may be a caption
    return table.is_header(row) or titles.needs_no_options(row)


def located(specs: Sequence[ColumnSpec], sheet: Sheet, missing: Sequence[str]) -> list[ColumnSpec]:
    """`specs` with their indices. Empty for a measurement table that is read among mapped ones."""
    if not specs and not is_header([], sheet.titles):
        advice = f"{hints.listing(sheet)} {hints.command(sheet)}"
        raise UnknownColumns(f"no sessions found, as its columns are unknown. {advice}")
    found = {spec.ours: spec.found_in(sheet.titles) for spec in specs}
    claimed: set[int] = set()
    # Of two patterns that fit a title, the longer one takes it.
    for s in sorted(found.values(), key=lambda s: (s.is_pattern, -len(s.theirs))):
        if s.is_pattern:
            names = titles.anchors_among(s.ours, sheet, missing) if s.theirs == "*" else s.indices
            found[s.ours] = s._replace(indices={i: n for i, n in names.items() if i not in claimed})
        claimed.update(found[s.ours].indices)
    if not (absent := ", ".join(repr(s.theirs) for s in found.values() if not s.indices)):
        return [*found.values()]
    wanted = found.keys() & {"true_m", *MEASURED}
    if table.is_header(sheet.titles) and wanted <= {*map(simplified, sheet.titles)}:
        return []
    advice = hints.listing(sheet) + _UNITS * (":" in absent)
    raise UnknownColumns(f"it has no column {absent}. {advice}")


def with_implied(asked: list[ColumnSpec], row: list[str]) -> list[ColumnSpec]:
    """`asked`, and what the titles imply for the columns that the user has not mapped."""
    is_long = any(s.ours in OF_AN_ANCHOR and not s.is_pattern for s in asked)
    known = [s for s in titles.known_specs(row) if not (is_long and s.is_pattern)]
    for ours, like in _IMPLIED.items() if asked or known else ():
        alike = [*filter(like.search, row)]
        known += [ColumnSpec(ours, title).found_in(row) for title in alike if not alike[1:]]
    taken = {*map(simplified, row), *(each for s in asked for each in (s.ours, *s.indices))}
    specs = asked + [s for s in known if taken.isdisjoint([s.ours, *s.indices])]
    if patterns := [spec for spec in specs if spec.is_pattern]:
        for s in specs:
            if s.ours not in _TAKE_PATTERNS if s.is_pattern else s.ours in OF_AN_ANCHOR:
                raise UserError(
                    f"{s.ours}={s.theirs} does not suit a table with columns for each anchor. "
                    f"There, these take a *, and no others: {', '.join(_TAKE_PATTERNS)}."
                )
        if not set.intersection(*({*map(anchor_key, s.indices.values())} for s in patterns)):
            read_as = " and ".join(f"{min(s.indices.values())!r} in {s.theirs}" for s in patterns)
            raise UserError(f"each * must stand for the same anchors, not for {read_as}.")
    return [spec.with_stated_unit() for spec in specs]

"""Wide tables: a line is one scan, and each anchor has its own columns."""

from collections.abc import Iterable, Sequence
from typing import cast

from ...data.sheet import Column, Values
from ...data.table import MEASURED, Session
from ...errors import UserError
from ..placeholders import UNHEARD, Placeholders

_MOST_UNHEARD = 16  # among more anchors, rows for the unheard would be most of the table
_MOST_COPIES = 25  # for each cell of the table, beyond the first million


def rows_of(
    lines: Iterable[Values], columns: Sequence[Column], marks: Placeholders
) -> list[Session]:
    """A row for each anchor of each line, with a copy of the line's other cells."""
    own = {c.name: (c.anchor, c.ours) for c in columns if c.anchor}
    anchors, others = [*dict(own.values())], len(columns) - len(own)
    always = anchors if len(anchors) <= _MOST_UNHEARD else []
    is_sparse = not always and len(own) == len(anchors)
    scans, spare_cells = [], 10**6
    for line in lines:
        shared: Values = {"status": "ok"}
        cells: dict[str, Values] = {anchor: {} for anchor in always}
        for name, value in line.items():
            if name not in own:
                shared[name] = value
            elif not (is_sparse and value is UNHEARD):
                cells.setdefault(own[name][0], {})[own[name][1]] = value
        spare_cells += _MOST_COPIES * len(columns) - len(cells) * others
        if spare_cells < 0:
            raise UserError(
                f"each of its {len(anchors):,} anchors would get a copy of {others:,} other "
                "columns. Delete those that you do not need."
            )
        rows = [marks.cleaned({**shared, "anchor": name, **each}) for name, each in cells.items()]
        rows = rows if always else [row for row in rows if not MEASURED.isdisjoint(row)]
        scans.append(
            rows or [cast(Session, shared | {"anchor": anchors[0], "status": "no_response"})]
        )
    if len({rows[0].get("scan") for rows in scans} - {None}) < len(scans):  # else its own ids stay
        for number, rows in enumerate(scans):
            for row in rows:
                if "scan" in row:
                    cast(Values, row)["their_scan"] = str(row["scan"])
                row["scan"] = number
    return [row for rows in scans for row in rows]

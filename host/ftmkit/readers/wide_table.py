"""Wide tables: a line is one scan, and each anchor has its own columns."""

from collections.abc import Iterable, Sequence

from ..anchors import anchor_key
from ..data.table import Row
from ..errors import UserError
from .measurement_table import MEASURED, Column
from .unheard import MARK, without_marks

DESCRIPTION = "a wide table (a CSV with a column for each anchor, such as rssi_dbm_NAME)"

_MOST_UNHEARD = 16  # among more anchors, rows for the unheard would be most of the table


class Anchors:
    """A table's anchors, and which column holds what of each."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}  # under their keys
        self._columns: dict[str, tuple[str, str]] = {}

    def add(self, column: Column, name: str) -> Column:
        """`column` as the one of this anchor."""
        anchor = self.names.setdefault(anchor_key(name), name)
        if (label := f"{column.name} of {anchor}") in self._columns:
            raise UserError(f"two columns hold {label}. Rename one.")
        self._columns[label] = anchor, column.name
        return column._replace(name=label, ours=column.name)

    def rows(self, lines: Iterable[Row]) -> list[Row]:
        """A row for each anchor of each line, with the line's other cells."""
        names = list(self.names.values())
        always = names if len(names) <= _MOST_UNHEARD else []
        has_range = any(ours in MEASURED - {"rssi_dbm"} for _, ours in self._columns.values())
        scans = []
        for line in lines:
            shared: Row = {}
            cells: dict[str, Row] = {name: {} for name in always}
            for label, value in line.items():
                if label not in self._columns:
                    shared[label] = value
                elif has_range or value is not MARK:
                    anchor, ours = self._columns[label]
                    cells.setdefault(anchor, {})[ours] = value
            rows = []
            for anchor, own in cells.items():
                own = without_marks(own) if has_range else own
                if not MEASURED.isdisjoint(own):
                    rows.append({"status": "ok", **shared, "anchor": anchor, **own})
                elif always:
                    rows.append({**shared, "anchor": anchor, "status": "no_response", **own})
            scans.append(rows or [{**shared, "anchor": names[0], "status": "no_response"}])
        _number(scans)
        return [row for rows in scans for row in rows]


def _number(scans: Sequence[list[Row]]) -> None:
    """The table's own ids stay if each line has another."""
    if len({rows[0].get("scan") for rows in scans} - {None}) == len(scans):
        return
    for number, rows in enumerate(scans):
        for row in rows:
            if "scan" in row:
                row["their_scan"] = str(row["scan"])
            row["scan"] = number

"""A run's rows in the table, and the new recording of a point that is being redone."""

from collections.abc import Callable
from functools import cache
from itertools import count
from pathlib import Path

from ..data.identity import anchor_key
from ..data.table import Cells, Session
from ..errors import UserError
from ..live.recorder import Recorder, next_number
from ..ranging.filtering import Filter
from .points import Point, key_of

SIMULATED = "simulated"  # in place of the chip

_SET_UP = ("tag", "chip", "bandwidth_mhz", "frames_requested")


class CampaignTable:
    """A new recording grows in a hidden table beside the real one, until it can replace the old."""

    def __init__(self, path: Path, run: str, window_s: Callable[[], float]) -> None:
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not a file. Give the table a name such as survey.csv.")
        self.path, self.run = path, run
        self._table = Recorder(path)
        self._aside = Recorder(path.with_name(f".{path.name}.redo"))
        self.rows = self._table.rows()
        if not self.rows:  # the table that it belonged to is gone
            self._aside.path.unlink(missing_ok=True)
        self._new_rows = self._aside.rows()
        self._redoing: set[Point] = set()
        self._scans = count(next_number(self.rows + self._new_rows, "scan"))
        self._recordings = count(next_number(self.rows + self._new_rows, "recording"))
        self._recording, self._window_s, self._filter = 0, window_s, cache(Filter)
        self._last_scan: tuple[object, int] | None = None  # the board's, and the table's
        self._chips = {row.get("chip") for row in self.rows}
        self._set_ups = {
            (key_of(row), name): row.get(name)
            for row in self.rows
            for name in _SET_UP
            if name in row and row.get("run") == run
        }

    def kept(self, point: Point) -> list[Session]:
        """The point's rows in the table."""
        return [row for row in self.rows if self._is_of(point, row)]

    def current(self, point: Point) -> list[Session]:
        """The rows of the recording that `add` continues."""
        rows = self._new_rows if self.is_redoing(point) else self.rows
        return [row for row in rows if self._is_of(point, row)]

    def is_redoing(self, point: Point) -> bool:
        return point in self._redoing or any(self._is_of(point, row) for row in self._new_rows)

    def begin_recording(self) -> None:
        """The tag is at a new place, so the filter forgets the way there, and so will `predict`."""
        self._recording = next(self._recordings)

    def add(self, point: Point, row: Session) -> None:
        self._check_set_up(row)
        row = row | {"run": self.run, "recording": self._recording}
        row = self._filter(self._window_s()).add(row)
        if "scan" in row:
            if not self._last_scan or self._last_scan[0] != row["scan"]:
                self._last_scan = row["scan"], next(self._scans)
            row["scan"] = self._last_scan[1]
        redoing = self.is_redoing(point)
        (self._aside if redoing else self._table).append(row)
        (self._new_rows if redoing else self.rows).append(row)

    def begin_redo(self, point: Point) -> None:
        self.drop_redo(point)
        if self.kept(point):
            self._redoing.add(point)

    def finish_redo(self, point: Point) -> None:
        """A kill between the two steps does no harm: the next start repeats both."""
        if self.is_redoing(point):
            self._table.replace(lambda row: self._is_of(point, row), self.current(point))
            self.rows = self._table.rows()
            self.drop_redo(point)

    def drop_redo(self, point: Point) -> None:
        self._redoing.discard(point)
        self._new_rows = [row for row in self._new_rows if not self._is_of(point, row)]
        if self._new_rows:
            self._aside.replace(lambda row: self._is_of(point, row), [])
        else:
            self._aside.path.unlink(missing_ok=True)

    def check_chip(self, row: Session) -> None:
        """A model would learn from simulated rows as from measured ones."""
        if any((chip == SIMULATED) != (row.get("chip") == SIMULATED) for chip in self._chips):
            raise UserError(
                f"{self.path} would hold both simulated and measured sessions. Use another table."
            )

    def _check_set_up(self, row: Cells) -> None:
        for name in row.keys() & _SET_UP:
            if (
                before := self._set_ups.setdefault(
                    (anchor_key(row.get("anchor", "")), name), row[name]
                )
            ) != row[name]:
                raise UserError(
                    f"Run {self.run} of {self.path} has {name} {before}, and now it is "
                    f"{row[name]}. Give this set-up a run of its own, with `run` NAME."
                )

    def _is_of(self, point: Point, row: Session) -> bool:
        return row.get("run") == self.run and point.owns(row)

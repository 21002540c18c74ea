"""Deduplication of sessions across files, such as a log and the table imported from it."""

from collections.abc import Hashable
from pathlib import Path

from ..data.table import Session, succeeded
from ..errors import UserError, log
from ..text import counted


class Repeats:
    def __init__(self) -> None:
        self._first: dict[Hashable, tuple[Path, bool, Session]] = {}
        self._waiting: list[tuple[list[Session], Path, bool]] = []
        self._has_table = False

    def new_among(self, rows: list[Session], path: Path, is_table: bool) -> list[Session]:
        """The rows that no earlier file held. A duplicate adds its other columns to the first."""
        self._has_table |= is_table
        if not self._has_table or not (self._first or self._waiting):
            self._waiting.append((rows, path, is_table))  # there is nothing to compare yet
            return rows
        while self._waiting:
            self._compare(*self._waiting.pop(0))
        return self._compare(rows, path, is_table)

    def _compare(self, rows: list[Session], path: Path, is_table: bool) -> list[Session]:
        new, sources = [], []
        for row in rows:
            key = _identity(row)
            here = (path, is_table, row)
            source, was_table, first = self._first.setdefault(key, here) if key else here
            if source == path or not (is_table or was_table):
                new.append(row)
                continue
            if "true_m" in first and first["true_m"] != row.get("true_m", first["true_m"]):
                raise UserError(
                    f"{source} and {path} hold the same session, at {first['true_m']:g} m and at "
                    f"{row['true_m']:g} m. Leave out the file that is wrong."
                )
            first |= row | first
            if is_table and not was_table and "run" in row:  # a log's is only its folder's name
                first["run"] = row["run"]
            sources.append(source)
        if sources:
            where = f"{sources[0]}{' and others' * (len(set(sources)) > 1)}"
            log.warning(
                "%s: left out %s also in %s.", path, counted(len(sources), "session"), where
            )
        return new


def _identity(row: Session) -> Hashable:
    """A key that is unique to the session, or None if the row has too few columns for one."""
    if "time_s" not in row:
        return None
    if "frame_rtt_ps" in row:
        return row["time_s"], row["frame_rtt_ps"].tobytes()
    if "run" in row and "anchor" in row:
        # Two logs can have a failure at the same time from their start.
        more = ("dist_est_m", "rtt_raw_ns", "rssi_dbm") if succeeded(row) else ("status", "true_m")
        return tuple(map(row.get, ("run", "time_s", "tag", "anchor", *more)))
    return None

"""The tally of what a reader had to pass over."""

from collections import Counter

from ..errors import UserError
from ..text import counted

CUT = "cut short or garbled"


class NoSessions(UserError):
    """A file holds nothing to read. In a folder, that is no reason to stop."""


class Skips:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.lost = 0  # lines that never arrived, known from their sequence numbers
        self.frames = 0  # left out, as their RTT does not follow from their time stamps
        self.unfinished = 0  # sessions that begin, and whose result never comes
        self.title = False  # whether text stands above a table's header, which needs no warning
        self.remarks: set[str] = set()
        self._first_line: dict[str, int] = {}

    def add(self, reason: str, line_number: int) -> None:
        self.counts[reason] += 1
        self._first_line.setdefault(reason, line_number)

    def __str__(self) -> str:
        parts = [
            f"skipped {counted(count, 'line')} {reason} "
            f"({'line' if count == 1 else 'first at line'} {self._first_line[reason]})"
            for reason, count in self.counts.items()
        ]
        if self.lost:
            parts.append(f"{counted(self.lost, 'line')} lost, by the sequence numbers")
        if self.frames:
            parts.append(f"left out {counted(self.frames, 'frame')} that the time stamps deny")
        if self.unfinished:
            parts.append(f"left out {counted(self.unfinished, 'session')} with no result")
        return "; ".join([*parts, *sorted(self.remarks)])

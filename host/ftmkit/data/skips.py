"""Counts of the lines, frames and sessions that a reader had to skip."""

from collections import Counter

from ..text import counted

CUT = "cut short or garbled"


class Skips:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        self.lost = 0  # lines that never arrived, known from their sequence numbers
        self.frames = 0  # left out, as their RTT does not follow from their time stamps
        self.unfinished = 0  # sessions that begin, and whose result never comes
        self.remarks: set[str] = set()
        self.first_lines: dict[str, int] = {}

    def add(self, reason: str, line_number: int, verb: str = "skipped") -> None:
        self.counts[verb, reason] += 1
        self.first_lines.setdefault(reason, line_number)

    def __str__(self) -> str:
        parts = [
            f"{verb} {counted(count, 'line')} {reason} "
            f"({'line' if count == 1 else 'first at line'} {self.first_lines[reason]})"
            for (verb, reason), count in self.counts.items()
        ]
        if self.lost:
            parts.append(f"{counted(self.lost, 'line')} lost, by the sequence numbers")
        if self.frames:
            parts.append(f"left out {counted(self.frames, 'frame')} that the time stamps deny")
        if self.unfinished:
            parts.append(f"left out {counted(self.unfinished, 'session')} with no result")
        return "; ".join([*parts, *sorted(self.remarks)])

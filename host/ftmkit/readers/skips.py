"""The tally of what a reader had to pass over."""

from collections import Counter

from ..text import counted

CUT = "cut short or garbled"


class Skips:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.lost = 0  # lines that never arrived, known from their sequence numbers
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
        return "; ".join([*parts, *sorted(self.remarks)])

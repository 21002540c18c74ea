"""A table of text, for the terminal and for a page."""

from typing import NamedTuple


class Table(NamedTuple):
    title: str
    header: list[str]
    lines: list[list[str]]
    remarks: list[str]

    def __str__(self) -> str:
        lines = [self.header, *self.lines]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        rows = ("  ".join([a.ljust(first), *map(str.rjust, rest, widths)]) for a, *rest in lines)
        return "\n".join([f"{self.title}:", *rows, *self.remarks])

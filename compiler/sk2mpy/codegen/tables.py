"""Constant tables, each in the fewest bytes that hold it."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from ..ir import Ints

_WORTHWHILE_BYTES = 128  # what a second look-up must save

Stored = dict[str, tuple[Ints, int]]  # each table's items, and the offset to add to them


def plus(offset: int) -> str:
    """What follows the read of an item."""
    return f" {'+-'[offset < 0]} {abs(offset)}" if offset else ""


@dataclass(frozen=True)
class Table:
    values: Ints

    @property
    def width(self) -> int:
        """In bytes."""
        span = np.ptp(self.values)
        return 1 if span < 2**8 else 2 if span < 2**16 else 4

    @property
    def size(self) -> int:
        return self.width * len(self.values)

    def stored(self, signed: bool) -> tuple[Ints, int]:
        """The narrow array, and the offset to add to its items. Words are always signed."""
        kinds = "i" if self.width == 4 else "ui" if signed else "u"
        for kind in kinds:
            narrow = self.values.astype(f"<{kind}{self.width}")
            if (narrow == self.values).all():
                return narrow, 0
        offset = int(self.values.min())
        return (self.values - offset).astype(f"<u{self.width}"), offset

    def as_lookup(self) -> "tuple[Table, Table] | None":
        """Indices, and the distinct values that they name, if the two are smaller."""
        distinct, indices = np.unique(self.values, return_inverse=True)
        pair = Table(indices), Table(distinct)
        return pair if pair[0].size + pair[1].size + _WORTHWHILE_BYTES < self.size else None


def in_one_block(tables: dict[str, Table], signed: bool) -> Stored:
    """Each as it is stored, the widest first, so that all are aligned with no gap between them."""
    ordered = sorted(tables.items(), key=lambda item: -item[1].width)
    return {name: table.stored(signed) for name, table in ordered}


def block_of(stored: Stored) -> bytes:
    return b"".join(items.tobytes() for items, _ in stored.values())


def places(stored: Stored) -> dict[str, int]:
    """Where in the block each table starts."""
    sizes = (items.nbytes for items, _ in stored.values())
    return dict(zip(stored, accumulate(sizes, initial=0), strict=False))

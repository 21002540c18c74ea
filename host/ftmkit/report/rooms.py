"""Rooms beside the truth: figures, a table, a confusion matrix, and outlines for a map."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from ..rooms import Room
from ..text import printable
from .table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROOMS = 16  # in a plot
_LONGEST_NAME = 20
_NAME_STYLE: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "style": "italic"}


class RoomCounts(NamedTuple):
    pairs: Counter[tuple[str | None, str]]  # scans by their true room, if known, and their est_room

    @classmethod
    def of(cls, pairs: Iterable[tuple[str | None, str]]) -> Self:
        return cls(Counter(pairs))

    def given(self, truth: str | None = None) -> Counter[str]:
        """The scans that were given each room: all, or those from the room `truth`."""
        counts: Counter[str] = Counter()
        for (true, given), count in self.pairs.items():
            if truth in (None, true):
                counts[given] += count
        return counts

    @property
    def truths(self) -> list[str]:
        return sorted({true for true, _ in self.pairs if true})

    def figures(self) -> dict[str, Any]:
        compared = sum(count for (true, _), count in self.pairs.items() if true)
        right = sum(self.pairs[name, name] for name in self.truths)
        share = right / compared if compared else None
        return {"compared": compared, "right": share, "given": dict(self.given())}

    def table(self, title: str, *remarks: str) -> Table:
        if not self.truths:
            lines = [[printable(name), f"{n:,}"] for name, n in self.given().most_common()]
            return Table(title, ["", "scans"], lines, [*remarks])
        lines = []
        for name in self.truths:
            total, right = (given := self.given(name)).total(), given.pop(name, 0)
            other = max(given, key=given.__getitem__, default="-")
            lines.append([printable(name), f"{total:,}", f"{right / total:.1%}", printable(other)])
        figures = self.figures()
        lines.append(["all", f"{figures['compared']:,}", f"{figures['right']:.1%}", "-"])
        return Table(title, ["", "scans", "right", "most mistaken for"], lines, [*remarks])

    def draw(self, axes: "Axes") -> str:
        from .page import Absent

        if not (truths := self.truths):
            raise Absent("The data have no true rooms, in the column room.")
        given = truths + sorted(self.given().keys() - {*truths})
        if len(given) > _MOST_ROOMS:
            raise Absent(f"There are over {_MOST_ROOMS} rooms. The table has them all.")
        counts = np.array([[self.pairs[true, name] for name in given] for true in truths])
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.pcolormesh(range(len(given)), range(len(truths)), shares, cmap="Blues", vmin=0, vmax=1)
        for y, x in np.argwhere(counts):
            colour = "white" if shares[y, x] > 0.5 else "black"
            axes.text(x, y, f"{counts[y, x]:,}", c=colour, size=8, ha="center", va="center")
        axes.set_xticks(range(len(given)), map(_short, given), rotation=30, ha="right")
        axes.set_yticks(range(len(truths)), map(_short, truths))
        axes.set(xlabel="Estimated room", ylabel="True room", ylim=(len(truths) - 0.5, -0.5))
        return "Scans by their true and their estimated room. Those on the diagonal are right."


def draw_outlines(rooms: Sequence[Room], axes: "Axes") -> None:
    """Storeys lie over each other, so the names of each higher one stand a line further down."""
    floors_m = sorted({room.floor_m or 0 for room in rooms})
    for name, corners_m, floor_m in rooms:
        axes.fill(*np.transpose(corners_m), fill=False, color="#5f6670", lw=0.8)
        middle, offset = np.mean(corners_m, axis=0), (0, -9 * floors_m.index(floor_m or 0))
        axes.annotate(_short(name), middle, offset, textcoords="offset points", **_NAME_STYLE)


def _short(name: str) -> str:
    return printable(name)[:_LONGEST_NAME]

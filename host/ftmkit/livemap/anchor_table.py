"""Rewriting an anchors file without losing the user's own columns."""

from collections.abc import Sequence
from pathlib import Path

from ..anchors import AXES, DEGREES, Position, read_anchors
from ..data import layout
from ..data.identity import anchor_key
from ..data.sheet import Column, Sheet, Values
from ..data.skips import Skips
from ..data.table import simplified, write_table
from ..data.text_files import text_of

_OURS = ("anchor", *AXES)
_OF_THE_PLACE = ("uncertainty_m", *DEGREES)  # and so untrue once the anchor has moved


def write_anchors_like(
    anchors: Sequence[tuple[str, Position]], path: Path, old: Path | None
) -> None:
    """Write `anchors` to `path`, each with the other cells of its row in the file `old`."""
    titles, others = _other_cells(old) if old else ([], {})
    places = {anchor_key(name): at for name, at in read_anchors(old).items()} if old else {}
    rows = []
    for name, at in anchors:
        cells = others.get(key := anchor_key(name), {})
        if at[:2] != places.get(key, ())[:2]:
            cells = {t: cell for t, cell in cells.items() if simplified(t) not in _OF_THE_PLACE}
        rows.append(cells | dict(zip(_OURS, (name, *at), strict=False)))
    write_table(rows, path, [*dict.fromkeys([*_OURS[: 1 + len(anchors[0][1])], *titles])])


def _other_cells(path: Path) -> tuple[list[str], dict[str, Values]]:
    """The titles of the user's columns, and each anchor's cells under them, as text."""
    text = text_of(path) + "\n"
    if not (found := layout.with_header(text, lambda row: "anchor" in map(simplified, row))):
        return [], {}
    sheet = Sheet(text, found)
    titles = [column.name for column in sheet.columns()]
    titles = [simplified(title) if simplified(title) in _OURS else title for title in titles]
    rows = [*sheet.rows([Column(*each) for each in enumerate(titles)], Skips())]
    used = dict.fromkeys([*filter(None, map(str.strip, titles)), *(t for row in rows for t in row)])
    return [t for t in used if t not in _OURS], {anchor_key(r.get("anchor", "")): r for r in rows}

"""The true distance of a log, from its name or from the caller."""

import re
from pathlib import Path

from ..data.identity import anchor_in, by_mac
from ..data.table import MAX_DISTANCE_M, Session
from ..errors import UserError, log
from .units import metres_in

_DISTANCE = re.compile(
    r"(?<!\d)(?<!\d[.,])(\d+(?:[.,]\d+)?)[ _]?"
    r"([cm]?m|(?:centi)?met(?:re|er)s?|ft|feet|foot|(?<=\d)in|inch(?:es)?|yd|yards?)(?![a-z\d])",
    re.IGNORECASE,
)
_NO_DISTANCE = re.compile(
    r"20\d\d([._-])\d\d\1\d\d[._-]|\d\d([._-])\d\d\2\d\d[_-]|\dh\d\dm"  # a date or a time
    r"|(?<![a-z])(bw|v?ht)[ _-]?[248]0m",  # a bandwidth
    re.IGNORECASE,
)
_UNCLEAR = re.compile(
    # 2_5m and d2-5m may be 2.5 m, or 5 m in take 2. Not so run2_5m and idf55-1m.
    r"(?<![a-z\d])(d|dist|distance|n?los|r|range)?\d{1,2}[_-]\d+(c?m|ft|feet)(?![a-z\d])"
    r"|(\dp|(?<![a-z\d])[.,])\d+(c?m|ft|feet)"  # 2p5m and .5m
    r"|\d\d[_-]\d\d[_-]\d\d\.\d+c?m"  # 12-30-05.10m
    r"|\d(,\d{3}|\.\d{3}[cm])[cm]?m",  # the mark may stand for thousands
    re.IGNORECASE,
)


def distance_in_name(path: Path, in_folder: int = 2) -> float | None:
    """The metres in a name such as 05m.out or desk_5ft.txt, or in the nearest folders' names."""
    name = _NO_DISTANCE.sub(" ", path.name)
    found = {metres_in(number.replace(",", ".") + unit) for number, unit in _DISTANCE.findall(name)}
    if len(found) > 1 or _UNCLEAR.search(name) or max(found, default=0) > MAX_DISTANCE_M:
        log.warning(
            "%s: the distance in the name is unclear, so none is taken. "
            "Name it like 2.5m.log, or give `distance_m`.",
            path,
        )
        return None
    if found or not in_folder:
        return found.pop() if found else None
    return distance_in_name(path.parent, in_folder - 1)


def add_truth_in_name(rows: list[Session], path: Path, anchor: str | None) -> int:
    """`add_truth` for the distance in a log's name. An error is only a warning here."""
    if (true_m := distance_in_name(path)) is not None:
        try:
            return add_truth(rows, true_m, anchor)
        except UserError as error:
            log.warning("%s: no true distance is taken: %s", path, error)
    return 0


def add_truth(rows: list[Session], true_m: float, anchor: str | None) -> int:
    """Give `true_m` to the rows of `anchor` that have none, and count them."""
    anchors = sorted(by_mac({row["anchor"] for row in rows if "anchor" in row}).values())
    if anchor is None and len(anchors) > 1:
        raise UserError(
            f"{true_m:g} m cannot be the distance to all of {', '.join(anchors)}. "
            "Say which with `anchor`."
        )
    # Beside named anchors, a row whose own name was lost could be any of them.
    if anchor and not anchors:
        for row in rows:
            row["anchor"] = anchor
    known = by_mac([anchor or ""])
    if not (ours := [row for row in rows if anchor_in(row, known)] if anchor else rows):
        raise UserError(f"`anchor` {anchor} is not among {', '.join(anchors)}.")
    lacking = [row for row in ours if "true_m" not in row]
    for row in lacking:
        row["true_m"] = true_m
    return len(lacking)

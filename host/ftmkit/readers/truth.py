"""The true distance of a log, from its name or from an option."""

import logging
import re
from pathlib import Path

from ..errors import UserError
from ..table import MAX_DISTANCE_M, Row

log = logging.getLogger(__name__)

_DISTANCE = re.compile(
    r"(?<!\d)(?<!\d[.,])(\d+(?:[.,]\d+)?)[ _]?(cm|mm|m|met(?:re|er)s?)(?![a-z\d])", re.IGNORECASE
)
_PER_METRE = {"cm": 100, "mm": 1000}
# 2_5m, 2-5m and 2p5m may be 2.5 m, or 5 m in take 2. A date before the distance is no such case.
_SPLIT_NUMBER = re.compile(r"(?<![a-z\d])(?<!\d[_-])\d{1,2}[_p-]\d+c?m(?![a-z\d])", re.IGNORECASE)


def distance_in_name(path: Path) -> float | None:
    """The metres in a name such as 05m.out, 2.5m.log or desk_150cm.txt."""
    found = {
        float(number.replace(",", ".")) / _PER_METRE.get(unit.lower(), 1)
        for number, unit in _DISTANCE.findall(path.name)
    }
    if len(found) > 1 or _SPLIT_NUMBER.search(path.name) or max(found, default=0) > MAX_DISTANCE_M:
        log.warning(
            "%s: the distance in the name is unclear, so none is taken. "
            "Name it like 2.5m.log, or give --distance.",
            path,
        )
        return None
    return found.pop() if found else None


def add_truth(rows: list[Row], true_m: float, anchor: str | None) -> None:
    """Give `true_m` to the rows of `anchor` that have none. A distance belongs to one anchor."""
    anchors = sorted({row["anchor"] for row in rows if "anchor" in row})
    if anchor is None and len(anchors) > 1:
        raise UserError(
            f"{true_m:g} m cannot be the distance to all of {', '.join(anchors)}. "
            "Say which with --anchor."
        )
    if anchor and anchors and anchor.lower() not in map(str.lower, anchors):
        raise UserError(f"--anchor {anchor} is not among {', '.join(anchors)}.")
    for row in rows:
        if anchor is None or row.setdefault("anchor", anchor).lower() == anchor.lower():
            row.setdefault("true_m", true_m)

"""Sessions between anchors, whose true distances follow from the anchors' positions."""

import math
from collections.abc import Mapping, Sequence

from ..anchors import Position
from ..data.identity import anchor_in, by_mac, mac_of
from ..data.table import Session
from ..errors import UserError, log
from ..text import some


def with_distances(rows: Sequence[Session], anchors: Mapping[str, Position]) -> list[Session]:
    """Give `true_m` to each session that one of `anchors` had with another, unless it has one."""
    known, labelled = by_mac(anchors), [*rows]
    listed = {mac_of(r.get("anchor", "")): name for r in rows if (name := anchor_in(r, known))}
    is_marked = any("from_anchor" in row for row in rows)  # then no tag passes for an anchor
    unknown, pairs = set[str](), 0
    for number, row in enumerate(rows):
        names = [mac_of(row[key]) for key in ("from_anchor", "tag") if key in row]
        names *= "from_anchor" in row or not is_marked
        start = next((name for mac in names if (name := known.get(mac) or listed.get(mac))), None)
        end = anchor_in(row, known)
        if start and end and start != end:
            true_m = round(math.dist(anchors[start], anchors[end]), 3)
            labelled[number], pairs = {"true_m": true_m, **row}, pairs + 1
        elif "from_anchor" in row:
            unknown.add(row.get("anchor_name", row["anchor"]) if start else row.get("tag", ""))
    left_out = f"The anchors file does not have {some(sorted(unknown))}." * bool(unknown)
    if not pairs:
        raise UserError(
            "The data have no session between two of the anchors. "
            + (left_out or "Record a gateway for a minute: `ftmkit monitor --record pairs.csv`.")
        )
    if unknown:
        log.warning("%s Their sessions are left out.", left_out)
    return labelled

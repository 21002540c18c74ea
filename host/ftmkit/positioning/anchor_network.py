"""What a table holds for a self-survey: its anchors, a walk, and ranges between anchors."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..anchors import Position
from ..data.identity import anchor_in, by_mac, mac_of
from ..data.scans import scans_of
from ..data.table import Session
from ..errors import UserError, log
from ..learning import Floats
from ..ranging.plausibility import require_possible
from ..text import counted, some
from .readings import estimated, no_common_anchors
from .unlabelled.walk import FEWEST_PLACES, Walk

MAX_ANCHORS = 64

_MOST_PLACES = 200, 600  # for a few anchors, and for many
_FEWEST_HEARD = 4  # places, for an anchor that has fewer than two ranges to others
_HOW = (
    "Record a tag as you carry it through every room (`ftmkit monitor --record walk.csv`), or a "
    "gateway whose anchors range to each other."
)


class Network(NamedTuple):
    names: list[str]
    walk: Walk
    known: dict[str, Position]  # of `names`
    unheard: dict[str, Position]  # the other known anchors
    left_out: dict[str, str]  # why


def network_of(rows: Sequence[Session], known: Mapping[str, Position]) -> Network:
    """The group of anchors that the data tie together: that of the known ones, or the largest."""
    require_possible(rows)
    names = anchor_names(rows, by_mac(known))
    anchors = [*dict.fromkeys(names[mac_of(row["anchor"])] for row in rows if "anchor" in row)]
    is_marked = any("from_anchor" in row for row in rows)  # then no tag passes for an anchor
    walked: list[Session] = []
    between: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for row in (row for row in rows if "anchor" in row):
        end, start = names[mac_of(row["anchor"])], _start(row, names, is_marked)
        if start is None:
            walked.append(row | {"anchor": end})
        elif start != end and (reading := estimated(row)):
            between[*sorted([start, end])].append(reading.range_m)
    anchors = [*dict.fromkeys([*anchors, *(name for pair in between for name in pair)])]
    if len(anchors) > MAX_ANCHORS:
        raise UserError(
            f"The data have {len(anchors)} anchors, and a self-survey takes {MAX_ANCHORS} at most. "
            "Survey one storey or wing at a time."
        )

    scans, left_out = scans_of(walked, estimated), dict[str, str]()
    while True:  # leaving one out may leave another with too little
        most = int(np.clip(20 * len(anchors), *_MOST_PLACES))
        walk = Walk.of(scans, [*map(mac_of, anchors)], most)
        walk = replace(walk, pairs=_pairs(between, anchors))
        if not (reasons := _untied(walk, anchors, known)):
            break
        anchors, left_out = [name for name in anchors if name not in reasons], left_out | reasons
    if len(anchors) < 3 or (walk.places < FEWEST_PLACES and len(walk.pairs) < 2 * len(anchors) - 3):
        raise UserError(
            f"A self-survey needs ranges to three anchors or more from {FEWEST_PLACES} places, or "
            f"from each anchor to two others. The data have too few. {_HOW}"
        )
    heard = {name: at for name, at in known.items() if name in anchors}
    unheard = {name: at for name, at in known.items() if name not in anchors}
    if len(heard) < min(len(known), 2):  # which the frame and the scale need
        if (name := next(iter(unheard))) in left_out:
            raise UserError(f"The data do not place {name}. {left_out[name]}")
        raise UserError(no_common_anchors(anchors, [*known]))
    if len({at[:2] for at in heard.values()}) < len(heard):
        raise UserError("Two known anchors have the same x_m and y_m. Leave one out.")
    if unheard:
        count = counted(len(unheard), "known anchor")
        log.warning("The data do not tie %s to the others: %s.", count, some([*unheard]))
    return Network(
        anchors, walk, heard, unheard, {n: w for n, w in left_out.items() if n not in known}
    )


def anchor_names(rows: Sequence[Session], known: Mapping[str, str]) -> dict[str, str]:
    """Each anchor's name by MAC: the known one, or its network's if no other anchor has that."""
    last = {mac_of(row["anchor"]): row for row in rows if "anchor" in row}
    last |= {mac_of(row["anchor"]): row for row in rows if {"anchor", "anchor_name"} <= row.keys()}
    uses, names = Counter(row.get("anchor_name") for row in last.values()), {}
    for mac, row in last.items():
        is_own = "anchor_name" in row and uses[row["anchor_name"]] == 1
        names[mac] = anchor_in(row, known) or row["anchor_name" if is_own else "anchor"]
    return {**known, **by_mac(names.values()), **names}


def _start(row: Session, names: Mapping[str, str], is_marked: bool) -> str | None:
    """The anchor that ranged, or None if a tag did."""
    if is_marked and "from_anchor" not in row:
        return None
    given = [each for each in (row.get("from_anchor"), row.get("tag")) if each]
    found = [names[mac] for mac in map(mac_of, given) if mac in names]
    return next(iter(found), given[-1] if is_marked else None)


def _pairs(between: Mapping[tuple[str, ...], list[float]], anchors: list[str]) -> Floats:
    pairs = [
        (*sorted(map(anchors.index, pair)), np.median(ranges_m))
        for pair, ranges_m in between.items()
        if {*pair} <= {*anchors}
    ]
    return np.reshape(pairs, (-1, 3))


def _untied(walk: Walk, anchors: list[str], known: Collection[str]) -> dict[str, str]:
    ends, heard = walk.pairs[:, :2].T.astype(int), np.isfinite(walk.ranges_m)
    partners = np.bincount(ends.ravel(), minlength=len(anchors))
    if rare := np.flatnonzero((walk.counts < _FEWEST_HEARD) & (partners < 2)).tolist():
        reason = "Too few places hear it with two other anchors. Walk round it."
        return {anchors[anchor]: reason for anchor in rare}
    links = heard.T @ heard
    links[*ends] = True
    groups = connected_components(links, directed=False)[1]
    sizes = np.bincount(groups, [1 + MAX_ANCHORS * (name in known) for name in anchors], 1)
    outside = np.flatnonzero(groups != sizes.argmax()).tolist()
    reason = "No scan hears it with the other anchors. Walk from it to them."
    return {anchors[anchor]: reason for anchor in outside}

"""Which anchors are in range, and which of them the points are about."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..data.identity import anchor_in, anchor_key, by_mac
from ..data.table import Session
from ..errors import UserError
from ..live.reader import Reader
from .dialogue import Dialogue
from .points import AtDistance, Point, anchor_of, key_of

_ROUNDS = 3  # of one anchor, which span two full sweeps


def listen(reader: Reader, point: Point, patience_s: float) -> dict[str, Session]:
    """The latest session of each anchor in range. It stops at one that `point` names."""
    heard: dict[str, Session] = {}
    rounds: Counter[str] = Counter()
    deadline = time.monotonic() + patience_s
    for row in reader.heard():
        if row:
            heard[key := key_of(row)] = row
            rounds[key] += 1
            if anchor_of(point, row) or rounds[key] == _ROUNDS:
                break
        if time.monotonic() > deadline:
            break
    if not heard:
        raise UserError(
            f"The tag reported no session in {patience_s:g} s. Is an anchor powered and in reach? "
            "`ftmkit doctor` checks the boards, and `patience_s` waits longer."
        )
    return heard


def with_anchor(
    points: Sequence[Point], heard: dict[str, Session], dialogue: Dialogue
) -> list[Point]:
    """The points, with each distance tied to one of the anchors that were heard."""
    names = sorted(row["anchor"] for row in heard.values() if "anchor" in row)
    if named := [name for name in points[0].truths_m if name]:
        if not any(anchor_of(points[0], row) for row in heard.values()):
            raise UserError(
                f"The tag does not range {' or '.join(named)}. "
                f"Name anchors as it does: {_listed(names, heard) or 'it names none'}."
            )
        return list(points)
    if not points[0].truths_m:  # any anchor will do
        return list(points)
    alone = len(names) < 2
    anchor = "".join(names) if alone else _asked(names, heard, dialogue)
    if anchor is None:  # the user quits
        return []
    return [
        replace(p, anchor=anchor, alone=alone) if isinstance(p, AtDistance) else p for p in points
    ]


def _asked(names: list[str], heard: dict[str, Session], dialogue: Dialogue) -> str | None:
    if dialogue.at_terminal:
        for number, name in enumerate(names, 1):
            reading = _reading(heard[anchor_key(name)])
            dialogue.say(f"  {number}  {_listed([name], heard)}  {reading}")
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        question = f"To which anchor do you measure the distance? Type 1 to {len(names)}."
        while (answer := dialogue.ask(question)) not in (None, "q"):
            typed = by_mac([answer or ""])
            alike = (name for name in names if anchor_in(heard[anchor_key(name)], typed))
            if chosen := numbered.get(answer or "") or next(alike, None):
                return chosen
        return None
    raise UserError(
        f"A distance belongs to one anchor, and several are in range: {_listed(names, heard)}. "
        "Say which with `anchor`."
    )


def _listed(anchors: list[str], heard: dict[str, Session]) -> str:
    names = (heard[anchor_key(anchor)].get("anchor_name") for anchor in anchors)
    return ", ".join(f"{a} ({name})" if name else a for a, name in zip(anchors, names, strict=True))


def _reading(row: Session) -> str:
    """Enough to tell anchors apart."""
    forms = {"dist_est_m": "about {:.1f} m", "rssi_dbm": "{:.0f} dBm"}
    figures = [form.format(row.get(name)) for name, form in forms.items() if name in row]
    return ", ".join(figures) or str(row.get("status", ""))

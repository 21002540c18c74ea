"""What recorded sessions tell the set-up page about the anchors."""

import math
import threading
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from ..anchors import Position
from ..data.identity import by_mac, mac_of
from ..data.table import Session
from ..positioning.agreement import agreement
from ..positioning.anchor_network import anchor_names
from ..positioning.self_survey import SelfSurvey, self_survey


class Recording:
    def __init__(self, rows: Sequence[Session]) -> None:
        self.rows = rows
        self._lock = threading.Lock()  # each answer takes seconds of a core
        heard = {(r["anchor"], r.get("anchor_name")): r for r in rows if r.get("anchor")}
        ranging: list[Session] = [{"anchor": a} for a in {r.get("from_anchor") for r in rows} if a]
        self._heard = [*ranging, *heard.values()]  # a session of each anchor, which names it

    def names_beyond(self, listed: Collection[str]) -> list[str]:
        """The anchors of the sessions that are not among `listed`."""
        return sorted({*self._names(listed)} - {*listed})

    def survey(self, listed: Collection[str]) -> dict[str, Any]:
        """The self-survey, with the anchors named as in `listed`."""
        with self._lock:
            found = self._survey
        names = by_mac(listed) | dict(
            zip(map(mac_of, self._names(())), self._names(listed), strict=True)
        )

        def named(anchor: str) -> str:
            return names.get(mac_of(anchor), anchor)

        anchors = [
            {
                "name": named(name),
                "at_m": at[:2],
                "uncertainty_m": _finite(found.uncertainties_m[name]),
                "unsure": name in found.unsure,
            }
            for name, at in found.anchors.items()
        ]
        return {"anchors": anchors, "advice": [f"{named(n)}: {t}" for n, t in found.advice.items()]}

    def agreement(self, anchors: Mapping[str, Position]) -> list[dict[str, Any]]:
        """Heights count only once every anchor has one."""
        if not anchors:
            return []
        axes = min(map(len, anchors.values()))
        with self._lock:
            found = agreement(self.rows, {n: at[:axes] for n, at in anchors.items()})
        return [
            {
                "name": name,
                "sessions": each.sessions,
                "residual_m": _finite(each.residual_m),
                "spread_m": _finite(each.spread_m),
                "mistake": each.mistake,
            }
            for name, each in found.items()
        ]

    def _names(self, listed: Collection[str]) -> list[str]:
        names = anchor_names(self._heard, by_mac(listed))
        return [names[mac_of(row["anchor"])] for row in self._heard]

    @cached_property
    def _survey(self) -> SelfSurvey:
        return self_survey(self.rows)


def _finite(value: float) -> float | None:
    """JSON has no NaN."""
    return float(value) if math.isfinite(value) else None

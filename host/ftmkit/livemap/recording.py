"""What recorded sessions tell the set-up page about the anchors."""

import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from ..anchors import Position
from ..data.identity import anchor_in, by_mac, mac_of
from ..data.table import Session
from ..positioning.agreement import agreement
from ..positioning.self_survey import SelfSurvey, self_survey


class Recording:
    def __init__(self, rows: Sequence[Session]) -> None:
        self.rows = rows
        self._lock = threading.Lock()  # each answer takes seconds of a core
        heard: list[Session] = [
            {"anchor": row["anchor"], "anchor_name": row.get("anchor_name", "")}
            for row in rows
            if row.get("anchor")
        ]
        heard += [{"anchor": row["from_anchor"]} for row in rows if row.get("from_anchor")]
        self._heard: dict[str, Session] = {}  # by MAC, with a name if any session has one
        for each in heard:
            if not self._heard.get(mac := mac_of(each["anchor"]), {}).get("anchor_name"):
                self._heard[mac] = each

    def names_beyond(self, listed: Iterable[str]) -> list[str]:
        """The anchors of the sessions that are not among `listed`."""
        known = by_mac(listed)
        names = [_name(each) for each in self._heard.values() if not anchor_in(each, known)]
        return sorted(by_mac(names).values())

    def survey(self, listed: Iterable[str]) -> dict[str, Any]:
        """The self-survey, with the anchors named as in `listed`."""
        with self._lock:
            found, known = self._survey, by_mac(listed)

        def named(anchor: str) -> str:
            heard = self._heard.get(mac_of(anchor), {"anchor": anchor})
            return anchor_in(heard, known) or _name(heard)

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

    @cached_property
    def _survey(self) -> SelfSurvey:
        return self_survey(self.rows)


def _name(heard: Session) -> str:
    return heard.get("anchor_name") or heard["anchor"]


def _finite(value: float) -> float | None:
    """JSON has no NaN."""
    return float(value) if math.isfinite(value) else None

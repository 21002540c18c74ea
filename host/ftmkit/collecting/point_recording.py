"""The sessions at one point: which are good, whether they are enough, and their figures."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median, stdev

from ftmtag.estimator import FEW_FRAMES, NO_RTT, TOO_CLOSE

from ..data.table import Session, succeeded
from .points import Point, anchor_of

_FEWEST_SWEEPS = 3  # before an anchor that has not answered counts as out of reach


def is_good(row: Session) -> bool:
    """Whether a model can learn from it. A board with no FTM gives good readings of RSSI alone."""
    ranged = "dist_est_m" in row or "frame_rtt_ps" in row
    unusable = ranged and row.get("own_flag") in (TOO_CLOSE, FEW_FRAMES, NO_RTT)
    return succeeded(row) and not unusable


@dataclass(frozen=True)
class Quality:
    """One anchor's sessions at a point. The figures are medians of the good ones."""

    anchor: str
    true_m: float | None
    good: int
    failed: int  # all others, with those that are too close
    too_close: int
    dist_est_m: float | None
    own_est_m: float | None
    spread_m: float | None  # the standard deviation of own_est
    rssi_dbm: float | None


class PointRecording:
    def __init__(self, point: Point, wanted: int, rows: Iterable[Session]) -> None:
        self.point, self.wanted = point, wanted
        self._rows: dict[str, list[Session]] = {name: [] for name in point.truths_m}
        for row in rows:
            self.add(row)

    def add(self, row: Session) -> bool:
        """Whether it is a session with one of the point's anchors."""
        if (anchor := anchor_of(self.point, row)) is not None:
            self._rows.setdefault(anchor, []).append(row)
        return anchor is not None

    @property
    def begun(self) -> bool:
        return any(self._rows.values())

    @property
    def is_complete(self) -> bool:
        """Each anchor has enough, but for those that are out of reach or fail half of the time."""
        counts = [sum(map(is_good, rows)) for rows in self._rows.values()]
        if not self.point.truths_m and max(counts, default=0) < 2:  # a sweep shows who is there
            return False
        return all(
            good >= self.wanted
            or max(counts) >= (2 * self.wanted if good else max(self.wanted, _FEWEST_SWEEPS))
            for good in counts
        )

    @property
    def anchors(self) -> list[str]:
        """Those that the point names, or else those that were heard."""
        return [*self._rows]

    def qualities(self) -> list[Quality]:
        return [
            _quality(name, self.point.truths_m.get(name), self._rows[name]) for name in self._rows
        ]


def _quality(anchor: str, true_m: float | None, rows: list[Session]) -> Quality:
    good = [row for row in rows if is_good(row)]
    chip_m, own_m, rssi_dbm = (
        [row[name] for row in good if name in row]
        for name in ("dist_est_m", "own_est_m", "rssi_dbm")
    )
    return Quality(
        anchor if true_m is not None else rows[0].get("anchor", ""),
        true_m,
        good=len(good),
        failed=len(rows) - len(good),
        too_close=sum(row.get("own_flag") == TOO_CLOSE for row in rows),
        dist_est_m=_median(chip_m),
        own_est_m=_median(own_m),
        spread_m=round(stdev(own_m), 3) if len(own_m) > 1 else None,
        rssi_dbm=_median(rssi_dbm),
    )


def _median(values: list[float]) -> float | None:
    return round(median(values), 3) if values else None

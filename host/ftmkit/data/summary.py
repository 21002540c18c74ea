"""What a table of imported sessions holds, in figures and in words."""

from collections.abc import Iterator
from statistics import fmean

from ..text import counted
from .table import Session, succeeded

_LISTED = 30  # so many distances are spelled out, for a misread name to be noticed
_NO_TRUTH = "None has a true distance. To train, name logs like 05m.log, or give `distance_m`."


class Summary:
    def __init__(self, rows: list[Session]) -> None:
        self._rows, good = rows, [*filter(succeeded, rows)]
        compared = (row for row in good if "dist_est_m" in row and "true_m" in row)
        self._errors_m = [abs(row["dist_est_m"] - row["true_m"]) for row in compared]
        self.sessions, self.failed = len(rows), len(rows) - len(good)
        self.frames = sum(len(row.get("frame_rtt_ps", ())) for row in rows)
        self.with_truth = sum("true_m" in row for row in rows)
        self.chip_error_m = fmean(self._errors_m) if self._errors_m else None

    def __str__(self) -> str:
        failed = f" ({self.failed:,} failed)" if self.failed else ""
        return f"{counted(self.sessions, 'session')}{failed}, {counted(self.frames, 'frame')}."

    def ground_truth(self) -> Iterator[str]:
        """Sentences on the true positions and distances, and on the chip's error."""
        placed = {r["scan"] for r in self._rows if "scan" in r and "x_m" in r and "y_m" in r}
        truths_m = sorted({row["true_m"] for row in self._rows if "true_m" in row})
        if placed:
            yield f"With a true position: {counted(len(placed), 'scan')}."
        if len(truths_m) > _LISTED:
            yield f"True distances: {len(truths_m):,}, from {truths_m[0]:g} to {truths_m[-1]:g} m."
        elif truths_m:
            yield f"True distances: {', '.join(f'{true_m:g}' for true_m in truths_m)} m."
        elif not placed:
            yield _NO_TRUTH
        if count := len(self._errors_m):
            yield f"The chip's mean error is {self.chip_error_m:.2f} m, over {count:,}."

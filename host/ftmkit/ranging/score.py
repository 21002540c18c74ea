"""Running totals over sessions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..data.table import Session, succeeded
from ..text import counted


@dataclass
class Score:
    """Errors are mean absolute errors. Side by side, both are over the same sessions."""

    sessions: int = 0
    failed: int = 0
    flags: Counter[str] = field(default_factory=Counter)
    compared: int = 0
    _own_sum_m: float = 0
    _filtered_sum_m: float = 0
    _chip_sum_m: float = 0
    _chip_count: int = 0

    @classmethod
    def of(cls, rows: Iterable[Session]) -> "Score":
        score = cls()
        for row in rows:
            score.add(row)
        return score

    def add(self, row: Session) -> None:
        self.sessions += 1
        self.failed += not succeeded(row)
        if "own_flag" in row:
            self.flags[row["own_flag"]] += 1
        if "true_m" in row and "own_est_m" in row:
            self.compared += 1
            self._own_sum_m += abs(row["own_est_m"] - row["true_m"])
            self._filtered_sum_m += abs(row.get("own_filtered_m", row["own_est_m"]) - row["true_m"])
            if "dist_est_m" in row:
                self._chip_count += 1
                self._chip_sum_m += abs(row["dist_est_m"] - row["true_m"])

    @property
    def own_error_m(self) -> float | None:
        return self._own_sum_m / self.compared if self.compared else None

    @property
    def filtered_error_m(self) -> float | None:
        return self._filtered_sum_m / self.compared if self.compared else None

    @property
    def chip_error_m(self) -> float | None:
        return self._chip_sum_m / self.compared if self._chip_count == self.compared > 0 else None

    def __str__(self) -> str:
        text = counted(self.sessions, "session") + (f", {self.failed:,} failed" * bool(self.failed))
        if self.own_error_m is None:
            return text + "."
        over = f" over {self.compared:,}" * (self.compared != self.sessions)
        chip = "" if self.chip_error_m is None else f"dist_est {self.chip_error_m:.2f} m, "
        text += f". Mean error{over}: {chip}own_est {self.own_error_m:.2f} m."
        differs = self._filtered_sum_m != self._own_sum_m
        return text + f" Filtered: {self.filtered_error_m:.2f} m." * differs

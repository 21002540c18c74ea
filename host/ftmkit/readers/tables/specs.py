"""An entry of `columns`, `OURS=THEIRS[:UNIT]`: which column it means, and how that is parsed."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...data.table import COLUMNS, MAX_DISTANCE_M, simplified
from ...errors import UserError
from .. import units

SUCCESSES = re.compile(r"successes|num_?success", re.IGNORECASE)
_SUCCESS = re.compile(r"(^|_)(is)?(ok|success(ful)?|succeeded|valid)$")
_LIKELY_MISTAKES = {"m": "millimetres", "ns": "picoseconds", "s": "milliseconds"}


class ColumnSpec(NamedTuple):
    """`theirs` is a title, a column's number from 1, or a pattern with a *."""

    ours: str
    theirs: str
    unit: str | None = None
    title: str = ""
    indices: Mapping[int, str] = {}  # of its columns, each with its anchor under a pattern

    @property
    def number(self) -> int | None:
        return int(self.theirs) if re.fullmatch(r"[0-9]{1,6}", self.theirs) else None

    @property
    def is_pattern(self) -> bool:
        return "*" in self.theirs and "" not in self.indices.values()

    def found_in(self, titles: Sequence[str]) -> "ColumnSpec":
        """A copy with the indices of its columns, if `titles` has any."""
        if "*" in self.theirs and self.theirs not in titles:
            return self._replace(title=self.theirs, indices=names_under(self.theirs, titles))
        found = [self.number - 1] * (self.number <= len(titles)) if self.number else []
        for form in () if self.number else (str, simplified):
            wanted = {form(self.theirs), form(f"{self.theirs}:{self.unit}")} - {""}
            found = found or [at for at, title in enumerate(titles) if form(title) in wanted]
        if found[1:]:
            raise UserError(
                f"there are two columns named {self.theirs}. "
                f"Choose one by its number, like `columns` {self.ours}={found[0] + 1}."
            )
        return self._replace(title=titles[found[0]], indices={found[0]: ""}) if found else self

    def with_stated_unit(self) -> "ColumnSpec":
        """A copy with the unit that the user or the title states."""
        quantity = units.FRAMES if self.ours.endswith("_ps") else units.quantity_of(self.ours)
        if not quantity:
            return self
        named = [self.unit] if self.unit else units.units_in(self.title)
        # An anchor may be called "in" or "S", so the * holds a unit only if it does in each title.
        in_each = [*map(units.units_in, self.indices.values())]
        if not named and all(any(map(quantity.takes, each)) for each in in_each):
            named = sorted({unit for each in in_each for unit in each})
        if (fitting := [*filter(quantity.takes, named)])[1:]:
            both, example = " and ".join(fitting[:2]), self.example(fitting[0])
            raise UserError(f"{self.title} names both {both}. State its unit, like {example}.")
        if not fitting and (self.unit or set(named) - {"min"}):
            raise UserError(
                f"{self.theirs} is in {named[-1]}, and {self.ours} takes "
                f"{', '.join(quantity.sizes)}. Map a distance to dist_est_m and a round-trip time "
                f"to rtt_raw_ns, or state the unit, like {self.example(quantity.unit)}."
            )
        return self._replace(unit=fitting[0] if fitting else None)

    def parser(self) -> Callable[[str], Any]:
        parse, quantity = COLUMNS[self.ours], units.quantity_of(self.ours)
        if not quantity:
            is_success = SUCCESSES.search(self.title) or _SUCCESS.search(simplified(self.title))
            return _success if self.ours == "status" and is_success else parse
        times, per = quantity.factor(unit := self.unit or quantity.unit).as_integer_ratio()
        most = MAX_DISTANCE_M if self.ours == "true_m" else 1e14

        def convert(cell: str) -> Any:
            try:
                value = float(cell) * times / per
            except ValueError:
                return parse(cell)
            if times != per and 0 <= value <= most:
                return round(value, 9)
            if most < abs(value) < math.inf:
                raise ValueError(f"is too large for {unit}. {self.remedy(quantity.unit)}")
            return parse(cell if times == per else repr(round(value, 9)))

        return convert

    def example(self, unit: str) -> str:
        return f'`columns` "{self.ours}={self.theirs}:{unit}"'

    def remedy(self, unit: str) -> str:
        example = self.example(units.unit_named(other := _LIKELY_MISTAKES[unit]) or unit)
        return f"It may be in another unit, such as {other}. State it, like {example}"


def names_under(pattern: str, titles: Sequence[str]) -> dict[int, str]:
    """What the * stands for, at the index of each title that fits."""
    parts = ("[_ ]".join(map(re.escape, re.split("[_ ]", p))) for p in pattern.split("*", 1))
    found = enumerate(map(re.compile(r"\s*(\S.*?)\s*".join(parts), re.I).fullmatch, titles))
    return {at: fit[1] for at, fit in found if fit and simplified(fit[0]) not in COLUMNS}


def specs_of(texts: Iterable[str]) -> list[ColumnSpec]:
    specs: dict[str, ColumnSpec] = {}
    for text in texts:
        name, _, theirs = (part.strip() for part in text.partition("="))
        if not theirs:
            raise UserError(f'`columns` {text} must be OURS=THEIRS, like "dist_est_m=Range (mm)".')
        if (ours := simplified(name)) not in COLUMNS:
            raise UserError(f"{name} is no column of ftmkit. Those are: {', '.join(COLUMNS)}.")
        if ours in specs:
            raise UserError(f"`columns` gives {ours} twice. Keep one.")
        title, _, word = theirs.rpartition(":")
        unit = units.unit_named(word) if title and units.quantity_of(ours) else None
        if title and not unit and units.quantity_of(ours) is units.POSITION:
            unit = units.step_named(word)
        specs[ours] = ColumnSpec(ours, title.strip() if unit else theirs, unit)
        if specs[ours].number == 0:
            raise UserError(f"`columns` {text}: columns are counted from 1.")
    return list(specs.values())


def _success(cell: str) -> str:
    """Under a title such as `success`, 1 is the good value, and so is any count above 0."""
    if re.fullmatch(r"true|yes|[1-9]\d*([.,]0+)?", word := cell.lower()):
        return "ok"
    return "fail" if re.fullmatch(r"false|no|0([.,]0+)?", word) else str(COLUMNS["status"](cell))

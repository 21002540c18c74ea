"""The option `--column OURS=THEIRS[:UNIT]`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..data.table import COLUMNS, simplified
from ..errors import UserError
from . import units


class Request(NamedTuple):
    """One --column. `theirs` is a title, or a number from 1, or a pattern with a *."""

    ours: str
    theirs: str
    unit: str | None = None

    @property
    def number(self) -> int | None:
        return int(self.theirs) if re.fullmatch(r"[0-9]{1,6}", self.theirs) else None

    def with_unit(self, unit: str) -> str:
        return f'--column "{self.ours}={self.theirs}:{unit}"'


def requests_of(texts: Iterable[str]) -> list[Request]:
    requests: dict[str, Request] = {}
    for text in texts:
        name, _, theirs = (part.strip() for part in text.partition("="))
        if not theirs:
            raise UserError(f'--column {text} must be OURS=THEIRS, like "dist_est_m=Range (mm)".')
        if (ours := simplified(name)) not in COLUMNS:
            raise UserError(
                f"--column {text}: {name} is no column of ftmkit. "
                f"Before the = comes one of: {', '.join(COLUMNS)}."
            )
        if ours in requests:
            raise UserError(f"--column gives {ours} twice. Keep one.")
        title, _, word = theirs.rpartition(":")
        unit = units.unit_named(word) if title and units.quantity_of(ours) else None
        if title and not unit and units.quantity_of(ours) is units.POSITION:
            unit = units.step_named(word)
        requests[ours] = Request(ours, title.strip() if unit else theirs, unit)
        if requests[ours].number == 0:
            raise UserError(f"--column {text}: columns are counted from 1.")
    return list(requests.values())

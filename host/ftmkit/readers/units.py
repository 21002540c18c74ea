"""The units in which other people's tables give lengths and times."""

import re
from fractions import Fraction
from string import ascii_letters
from typing import NamedTuple

from ..data.table import MAX_DISTANCE_M

_TENTH, _INCH = Fraction(1, 10), Fraction("0.0254")
_METRES = {"m": _TENTH**0, "dm": _TENTH, "cm": _TENTH**2, "mm": _TENTH**3, "km": _TENTH**-3}
_METRES |= {"in": _INCH, "ft": 12 * _INCH, "yd": 36 * _INCH}
_SECONDS = {name: _TENTH ** (3 * n) for n, name in enumerate(("s", "ms", "us", "ns", "ps"))}
# Each word, or part of one, and its symbol.
_SYMBOLS = {"kilo": "k", "deci": "d", "centi": "c", "milli(?=.)": "m", "nano": "n", "pico": "p"}
_SYMBOLS |= {"micro|\N{GREEK SMALL LETTER MU}": "u", "met(re|er)s?$": "m", "sec(ond)?s?$": "s"}
_SYMBOLS |= {"minutes?": "min", "inch(es)?": "in", "foot|feet": "ft", "yards?": "yd"}


class Quantity(NamedTuple):
    """`likely` and `possible` bound a column's median, in `unit`."""

    unit: str
    sizes: dict[str, Fraction]
    likely: float
    possible: float

    def factor(self, unit: str) -> Fraction:
        steps, unit = _split(unit)
        return steps * self.sizes[unit] / self.sizes[self.unit]

    def takes(self, unit: str) -> bool:
        return _split(unit)[1] in self.sizes


DISTANCE = Quantity("m", _METRES, 100, MAX_DISTANCE_M)
POSITION = Quantity("m", _METRES, 500, 1e8)  # a map's grid has its origin far away
RTT = Quantity("ns", _SECONDS, 1000, MAX_DISTANCE_M / 0.15)
FRAMES = Quantity("ps", {"ps": Fraction(1)}, 1e15, 1e15)  # lists, which are never converted
TIME = Quantity("s", _SECONDS | {"min": Fraction(60)}, 1e10, 1e11)  # Unix time is 2e9 s


def quantity_of(column: str) -> Quantity | None:
    if column in ("x_m", "y_m", "z_m"):
        return POSITION
    return {"m": DISTANCE, "ns": RTT, "s": TIME}.get(column.rpartition("_")[2])


def unit_named(word: str) -> str | None:
    word = word.strip().casefold()
    for pattern, symbol in _SYMBOLS.items():
        word = re.sub(pattern, symbol, word)
    return word if word in _METRES or word in TIME.sizes else None


def metres_in(text: str) -> float:
    """From 2.5, 150cm or 5 ft. Raises ValueError for anything else."""
    number = text.strip().rstrip(ascii_letters)
    if (unit := unit_named(text.strip()[len(number) :] or "m")) not in _METRES:
        raise ValueError(f"{text!r} is no length")
    return round(float(number) * float(_METRES[unit]), 9)


def step_named(text: str) -> str | None:
    """A grid's step, such as 0.6m, as a unit."""
    steps, word = _split(text.strip().replace(",", "."))
    return f"{float(steps):.12g}{unit}" if steps and (unit := unit_named(word)) else None


def _split(unit: str) -> tuple[Fraction, str]:
    found = re.fullmatch(r"(\d{0,6}\.?\d{1,9}(?:e-\d\d)?)(\D+)", unit)
    return (Fraction(found[1]), found[2]) if found else (Fraction(1), unit)


def units_in(title: str) -> list[str]:
    """The units in a title such as `Distance (mm)`, `range_cm`, `rttPs` or `Range in feet`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[a-zA-Z]{4})(?=(mm|cm|MM|CM)$)", " ", title)
    words = re.findall(r"[^\W\d_]+", re.sub(r"'s\b", "", spaced))
    # Before another word, these two are a preposition and a minimum.
    words = [w for w in words[:-1] if w.lower() not in ("in", "min")] + words[-1:]
    return list(dict.fromkeys(filter(None, map(unit_named, words))))

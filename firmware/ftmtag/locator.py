"""A position from each sweep. Only a board that has a site loads this, and only its one method."""

import gc

from . import installed
from .anchors import key_of
from .lines import decimal
from .model_loading import SITE_FILES, checksum, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .console import Console
    from .estimator import Estimator
    from .lines import Fields

    # x, y and perhaps z, and the uncertainty, in mm; the flag; the number of anchors used
    Fix = tuple[Sequence[int], int | None, str | None, int]

# Raise it when a site's module on a board would no longer work. The host's on_tag.py writes that.
SITE_VERSION = 1
NO_ANCHORS = "no_anchors"


class Locator:
    """The board's site. Raises if it cannot be used. A sweep is `begin`, `add` for each, `fix`."""

    def __init__(self, has_ranges: bool = True) -> None:
        found = b"".join([read(name, checksum) or b"" for name in SITE_FILES[1:]])
        if not found or found != read(SITE_FILES[0], lambda file: file.read(32)):
            raise ValueError("its files are damaged" if found else "its files are missing")
        site = installed("site")
        if site.VERSION != SITE_VERSION:
            raise ValueError("made for another firmware")
        if site.NEEDS_RANGES and not has_ranges:
            raise ValueError("it needs ranges")
        self.name: str = site.NAME
        self._site = site
        self._method: Any = __import__("ftmtag.locator_" + site.METHOD, None, None, ("fix",))
        self._numbers: dict[str, int] = {}  # of the sweep's anchors in the site, by MAC
        self._readings: dict[int, Any] = {}
        if not _without_gc_threshold(self._method.passes_checks, site):
            raise ValueError("fails its check vectors")

    def has(self, key: str) -> bool:
        return " %s " % key in self._site.KEYS

    def key(self, anchor: "Any") -> str | None:
        """The MAC or else the name under which the site has it."""
        if self.has(anchor.mac):
            return str(anchor.mac)
        name = key_of(getattr(anchor, "ssid", None) or getattr(anchor, "name", None) or "")
        return name if self.has(name) else None

    def begin(self, anchors: "Sequence[Any]") -> str | None:
        """Start a sweep. A name that several anchors share is ambiguous: left out, and returned."""
        keys, shared = [self.key(anchor) for anchor in anchors], None
        self._numbers.clear()
        self._readings.clear()
        for anchor, key in zip(anchors, keys):
            if key and keys.count(key) > 1:
                shared = key
            elif key:
                known = self._site.KEYS
                self._numbers[anchor.mac] = known.count(" ", 0, known.find(" %s " % key))
        return shared

    def name_of(self, anchor: "Any") -> str | None:
        """For an anchor of this sweep that the site has by its name."""
        named = anchor.mac in self._numbers and not self.has(anchor.mac)
        return self.key(anchor) if named else None

    def add(self, anchor: "Any", estimator: "Estimator") -> None:
        """After a session that succeeded."""
        number = self._numbers.get(anchor.mac)
        if number is not None and (reading := self._method.reading(self._site, number, estimator)):
            self._readings[number] = reading

    def fix(self) -> "Fix":
        """In integers, as single precision would round a map's coordinates to half a metre."""
        if not self._readings:
            return (), None, NO_ANCHORS, 0
        at_mm, radius_mm, flag, count = _without_gc_threshold(
            self._method.fix, self._site, self._readings
        )
        return [a + b for a, b in zip(at_mm, self._site.ORIGIN_MM)], radius_mm, flag, count

    def write(self, console: "Console", scan: int) -> None:
        """The line has no comma, so the readers of the paper's lines pass over it."""
        fields: Fields = [console.time(), ("scan", scan)]
        at_mm, radius_mm, flag, count = self.fix()
        fields += [("est_%s_m" % axis, decimal(mm, 3)) for axis, mm in zip("xyz", at_mm)]
        fields += [("uncertainty_m", decimal(radius_mm, 3)), ("flag", flag), ("anchors", count)]
        console.report("position", fields)


def _without_gc_threshold(work: "Any", *arguments: object) -> "Any":
    """Each float is garbage at once and cannot fragment the heap, so collect only when full."""
    threshold = gc.threshold()  # type: ignore[attr-defined]
    gc.threshold(-1)  # type: ignore[attr-defined]
    try:
        return work(*arguments)
    finally:
        gc.threshold(threshold)  # type: ignore[attr-defined]
        gc.collect()

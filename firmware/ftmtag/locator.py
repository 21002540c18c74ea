"""A tag's positions. Only a board that has a site loads this, and only its one method."""

from . import installed
from .anchors import key_of
from .lines import decimal
from .model_loading import SITE_FILES, checksum, read
from .range_filter import TIME_MASK
from .session import OK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .console import Console
    from .estimator import Estimator
    from .lines import Fields

    # x, y and perhaps z, and the uncertainty, in mm; the flag; the number of anchors used;
    # and of a track, the velocity in mm/s and the covariance in cm²
    Fix = tuple[Sequence[int], int | None, str | None, int, Sequence[int]]
    Found = tuple[Sequence[int], int, int, Sequence[int]]  # the same without the flag

# Raise it when a site's module on a board would no longer work. The host's on_tag.py writes that.
SITE_VERSION = 1
NO_ANCHORS = "no_anchors"
AMBIGUOUS = "ambiguous"
AMBIGUOUS_HEIGHT = "ambiguous_height"
ESTIMATES = ("est_x_m", "est_y_m", "est_z_m")
VELOCITY = ("est_vx_m_s", "est_vy_m_s")
COVARIANCE = ("var_x_m2", "var_y_m2", "cov_xy_m2")


class Locator:
    """The board's site. Raises if it cannot be used. A sweep is `begin`, and `add` for each.

    While it `tracks`, there is a position after each session. Otherwise each sweep stands alone.
    """

    def __init__(self, motion: str, has_ranges: bool = True, native: bool = True) -> None:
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
        self.tracks, self._time_mask = False, 0  # the ranges of a single fix have no time
        module = __import__("ftmtag.locator_" + site.METHOD, None, None, ("Method",))
        self._method: Any = module.Method(site, motion, native)
        self._numbers: dict[str, int] = {}  # of the sweep's anchors in the site, by MAC

    def track(self, wanted: bool) -> None:
        """A cascade cannot."""
        wanted = wanted and self._method.tracker is not None
        if wanted != self.tracks:
            self.tracks, self._time_mask = wanted, wanted * TIME_MASK
            self.clear()

    def clear(self) -> None:
        self._method.clear()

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
        if not self.tracks:
            self.clear()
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

    def chosen(self, anchors: "list[Any]", sweep: int) -> "list[Any]":
        """Those to range in this sweep."""
        return self._method.chosen(anchors, self._numbers, sweep) if self.tracks else anchors

    def add(self, anchor: "Any", status: int, estimator: "Estimator", now_ms: int) -> None:
        """After each session."""
        now_ms &= self._time_mask
        number = self._numbers.get(anchor.mac)
        if number is not None and status == OK:
            self._method.add(number, estimator, now_ms)
        elif number is not None and self.tracks:
            self._method.tracker.heard.fail(number)

    def locate(self, now_ms: int) -> str | None:
        """Work out the position, for `fix`. Returns its flag."""
        flag: str | None = self._method.locate(now_ms & self._time_mask)
        return flag

    def fix(self, flag: str | None) -> "Fix":
        """In integers, as single precision would round a map's coordinates to half a metre."""
        if flag == NO_ANCHORS:
            return (), None, flag, 0, ()
        at_mm, radius_mm, count, more = self._method.found(flag)
        at_mm = [a + b for a, b in zip(at_mm, self._site.ORIGIN_MM)]
        return at_mm, radius_mm, flag, count, more if self.tracks else ()

    def write(self, console: "Console", scan: int, now_ms: int) -> None:
        """The line has no comma, so the readers of the paper's lines pass over it."""
        at_mm, radius_mm, flag, count, more = self.fix(self.locate(now_ms))
        fields: Fields = [("time_s", decimal(now_ms, 3)), ("scan", scan)]
        for keys, values, places in (
            (ESTIMATES, at_mm, 3),
            (VELOCITY, more, 3),
            (("uncertainty_m",), (radius_mm,), 3),
            (COVARIANCE, more[2:], 4),
        ):
            for key, value in zip(keys, values):
                fields.append((key, decimal(value, places)))
        console.report("position", fields + [("flag", flag), ("anchors", count)])

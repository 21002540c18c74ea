"""What to tell the user about a table whose columns are unknown."""

import re
from collections import defaultdict
from itertools import pairwise

from ...data.sheet import Sheet
from ...data.table import COLUMNS, simplified
from ...text import some
from .. import units
from ..placeholders import value_of
from .specs import names_under
from .titles import anchors_among, are_anchors, is_long, role_of

_ORDER = ("rssi_dbm", "dist_est_m", "rtt_raw_ns", "true_m", "anchor", "x_m", "y_m", "z_m", "time_s")
_ESTIMATE = re.compile(r"est|meas|rtt|ftm|raw|calc|report", re.IGNORECASE)
_UNIX_TIME_UNITS = {13: ":ms", 16: ":us", 19: ":ns"}  # by the number of digits


def listing(sheet: Sheet) -> str:
    if any(sheet.titles):
        return f"Its columns are {some([repr(t[:60]) for t in sheet.titles if t], 40)}."
    cells = [f"{number}: {cells[0][:20]}" for number, cells in enumerate(sheet.sample, 1)]
    return f"It has no header, and its columns by number begin {some(cells, 40)}."


def command(sheet: Sheet) -> str:
    """Suggest a command that imports the table. The user chooses among doubtful range columns."""
    found, about = _candidates(sheet), ""
    options = {role: found[role][0] for role in _ORDER if found[role]}
    has_reading = {*options, *map(simplified, sheet.titles)} & {*_ORDER[:3]}
    if (ranges := found["dist_est_m"])[1:] or not has_reading:
        options["dist_est_m"] = blank = "THEIR_NAME" if any(sheet.titles) else "NUMBER"
        among = f", one of {some(ranges)}" * bool(ranges)
        about = f"For {blank}, put the range that the radio measured{among}. "
    elif "true_m" not in options and ranges and not _ESTIMATE.search(ranges[0]):
        about = f"If {ranges[0]} is the true distance, write true_m for dist_est_m. "
    if "x_m" in options and not units.units_in(x := options["x_m"]):
        about += f"If {x} is not in metres, write {x}:cm, or {x}:0.6m for steps of a grid. "
    # Inside double quotes, a shell still acts on these.
    quoted = (re.sub(r'(["$`\\])', r"\\\1", f"{ours}={theirs}") for ours, theirs in options.items())
    flags = "".join(f' --column "{option}"' for option in quoted)
    return f"{about}Try: ftmkit import DATA -o TABLE.csv{flags}"


def _candidates(sheet: Sheet) -> dict[str, list[str]]:
    """For each of our columns that the table lacks, the titles or patterns that may be it."""
    titles, found = sheet.titles, defaultdict[str, list[str]](list)
    ours = {*map(simplified, titles)} & COLUMNS.keys()
    for title in titles:
        if (role := role_of(title)) == "dist_est_m" and {"ns", "ps"} & {*units.units_in(title)}:
            role = "rtt_raw_ns"
        found[role] += [title] * ours.isdisjoint([role, simplified(title)])
    found["anchor"].sort(key=lambda title: simplified(title) == "ssid")  # which anchors may share
    if not is_long(titles):
        found |= {role: _patterns(found[role]) or found[role] for role in _ORDER[:4]}
        found["rssi_dbm"] += ["*"] * (len(anchors_among("rssi_dbm", sheet)) > 1)

    def numbers(theirs: str) -> list[float]:
        at = titles.index(theirs) if theirs in titles else min(names_under(theirs, titles))
        return [value for value in map(value_of, sheet.sample[at]) if isinstance(value, float)]

    for theirs in [] if found["true_m"] or "true_m" in ours else [*found["dist_est_m"]]:
        if not _ESTIMATE.search(theirs) and _were_chosen(numbers(theirs)):
            found["dist_est_m"].remove(theirs)
            found["true_m"].append(theirs)
    for theirs in found["time_s"][:1]:
        digits = len(f"{max(numbers(theirs), default=0):.0f}")
        found["time_s"] = [theirs + _UNIX_TIME_UNITS.get(digits, "")]
    return found


def _were_chosen(values: list[float]) -> bool:
    """Distances that a person set are round, or stay the same for many rows."""
    is_steady = 10 * (1 + sum(a != b for a, b in pairwise(values))) <= len(values)
    return is_steady or (len(values) > 2 and all(v % 0.5 == 0 and v < 200 for v in values))


def _patterns(titles: list[str]) -> list[str]:
    """A pattern for each family of titles, such as AP1 RTT and AP2 RTT, if they name anchors."""
    if not titles:
        return []
    parts = [*re.finditer(r"[^ _(\[]+", first := titles[0]), *re.finditer(r"\d+", first)]
    patterns = [p for m in parts if role_of(p := f"{first[: m.start()]}*{first[m.end() :]}")]
    best = max(patterns, key=lambda pattern: len(names_under(pattern, titles)), default="*")
    if not patterns or not are_anchors((names := names_under(best, titles)).values()):
        return []
    rest = [title for at, title in enumerate(titles) if at not in names]
    return [best, *(_patterns(rest) or rest)]

"""What the titles of other people's tables mean, and which of them are anchors'."""

import math
import re
from collections.abc import Collection, Sequence

from ...data.identity import is_mac
from ...data.sheet import Sheet
from ...data.table import COLUMNS, MEASURED, simplified
from ..placeholders import value_of
from .specs import ColumnSpec, names_under, specs_of

# Android's WifiRttScan and WifiRttScanX. Each is known by its first three columns.
_APPS = [
    "dist_est_m=Est. Range(m);true_m=True Range(m);time_s=Time(ms);anchor=AP-MAC",
    "dist_est_m=Distance:m;true_m=Truth:m;rssi_dbm=RSSI(range);time_s=Time:s;anchor=BSSID",
]
_PLAIN = {"rssi_dbm": ("rssi_dbm_*", "rssi_*"), "dist_est_m": ("dist_est_m_*",)}
_TRUE = "(true|truth|real|actual|ground|gt|ref|reference|known|nominal|expected|tape|laser)"
_SPREAD = r"std\w*|dev|sd|sigma|var|variance|spread|err|error|count|offset|bias|tx|noise"
_STATISTIC = rf"(^|_)({_SPREAD}|mean|avg|average|median|min|max|raw|filtered|smoothed|true|real"
_STATISTIC += "|actual|measured|est|estimated|dbm)(_|$)"
_OF_THE_SCAN = r"unnamed_\d+|index|floor|level|building|room|label|point|heading|yaw|orientation"
_OF_THE_SCAN += "|lat(itude)?|lon(gitude)?|lng|(space|user|phone|building|floor|point|.*_)?id"
_ROLES = {
    **{f"{a}_m": rf"^(.*(pos|position|{_TRUE})_?)?{a}(_[a-z]+)?$" for a in "xyz"},
    "time_s": r"^(t|ts|time|sec|(time_?)?stamp|date_?time)(_[a-z]+)?$",
    "anchor": r"^(ap_)?(anchor|ap|mac|b?ssid|beacon|responder)(_?(id|name|mac|address))*$",
    "": rf"(^|_)({_SPREAD})(_|$)",
    "rssi_dbm": r"rss|signal|dbm",
    "true_m": rf"(^|_){_TRUE}_?(.*(dist|range)|(truth_?)?\w?\w?$)|(dist|range).*_{_TRUE}(_|$)",
    "dist_est_m": r"dist|(?<![a-z])rang|rtt|(^[dr]|ftm|tof|estimated?|measured)[_\d]*(_[cm]?m)?$",
}


def role_of(title: str) -> str:
    """The column of ours that it most likely is, if any."""
    name = simplified(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", title))
    return next((role for role, pattern in _ROLES.items() if re.search(pattern, name)), "")


def known_specs(titles: Sequence[str]) -> list[ColumnSpec]:
    """Those for an app's log, or the patterns of titles such as rssi_dbm_door."""
    if not re.search("(?i)rssi|range|dist", " ".join(titles)):  # as in most lines of a log
        return []
    for options in _APPS:
        specs = [spec.found_in(titles) for spec in specs_of(options.split(";"))]
        if all(spec.indices for spec in specs[:3]):
            return [spec for spec in specs if spec.indices]
    specs = []
    for ours, patterns in _PLAIN.items():
        found = [ColumnSpec(ours, pattern).found_in(titles) for pattern in patterns]
        specs += [spec for spec in found if spec.is_pattern and spec.indices][:1]
    anchors = {name.lower() for spec in specs for name in spec.indices.values()}
    return specs if are_anchors(anchors) and not is_long(titles) else []


def needs_no_options(titles: Sequence[str]) -> bool:
    """Whether the titles map themselves, leaving no position, time or range column as text."""
    taken = {at: name for spec in known_specs(titles) for at, name in spec.indices.items()}
    left = (t for at, t in enumerate(titles) if at not in taken and simplified(t) not in COLUMNS)
    return "" in taken.values() or (bool(taken) and {*map(role_of, left)} <= {"", "rssi_dbm"})


def is_long(titles: Sequence[str]) -> bool:
    """Whether the table is in long format, with a row for each anchor."""
    return any(simplified(title) in MEASURED or role_of(title) == "anchor" for title in titles)


def are_anchors(names: Collection[str]) -> bool:
    """rssi_mean and rssi_std are not of two anchors, and rssi_a=-50 is no title."""
    odd = (re.search(_STATISTIC, simplified(name)) or re.search("=|: ", name) for name in names)
    return len(names) > 1 and not any(odd)


def anchors_among(ours: str, sheet: Sheet, missing: Sequence[str] = ()) -> dict[int, str]:
    """The columns that a lone * takes. With no header, they are named by their numbers.

    One with no reading in the sample may have only empty cells, 100, or the others' placeholders.
    """
    numbers = [str(number) for number, _ in enumerate(sheet.titles, 1)]
    named = names_under("*", sheet.titles if any(sheet.titles) else numbers)
    others = {"x_m", "y_m", "z_m", "time_s"} if ours == "rssi_dbm" else _ROLES.keys() - {"", ours}
    cells = {
        at: {*map(value_of, {*sheet.sample[at]})}
        for at, name in named.items()
        if role_of(name) not in others and not re.fullmatch(_OF_THE_SCAN, simplified(name))
    }
    low, high = (-1000, -10) if ours == "rssi_dbm" else (-math.inf, math.inf)
    heard = [c for c in cells.values() if any(isinstance(v, float) and low < v < high for v in c)]
    marks = {"", 100, -math.inf, *map(value_of, missing)}.union(*heard)
    return {at: n for at, n in named.items() if is_mac(n) or (at in cells and cells[at] <= marks)}

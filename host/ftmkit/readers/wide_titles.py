"""Which titles of a wide table are anchors': by a pattern with a *, by our names, or by a guess."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile

from ..data.table import COLUMNS, simplified
from . import units
from .column_option import Request
from .measurement_table import EMPTY, LIKE_RANGE, MEASURED

_PLAIN = {"rssi_dbm": ("rssi_dbm_*", "rssi_*"), "dist_est_m": ("dist_est_m_*",)}
_LIKE_RSSI = re.compile(r"rss|signal|dbm", re.IGNORECASE)
# These match simplified titles.
_LIKE = {
    **{f"{a}_m": re.compile(rf"((pos|position|true|ref)_?)?{a}(_[a-z]+)?") for a in "xyz"},
    "time_s": re.compile(r"(t|ts|time|timestamp|date_?time)(_[a-z]+)?"),
}
_LIKE_ANCHOR = re.compile(r"(ap_)?(anchor|ap|mac|b?ssid|beacon|responder)(_?(id|name|address))?")
_OF_THE_SCAN = re.compile(
    r"(unnamed_\d+|index|id|floor|level|building|room|label|point|heading|yaw|orientation"
    r"|lat|latitude|lon|lng|longitude)(_?id)?|"
)
_MAC = re.compile(r"[\da-f]{2}(_[\da-f]{2}){5}")
_STATISTIC = re.compile(
    r"(^|_)(mean|avg|average|median|min|max|std|stdd?ev|sd|var|variance|count|raw|filtered|smoothed"
    r"|true|real|actual|measured|est|estimated|err|error|dbm)(_|$)"
)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*(e[-+]?\d+)?|inf)", re.IGNORECASE)
_READING = re.compile(r"-[\d.,]+|\d+[.,]\d+")
_RSSI = re.compile(r"-[1-9](\d{1,3}([.,]\d+)?|([.,]\d+)?[eE]\+?0*[12])")
_MARK = re.compile(r"(-?[01]|100|127|255|9{2,})([.,]0+)?([eE]\+0+[02])?|-?inf")
_UNIX_TIME_UNITS = {13: ":ms", 16: ":us", 19: ":ns"}  # by the number of digits


def names_under(pattern: str, titles: Sequence[str]) -> dict[int, str]:
    """What the * stands for, at the index of each title that fits."""
    before, _, after = (
        "[_ ]".join(map(re.escape, re.split("[_ ]", part))) for part in pattern.partition("*")
    )
    fits = re.compile(rf"{before}\s*(\S.*?)\s*{after}", re.IGNORECASE).fullmatch
    return {
        index: found[1]
        for index, title in enumerate(titles)
        if (found := fits(title)) and simplified(title) not in COLUMNS
    }


def could_be_anchor(ours: str, title: str, cells: Sequence[str]) -> bool:
    """Whether a lone * takes the column that begins with `cells`."""
    if _MAC.fullmatch(name := simplified(title)):
        return True
    if _READING.fullmatch(title) or any(p.fullmatch(name) for p in (_OF_THE_SCAN, *_LIKE.values())):
        return False
    cells = [c.replace("\N{MINUS SIGN}", "-") for c in cells if c and c.lower() not in EMPTY]
    if ours != "rssi_dbm":
        return not cells or any(map(_NUMBER.fullmatch, cells))
    return any(map(_RSSI.fullmatch, cells)) or all(map(_MARK.fullmatch, cells))


def plain_requests(titles: Sequence[str]) -> list[Request]:
    """The patterns of titles such as rssi_dbm_door, unless the table has a row for each anchor."""
    if _is_long(titles):
        return []
    requests = []
    anchors: set[str] = set()
    for ours, patterns in _PLAIN.items():
        if pattern := next((p for p in patterns if names_under(p, titles)), None):
            requests.append(Request(ours, pattern))
            anchors.update(map(str.lower, names_under(pattern, titles).values()))
    return requests if _are_anchors(anchors) else []


def is_plain(titles: Sequence[str]) -> bool:
    """Whether it needs no --column: no place, time or reading would be left as text."""
    if not (requests := plain_requests(titles)):
        return False
    taken = {index for request in requests for index in names_under(request.theirs, titles)}
    return not any(
        LIKE_RANGE.search(name) or any(like.fullmatch(name) for like in _LIKE.values())
        for index, name in enumerate(map(simplified, titles))
        if index not in taken and name not in COLUMNS
    )


def advice(titles: Sequence[str], below: Sequence[Sequence[str]]) -> str | None:
    """The likely command for a table that seems wide. `below` has the cells of each column."""
    if _is_long(titles) or not (options := _guessed_patterns(titles, below)):
        return None
    names = [*map(simplified, titles)]
    for ours, like in _LIKE.items():
        at = next((i for i, name in enumerate(names) if like.fullmatch(name)), None)
        if at is not None and ours not in names:
            options[ours] = titles[at] + _unix_unit(below[at]) * (ours == "time_s")
    # Inside double quotes, a shell still acts on these.
    quoted = (re.sub(r'(["$`\\])', r"\\\1", f"{ours}={theirs}") for ours, theirs in options.items())
    command = "ftmkit import DATA -o TABLE.csv " + " ".join(f'--column "{q}"' for q in quoted)
    unit = ""
    if "x_m" in options and not units.units_in(x := options["x_m"]):
        unit = f" (if {x} is not in metres, write {x}:cm, or {x}:0.6m for steps of a grid)"
    return f"It seems to have a column for each anchor. With * for its name, try{unit}: {command}"


def _guessed_patterns(titles: Sequence[str], below: Sequence[Sequence[str]]) -> dict[str, str]:
    found = {}
    for ours, like in (("rssi_dbm", _LIKE_RSSI), ("dist_est_m", LIKE_RANGE)):
        pattern = _shared_pattern([title for title in titles if like.search(title)])
        if like.search(pattern) and _are_anchors(names_under(pattern, titles).values()):
            is_time = ours == "dist_est_m" and {"ns", "ps"} & {*units.units_in(pattern)}
            found["rtt_raw_ns" if is_time else ours] = pattern
    if found or any(map(_LIKE_RSSI.search, titles)):
        return found
    columns = [c for c in zip(titles, below, strict=True) if could_be_anchor("rssi_dbm", *c)]
    if len(columns) < 2 or not any(_RSSI.fullmatch(c) for _, cells in columns for c in cells):
        return {}
    [(stem, times)] = Counter(title.rstrip("0123456789") for title, _ in columns).most_common(1)
    return {"rssi_dbm": f"{stem}*" if times > len(columns) / 2 > 8 else "*"}


def _shared_pattern(titles: list[str]) -> str:
    """The titles' common start and end. The anchors' names may have more in common, and keep it."""
    start, end = _shared_start(titles), _shared_start([title[::-1] for title in titles])[::-1]
    words = re.match(r".*[_ ]|rssi?|dist(ance)?|range|rtt|", start, re.IGNORECASE)
    tail = re.search(r"[_ (\[].*|$", end)
    return f"{words[0]}*{tail[0]}" if words and tail else "*"


def _shared_start(texts: list[str]) -> str:
    letters = map(set, zip(*texts, strict=False))
    return "".join(min(each) for each in takewhile(lambda each: len(each) == 1, letters))


def _unix_unit(cells: Sequence[str]) -> str:
    first = next(filter(_NUMBER.fullmatch, cells), "0").replace(",", ".")
    return _UNIX_TIME_UNITS.get(len(f"{float(first):.0f}"), "")


def _is_long(titles: Sequence[str]) -> bool:
    return any(name in MEASURED or _LIKE_ANCHOR.fullmatch(name) for name in map(simplified, titles))


def _are_anchors(names: Collection[str]) -> bool:
    """rssi_mean and rssi_std are not of two anchors, and rssi_a=-50 is no title."""
    return len(names) > 1 and not any(
        _STATISTIC.search(simplified(name)) or re.search("=|: ", name) for name in names
    )

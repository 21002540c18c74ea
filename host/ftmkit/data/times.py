"""Times as a clock or a calendar shows them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

_CLOCK = re.compile(
    r"(?i)(?:(.+?)[-T_, ]+)??([01]?\d|2[0-3]|\d+(?=:))([:-])([0-5]\d)\3([0-6]\d)"
    r"(?:[.,](\d+)|:(\d{1,3}))?\s*(?:([ap])m|utc|gmt)?"
)
_EPOCH = datetime(1972, 1, 1)  # for a date with no year, which may be 29 February


class TimeOfDay(float):
    """Seconds from a midnight that is not known yet."""


def seconds_in(cell: str) -> float:
    """Unix time, or the time of day. With no zone it counts as UTC."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(cell)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if not (found := _CLOCK.fullmatch(cell)):
        raise ValueError("is not a number, nor a time like 10:00:01 or 2026-05-01 10:00:01")
    date, hours, _, minutes, seconds, fraction, ms, half = found.groups("")
    hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
    time_s = 3600 * hour + 60 * int(minutes) + float(f"{seconds}.{fraction or ms.zfill(3)}")
    return seconds_at(date) + time_s if date else TimeOfDay(time_s)


@lru_cache(64)
def seconds_at(date: str) -> float:
    """Unix time at the day's start. With dots, the day comes first in every country."""
    from dateutil.parser import parse

    orders = [(False, False), (True, False)] + [(False, True)] * (not re.search(r"\d{4}", date))
    orders = orders[:1] if date[:4].isdigit() else orders[1:2] if "." in date else orders
    try:
        found = (parse(date, default=_EPOCH, dayfirst=d, yearfirst=y) for d, y in orders)
        days = {day.date().isoformat() for day in found}
    except (ValueError, OverflowError):
        raise ValueError("has no date like 2026-05-01") from None
    if len(days) > 1:
        raise ValueError(f"is an ambiguous date. Write it as {' or '.join(sorted(days))}")
    return seconds_in(days.pop())

"""What the virtual board's radio is told to measure. ftmtag/virtual.py reads it."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache

from ftmtag.lines import word

from ..data.identity import is_mac, mac_of
from ..data.scans import Scan
from ..data.table import Session
from ..errors import log
from ..ranging.filtering import Clocks, link_of, time_ms_of
from ..ranging.sessions import session_of

_MAX_RESPONDERS = 64
_MAX_HISTORIES = 128  # for which the virtual board has heap. A real tag has 16


def sweeps(rows: Iterable[Session]) -> Iterator[list[Session]]:
    """The rows in order, cut into scans, and cut again since a tag ranges each anchor once."""
    sweep: list[Session] = []
    scan = Scan()
    for row in rows:
        if not scan.takes(row) or scan.has_anchor_of(row) or len(sweep) == _MAX_RESPONDERS:
            yield sweep
            sweep, scan = [], Scan()
        sweep.append(row)
        scan.add(row)
    if sweep:
        yield sweep


def scan_message(sweep: list[Session]) -> bytes:
    return _message(
        [_anchor(r.get("anchor", ""), r.get("anchor_name"), r.get("channel")) for r in sweep]
    )


def session_message(row: Session, context: Sequence[int] = ()) -> bytes:
    s = session_of(row)
    summary = (s.status, s.rtt_raw_ns, s.rtt_est_ns, s.dist_est_cm, s.mean_rssi_cdbm)
    frames = s.rtt_ps[: s.rtt_count].tobytes() + s.rssi_dbm[: s.rssi_count].tobytes()
    return _message([*summary, s.rtt_count, s.rssi_count, context]) + frames


def _message(content: object) -> bytes:
    text = json.dumps(content).encode()
    return len(text).to_bytes(2, "little") + text


@lru_cache(4096, typed=True)
def _anchor(anchor: str, name: str | None, channel: float | None) -> tuple[object, ...]:
    """Its MAC, its channel, and its name, cut to just over the length of an SSID."""
    name = name if is_mac(anchor) else anchor
    return mac_of(anchor), channel, name and word(name)[:33]


class Contexts:
    """What a real tag knows by itself: the time, each anchor's history, its site and its track."""

    def __init__(self, at_site: Callable[[Session], bool]) -> None:
        self._at_site, self._clocks = at_site, Clocks()
        self._numbers: dict[Hashable, int] = {}  # of the histories, least recently used first
        self._dropped: set[Hashable] = set()
        self._has_warned = False
        self._walk: Hashable = None

    def of(self, row: Session) -> tuple[int, int, bool, bool, bool, bool]:
        link, numbers = link_of(row), self._numbers
        restart = not link or link not in numbers
        if link:
            restart |= self._clocks.is_stopped(link, row["time_s"])
        if link not in numbers:
            numbers[link] = len(numbers) if len(numbers) < _MAX_HISTORIES else self._evict_for(link)
        numbers[link] = numbers.pop(link)
        before, is_timed = self._walk, "time_s" in row
        self._walk = row.get("run"), row.get("tag"), row.get("recording"), is_timed
        is_new = self._walk != before
        return time_ms_of(row), numbers[link], restart, self._at_site(row), is_timed, is_new

    def _evict_for(self, link: Hashable) -> int:
        if link and link in self._dropped and not self._has_warned:
            self._has_warned = True
            log.warning(
                "The virtual board filters %d pairs of tag and anchor at a time, and the data have "
                "more. `ftmkit predict` filters all.",
                _MAX_HISTORIES,
            )
        self._dropped.add(oldest := next(iter(self._numbers)))
        return self._numbers.pop(oldest)

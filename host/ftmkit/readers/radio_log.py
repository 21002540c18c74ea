"""The records in a gateway's lines: each once, from whichever gateways and in whatever order."""

import struct
from array import array
from base64 import b64decode
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, cast

from ftmtag import records
from ftmtag.records import CHUNK_HEADER, HEADER_BYTES, LAST_PART, MASK, STAMP_MS

from ..data.messages import Message, RadioLine
from ..data.table import COLUMNS
from ..errors import log
from .anchor_names import AnchorNames
from .firmware_log import field_of

LATE_S = 0.5  # from which a message has a delay_s
_MOST_STREAMS = 4096
_MOST_GAPS, _MOST_UNFINISHED, _MOST_SCANS = 1024, 16, 256  # of a stream
_DIGITS = str.maketrans("ab", ".-", "f")
_KINDS = ("hello", "note", "link", "position")


@dataclass
class _Stream:
    """The records of one board since its start, which it numbers."""

    seen: range = range(0)  # from the first to the last, less the gaps
    gaps: list[range] = field(default_factory=list)
    parts: dict[int, dict[int, bytes]] = field(default_factory=dict)
    scans: dict[object, int] = field(default_factory=dict)

    def lacks(self, number: int) -> bool:
        return number not in self.seen or any(number in gap for gap in self.gaps)

    def take(self, number: int) -> int:
        """Return by how many the missing records grow."""
        first, end = (self.seen.start, self.seen.stop) if self.seen else (number, number)
        if number in self.seen:
            self.gaps.remove(gap := next(each for each in self.gaps if number in each))
            new, change = [range(gap.start, number), range(number + 1, gap.stop)], -1
        else:
            new = [range(end, number) if number >= end else range(number + 1, first)]
            self.seen, change = range(min(first, number), max(end, number + 1)), len(new[0])
        self.gaps += filter(None, new)
        del self.gaps[:-_MOST_GAPS]
        return change

    def record_with(self, number: int, part: int, content: bytes) -> bytes | None:
        """The whole record, once this part completes it."""
        parts = self.parts.pop(number, {}) | {part: content}
        if max(parts) == LAST_PART + len(parts) - 1:
            return b"".join(content for _, content in sorted(parts.items()))
        _keep(self.parts, number, parts, _MOST_UNFINISHED)
        return None


class Receiver:
    """`received` and `lost` count records by the MAC of their board, and `names` has its `tag`."""

    def __init__(self) -> None:
        self.received, self.lost = Counter[str](), Counter[str]()
        self.names: dict[str, str] = {}
        self.duplicates = self.unreadable = 0
        self._streams: dict[bytes, _Stream] = {}
        self._scans = Counter[str]()
        self._anchors: dict[str, AnchorNames] = {}
        self._owners: dict[str, str] = {}  # the MAC that came first with each name

    def messages(self, line: RadioLine) -> Iterator[tuple[str, Message]]:
        """Those that the line completes, each after the MAC of its board."""
        try:
            data = b64decode(line["data"])
            while data:
                length, stamp, origin, number, part = struct.unpack_from(CHUNK_HEADER, data)
                content, data = data[HEADER_BYTES:length], data[max(length, HEADER_BYTES) :]
                stream = self._streams.pop(origin, None) or _Stream()
                _keep(self._streams, origin, stream, _MOST_STREAMS)
                if not stream.lacks(number):
                    self.duplicates += part >= LAST_PART
                elif record := stream.record_with(number, part, content):
                    mac, age_s = (
                        origin[:6].hex(":"),
                        (int(line["stamp"]) - stamp & MASK) * STAMP_MS / 1000,
                    )
                    self.lost[mac] += stream.take(number)
                    self.received[mac] += 1
                    yield mac, self._message(mac, stream, record, age_s)
        except (ValueError, LookupError, struct.error):
            self.unreadable += 1

    def _message(self, mac: str, stream: _Stream, record: bytes, age_s: float) -> Message:
        kind, fields = _session(record) if record[0] == records.SESSION else _line(record)
        name = self._name(mac, fields.get("tag"))
        if kind in ("ftm", "position"):
            if fields["scan"] not in stream.scans:  # a board counts from 0 at each start
                _keep(stream.scans, fields["scan"], self._scans[mac], _MOST_SCANS)
                self._scans[mac] += 1
            fields |= {"tag": name, "scan": stream.scans[fields["scan"]]}
        fields |= {"delay_s": age_s} if age_s >= LATE_S else {}
        if kind == "ftm":
            anchors = self._anchors.setdefault(mac, AnchorNames())
            anchors.note(fields["anchor"], fields.pop("name", None))
            anchors.add_to(fields)
        return cast(Message, (kind, fields))

    def _name(self, mac: str, given: str | None) -> str:
        """Two tags must never pass for one."""
        name = given or mac
        if self._owners.setdefault(name, mac) != mac:
            name = f"{name}-{mac[9:].replace(':', '')}"
            if self.names.get(mac) != name:
                log.warning("Two boards are named %s. Here %s is called %s.", given, mac, name)
        self.names[mac] = name
        return name


def _line(record: bytes) -> tuple[str, Any]:
    kind, *words = record.decode("ascii").split()
    return _KINDS[_KINDS.index(kind)], dict(map(field_of, words))


def _session(record: bytes) -> tuple[str, Any]:
    numbers = record[2 : 2 + record[1]].hex().translate(_DIGITS).split("c")
    words, _, frames = record[2 + record[1] :].partition(b"\n")
    texts = numbers + words.decode("ascii").split(" ")
    named = zip(records.NUMBERS + records.WORDS, texts, strict=True)
    fields = {"status": "ok"} | {key: _value(key, text) for key, text in named if text}
    while frames:
        key, code = records.FRAMES[frames[0]]
        end = 2 + frames[1] * struct.calcsize(code)
        values = array(code, struct.unpack(f"<{frames[1]}{code}", frames[2:end]))
        fields[key], frames = cast(Any, values), frames[end:]
    return "ftm", fields


@lru_cache(4096)
def _value(key: str, text: str) -> Any:
    return COLUMNS.get(key, str)(text)


def _keep(table: dict[Any, Any], key: object, value: object, most: int) -> None:
    """The oldest makes room."""
    table[key] = value
    if len(table) > most:
        del table[next(iter(table))]

"""`doctor` on a gateway: it calls the roll, and says of each board how it is heard, or why not."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from ftmtag.settings import RESPONDER

from ..data.identity import anchor_key
from ..data.messages import Hello, LinkState, Message
from ..data.table import Session, number_in, succeeded
from ..device import advice, gateways
from ..device.ports import Port
from ..readers.radio_log import Receiver
from ..text import counted
from . import inventory
from .check import Check
from .inventory import Entry
from .site_key import key_id

SHORTEST_S, LONGEST_S = 5, 15  # a board asks for a route every 3 s, and relays come first
_WEAK_DBM = -80
_WAKING_S = 30
_RECENT_S = 600  # for which a board that is not in the inventory is listed
_COUNTS = {
    "dropped": "dropped {:,} records while it had no route or no room",
    "invalid": "refused {:,} packets of another key or damaged",
    "replayed": "refused {:,} packets replayed or out of date",
}


@dataclass
class _Board:
    entry: Entry
    is_ours: bool = True  # not just a sender that failed the key
    hello: Hello = field(default_factory=Hello)
    link: LinkState = field(default_factory=LinkState)
    battery_v: float | None = None
    answers_tags: bool = False
    heard_s: float = math.inf  # ago, by a relay
    heard_by: Entry | None = None
    refused_s: float = math.inf  # ago, for its key

    @property
    def has_other_key(self) -> bool:
        return not self.hello and self.refused_s < self.heard_s


class RollCall:
    def __init__(self, known: dict[str, Entry], present_key: str | None) -> None:
        self._key_id = present_key
        self._boards = {mac: _Board(entry) for mac, entry in known.items()}

    def _board(self, mac: str, is_ours: bool = True) -> _Board:
        board = self._boards.setdefault(mac, _Board(Entry(mac=mac), is_ours))
        board.is_ours |= is_ours
        return board

    def add(self, mac: str, message: Message, passed_s: float) -> None:
        """`passed_s` is the roll call's age. A relay may have held a message since long before."""
        board, delay_s = self._board(mac), number_in(message[1], "delay_s")
        if delay_s > passed_s:
            board.heard_s = min(board.heard_s, delay_s)
            return
        match message:
            case "hello", hello if entry := inventory.entry_of(hello):
                entry.key_id = board.entry.key_id
                board.hello, board.entry = hello, entry
            case "link", link:
                board.link = link
                for other, age_s in _ages(link.get("heard", "")):
                    if age_s < (neighbour := self._board(other)).heard_s:
                        neighbour.heard_s, neighbour.heard_by = age_s, board.entry
                for other, age_s in _ages(link.get("strangers", "")):
                    stranger = self._board(other, is_ours=False)
                    stranger.refused_s = min(stranger.refused_s, age_s)
            case "ftm", row:
                board.battery_v = row.get("battery_v")
                self._note_anchor(row)

    def _note_anchor(self, row: Session) -> None:
        if (anchor := self._boards.get(row["anchor"])) and succeeded(row):
            anchor.answers_tags, anchor.entry.channel = True, int(row["channel"])

    @property
    def is_complete(self) -> bool:
        """Whether no more answers can be expected soon."""
        awaited = (b for b in self._boards.values() if b.is_ours and not b.has_other_key)
        awaited = (b for b in awaited if b.entry.role or b.heard_s < SHORTEST_S)
        return all(board.link or board.entry.sleep_s for board in awaited)

    def save(self) -> None:
        for board in self._boards.values():
            inventory.note(board.hello, board.entry.key_id)

    def checks(self) -> Iterator[Check]:
        ours = [board for board in self._boards.values() if board.is_ours]
        for board in sorted(ours, key=lambda b: (b.entry.role != RESPONDER, str(b.entry))):
            if not (entry := board.entry).role and board.heard_s > _RECENT_S:
                continue
            what = f"{entry.role}, firmware {entry.version}" if entry.role else "unknown role"
            ok, finding = self._of_present(board) if board.hello else self._of_absent(board)
            if self._key_id and entry.key_id not in (None, self._key_id):
                ok, finding = False, f"It still has an earlier site key: flash it. {finding}"
            public = f"{what}: {'it answers' if board.hello else 'no answer'}."
            yield Check("board", ok, f"{entry}: {what}. {finding}", public)
        if strangers := len(self._boards) - len(ours):
            others = f"{counted(strangers, 'other board')} with another key, and ignores that"
            advised = "If one is yours, flash it from this computer."
            yield Check("neighbours", True, f"The site hears {others}. {advised}")

    def _of_present(self, board: _Board) -> tuple[bool, str]:
        link, faults = board.link, advice.faults(board.hello)
        parts = ["Gateway" if link else "Answers"]
        if "parent" in link:
            parent, rssi_dbm = self._board(link["parent"]).entry, link["rssi_dbm"]
            parts = [f"Through {parent} at {rssi_dbm} dBm" + " (weak)" * (rssi_dbm < _WEAK_DBM)]
        parts += ["heard now", *([f"battery {board.battery_v} V"] if board.battery_v else [])]
        counts = {text: int(str(link.get(key, 0))) for key, text in _COUNTS.items()}
        if since := ", ".join(text.format(count) for text, count in counts.items() if count):
            parts[-1] += f". Since its start it has {since}"
        return not faults, " ".join([f"{', '.join(parts)}.", *faults.values()])

    def _of_absent(self, board: _Board) -> tuple[bool, str]:
        entry = board.entry
        age_s = min(board.heard_s, time.time() - entry.heard_at if entry.heard_at else math.inf)
        last = f"Last heard {_duration(age_s)} ago" if age_s < math.inf else "Never heard"
        last += f", by {board.heard_by}" * (board.heard_by is not None and age_s == board.heard_s)
        channels = {b.entry.channel for b in self._boards.values() if b.link} - {None}
        if board.has_other_key:
            return False, "It has another key than the gateway. Flash both from this computer."
        if entry.channel and channels and entry.channel not in channels:
            remedy = f"Flash it with `set` channel={min(map(str, channels))}"
            return False, f"{last}. It is on another channel, {entry.channel}. {remedy}"
        if entry.sleep_s and age_s < entry.sleep_s + _WAKING_S:
            return True, f"Asleep, and wakes every {entry.sleep_s:g} s. {last}."
        if board.answers_tags:
            return False, f"{last}. It answers tags, but is out of reach of the other anchors."
        if not entry.role:
            return True, f"{last}. It may be asleep, and is not on this computer's list."
        asleep = f", unless it wakes within {entry.sleep_s:g} s" * bool(entry.sleep_s)
        deaf = " Or it ranges no anchor on the gateway's channel." * (entry.role != RESPONDER)
        gone = f"If it is gone for good: ftmkit doctor --forget {entry}"
        return False, f"{last}. It is off or out of reach{asleep}.{deaf} {gone}"


def call_roll(ports: Sequence[Port]) -> Iterator[Check]:
    roll, receiver, start_s = RollCall(inventory.entries(), key_id()), Receiver(), time.monotonic()

    def is_open() -> bool:
        return time.monotonic() - start_s < (SHORTEST_S if roll.is_complete else LONGEST_S)

    with (
        gateways.opened(ports, quiet=True) as links,
        closing(gateways.merged(links, is_open)) as all_,
    ):
        for _, line in all_:
            for mac, message in receiver.messages(line[1]) if line[0] == "radio" else ():
                roll.add(mac, message, time.monotonic() - start_s)
    roll.save()
    yield from roll.checks()


def _ages(text: str) -> Iterator[tuple[str, int]]:
    for mac, _, age_s in (word.partition("/") for word in text.split()):
        yield anchor_key(mac), int(age_s)


def _duration(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return counted(round(seconds / size), unit)
    return f"{seconds:.0f} s"

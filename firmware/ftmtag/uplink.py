"""A board's way to a gateway. It asks its neighbours for a route, and hands its backlog to one.

It sends by go-back-N. docs/methods.md has the rules, and docs/formats.md the packets.
"""

import os
import struct
from binascii import hexlify

from . import records
from .backlog import Backlog
from .packets import EVERYONE, Packets
from .records import MASK, MAX_CHUNK, STAMP_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .console import Console
    from .lines import Fields

ASK, DATA, REPLY = 1, 2, 3
# Each packet starts with its kind, a count and a stamp. A reply quotes the latter two.
HEAD, HEAD_BYTES = "<BQI", 13
ASK_FORMAT = HEAD + "6sB"  # the parent, and the cost to beat
REPLY_FORMAT = HEAD + "QBHH4s"  # the next ticket, the cost, the lease, a pause, and the roll call
WINDOW = 4  # packets that may await their replies
MAX_COST = 8
_WEAK_DBM, _WEAK_COST = -80, 3  # any other link costs 1
_LEAST_WAIT_MS = 20
_PROBE_FROM, _TRIES = 3, 10  # from the former on, it sends one packet and backs off
_ASK_EVERY_MS, _LONGEST_BACKOFF_MS = 3000, 1000
_MARGIN_MS = 50  # by which a lease ends before the parent's, whatever the two clocks' drift
_PATIENCE_MS, _SEARCH_MS = 600, 150  # of a tag that wants to sleep, with a route and with none
_COUNTS_EVERY_MS = 10_000
_KEPT, _KEPT_BYTES = "<10sIII4s", 26


def random_start() -> int:
    """For a count that must not meet any other, before a restart or after."""
    return int.from_bytes(os.urandom(8), "little") >> 1


class Uplink:
    """As it is, a tag's. `name` is what its sessions give as their `tag`, if not its MAC."""

    BACKLOG_BYTES, RECEIVE_BYTES = 4096, 600

    def __init__(self, console: "Console", key: bytes, interface: int, name: str) -> None:
        self.console, self.name = console, name or None
        self.packets = Packets(key, interface, self.RECEIVE_BYTES, console)
        self.backlog = Backlog(self.BACKLOG_BYTES)
        self.origin, self._number = self.packets.mac + os.urandom(4), 0
        self.parent: bytes | None = None
        self.cost = self.lease_ms = 0  # the latter is the time at which the route ends
        self.roll_call = bytes(4)  # the latest that it has answered
        self.replayed = self.repeated = 0
        self.is_congested = False  # whether the parent's last reply asked for a pause
        self._ask_id = random_start()
        self._rssi_dbm = self._route_channel = self._channel = 0
        self._window: list[int] = []  # the packets' sizes
        self._ticket = self._last_sent = 0  # of the first in the window, and the last on the air
        self._tries = self._due_ms = self._ask_ms = self._moved_ms = 0
        self._round_trip_ms = 10
        self._backoff_ms = 0  # after an ASK that nobody answers. It doubles
        self._counts_told = self._counts_ms = 0
        self._position: Fields | None = None
        console.uplink, console.sleep_ms, console.facts["uplink"] = self, self.serve, 1

    def now_ms(self) -> int:
        return self.console.clock.now_ms()

    def stamp(self) -> int:
        return self.now_ms() // STAMP_MS & MASK

    def has_route(self) -> bool:
        return self.parent is not None and self.now_ms() < self.lease_ms

    def report_session(self, fields: "Fields") -> None:
        """A record stands alone, as the host may have missed the greeting."""
        facts = self.console.facts
        same: Fields = [(key, facts.get(key)) for key in ("chip", "frames_requested")]
        same += [("period_s", facts.get("period_s") or None), ("tag", self.name)]
        self._add(records.of_session(same + fields))

    def report(self, kind: str, fields: "Fields") -> None:
        """Lest they crowd out sessions, notes need a route, and positions wait for `flush`."""
        if kind == "position":
            self._position = fields
        elif kind != "note" or self.has_route():
            self._add_line(kind, fields)

    def _add_line(self, kind: str, fields: "Fields") -> None:
        self._add(records.of_line(kind, fields + [("tag", self.name)]))

    def _add(self, record: "Iterable[bytes]") -> None:
        self.backlog.add(self.stamp(), self.origin, self._number, record)
        self._number += 1
        self.advance()

    def serve(self, duration_ms: int) -> None:
        """In place of a sleep."""
        end_ms = self.now_ms() + duration_ms
        while self._step(end_ms) < end_ms:
            pass

    def flush(self, before_sleep: bool) -> None:
        """After a sweep: add its last position, and send on the route's channel while it can."""
        if self._position:
            self._add_line("position", self._position)
            self._position = None
        if self.parent and self.packets.channel() != self._route_channel:
            self.packets.channel(self._route_channel)
        elif not before_sleep:
            return
        self._moved_ms = now_ms = self.now_ms()
        while self.backlog.size:
            end_ms = self._moved_ms + (_PATIENCE_MS if self.parent else _SEARCH_MS)
            if now_ms >= end_ms:
                return
            now_ms = self._step(end_ms)

    def _step(self, end_ms: int) -> int:
        """Send what is due, and take what comes until the next is. Return the time."""
        wait_ms = max(0, min(self.advance(), end_ms) - self.now_ms())
        for _ in range(16):  # a flood must not keep it from sending
            if not (packet := self.packets.receive(wait_ms)):
                break
            self.take(*packet)
            wait_ms = 0
        is_news = self._counts() != self._counts_told and self.now_ms() > self._counts_ms
        if is_news and self.has_route() and self._has_room():
            self.tell_link()
        return self.now_ms()

    def advance(self) -> int:
        """Send what is due, if anything is. Return the time at which more may be."""
        now_ms, channel = self.now_ms(), self.packets.channel()
        if now_ms < self._due_ms:
            return self._due_ms
        if self.parent and (now_ms >= self.lease_ms or self._tries == _TRIES):
            self.drop_route()
        if self.parent and channel != self._route_channel:
            return now_ms + _LEAST_WAIT_MS
        if channel != self._channel:
            self._channel, self._ask_ms, self._backoff_ms = channel, now_ms, 0
        if now_ms >= self._ask_ms and not self._window:
            self._ask(now_ms)
        elif self.parent and self.backlog.size:
            self._send(self.parent, now_ms)
        else:
            return self._ask_ms
        return self._due_ms

    def drop_route(self) -> None:
        self.parent, self._window, self.is_congested = None, [], False
        self._channel = self._tries = self.backlog.sending = 0

    def _timeout_ms(self) -> int:
        """It follows the round trip, so that a busy air is not made busier."""
        return _LEAST_WAIT_MS + 2 * self._round_trip_ms

    def _ask(self, now_ms: int) -> None:
        self._ask_id += 1
        route = (self.parent, self.cost) if self.parent else (EVERYONE, MAX_COST + 1)
        struct.pack_into(ASK_FORMAT, self.packets.body, 0, ASK, self._ask_id, self.stamp(), *route)
        self.packets.send(EVERYONE, struct.calcsize(ASK_FORMAT))
        self._due_ms = self.now_ms() + self._timeout_ms()  # in which all neighbours may answer
        self._ask_ms = self._due_ms + self._backoff_ms
        self._backoff_ms = min(2 * self._backoff_ms + _LEAST_WAIT_MS, _LONGEST_BACKOFF_MS)

    def _send(self, parent: bytes, now_ms: int) -> None:
        """All packets of the window, up to one that the parent's radio does not acknowledge."""
        window, backlog, body, at = self._window, self.backlog, self.packets.body, 0
        self._ask_id += not window  # a reply to the last ASK would now have a used ticket
        while len(window) < WINDOW and now_ms < self._ask_ms and backlog.sending < backlog.size:
            window.append(backlog.reserve())
        for ahead, size in enumerate(window if self._tries < _PROBE_FROM else window[:1]):
            struct.pack_into(HEAD, body, 0, DATA, self._ticket + ahead, self.stamp())
            body[HEAD_BYTES : HEAD_BYTES + size] = backlog.data[at : at + size]
            self._last_sent, at = self._ticket + ahead, at + size
            if not self.packets.send(parent, HEAD_BYTES + size):
                break
        doublings = max(0, self._tries - _PROBE_FROM) // 2
        self._due_ms = self.now_ms() + (self._timeout_ms() << doublings)
        self._tries += 1

    def take(self, mac: bytes, body: memoryview, rssi_dbm: int) -> None:
        if body[0] != REPLY or len(body) != struct.calcsize(REPLY_FORMAT):
            return
        reply = struct.unpack(REPLY_FORMAT, body)
        _, quoted, stamp, ticket, cost, lease_ms, pause_ms, roll_call = reply
        now_ms, window = self.now_ms(), self._window
        is_awaited = mac == self.parent and 0 <= quoted - self._ticket < len(window)
        if not is_awaited and quoted != self._ask_id:
            self.repeated += 1  # a late copy, or a replay
            return
        passed_ms = (self.stamp() - stamp & MASK) * STAMP_MS
        self._round_trip_ms += (min(passed_ms, _ASK_EVERY_MS) - self._round_trip_ms) // 4
        lease_ms += now_ms - passed_ms - _MARGIN_MS
        cost += _WEAK_COST if rssi_dbm < _WEAK_DBM else 1
        if window:
            for _ in range(min(ticket - self._ticket, len(window))):
                self.backlog.release(window.pop(0))
                self._moved_ms = now_ms
            self._tries = 0
            if quoted == self._last_sent or not window:  # no more will be acknowledged
                self._due_ms = now_ms
            self._due_ms = max(self._due_ms, now_ms + pause_ms)
            ticket = max(ticket, self._ticket)
        elif mac == self.parent or self.accepts(cost, lease_ms):
            # A better neighbour may have been too slow for the ASK that found a new parent.
            self._ask_ms = now_ms + (_ASK_EVERY_MS if mac == self.parent else _LONGEST_BACKOFF_MS)
            self.parent, self._route_channel, self._backoff_ms = mac, self._channel, 0
        else:
            return
        self._ticket, self.cost, self._rssi_dbm = ticket, cost, rssi_dbm
        self.lease_ms, self.is_congested = max(self.lease_ms, lease_ms), pause_ms > 0
        self.answer(roll_call)

    def accepts(self, cost: int, lease_ms: int) -> bool:
        return not self.parent or cost < self.cost

    def answer(self, roll_call: bytes) -> None:
        if roll_call != self.roll_call and self._has_room():
            self.roll_call = roll_call
            self.report("hello", self.console.greeting())
            self.tell_link()

    def _has_room(self) -> bool:
        return self.backlog.size + WINDOW * MAX_CHUNK <= self.BACKLOG_BYTES

    def _counts(self) -> int:
        return self.backlog.dropped + self.packets.invalid + self.replayed

    def tell_link(self) -> None:
        self._counts_told = self._counts()
        self._counts_ms = self.now_ms() + _COUNTS_EVERY_MS
        self.report("link", self.link())

    def link(self) -> "Fields":
        return [
            ("parent", self.parent and hexlify(self.parent, ":").decode()),
            ("rssi_dbm", self.parent and self._rssi_dbm),
            ("dropped", self.backlog.dropped),
            ("invalid", self.packets.invalid),
            ("replayed", self.replayed),
            ("repeated", self.repeated),
            ("overruns", self.packets.overruns()),
        ]

    def kept(self, room: int) -> bytes:
        """What is to last through deep sleep, with the newest records that fit."""
        backlog = self.backlog
        self.drop_route()
        backlog.shrink(room - _KEPT_BYTES)
        state = self.origin, self._number, backlog.dropped, self._counts_told, self.roll_call
        return struct.pack(_KEPT, *state) + backlog.data[: backlog.size]

    def restore(self, kept: bytes) -> None:
        state = struct.unpack_from(_KEPT, kept)
        self.origin, self._number, self.backlog.dropped, self._counts_told, self.roll_call = state
        self.backlog.extend(memoryview(kept)[_KEPT_BYTES:])

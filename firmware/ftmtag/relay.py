"""A responder's uplink. It takes its neighbours' records too, and as a gateway prints them all."""

import struct
from binascii import b2a_base64, hexlify

import network

from .lines import GOODBYE
from .records import MASK
from .uplink import (
    ASK,
    ASK_FORMAT,
    DATA,
    HEAD,
    HEAD_BYTES,
    REPLY,
    REPLY_FORMAT,
    WINDOW,
    Uplink,
    random_start,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .console import Console
    from .lines import Fields

_LEASE_MS = 20_000
_SHORTEST_LEASE_MS = 1000  # that is worth offering
_HOST_MS = 5000  # for which it stays a gateway after the host's last word
_MOST_NEIGHBOURS = 64
# As its backlog grows, it asks senders to pause. Else they would take the air that it needs.
_BUSY_BYTES, _BYTES_PER_PAUSE_MS = 1024, 8
_SPARE_BYTES = 2048  # of the backlog, so that its own records push out no others


class _Neighbour:
    """Each ticket admits one packet. As the relay picks the first, no restart readmits old ones."""

    def __init__(self) -> None:
        self.ticket = random_start()
        self.ask_id = self.heard_ms = 0


class Relay(Uplink):
    BACKLOG_BYTES, RECEIVE_BYTES = 8192, 4096

    def __init__(self, console: "Console", key: bytes, name: str) -> None:
        super().__init__(console, key, network.AP_IF, name)
        self._neighbours: dict[bytes, _Neighbour] = {}
        self._owed: dict[bytes, tuple[_Neighbour, int, int]] = {}  # one reply for many packets
        self._host_ms = 0
        self.lease_ms = self.now_ms() + _LEASE_MS  # routes from before a restart may still stand
        console.on_keepalive = self._on_keepalive

    def _on_keepalive(self, roll_call: bytes) -> None:
        if roll_call == GOODBYE:
            self._host_ms = 0
            return
        self._host_ms = self.now_ms() + _HOST_MS
        self.cost, self.lease_ms = 0, self.now_ms() + _LEASE_MS
        self.drop_route()
        self.answer(roll_call)

    def _is_gateway(self) -> bool:
        return self.now_ms() < self._host_ms

    def has_route(self) -> bool:
        return self._is_gateway() or super().has_route()

    def accepts(self, cost: int, lease_ms: int) -> bool:
        """Any route through this relay ends before its own does. So one that lasts is no loop."""
        return lease_ms > self.lease_ms and not self._is_gateway() and super().accepts(cost, 0)

    def advance(self) -> int:
        while self._owed:
            self._reply(*self._owed.popitem())
        if not self._is_gateway():
            return super().advance()
        if not self.backlog.size:
            return self._host_ms
        data = b2a_base64(self.backlog.data[: (size := self.backlog.reserve())])
        self.console.write("radio", [("stamp", self.stamp()), ("data", data[:-1].decode())])
        self.backlog.release(size)
        return 0

    def take(self, mac: bytes, body: memoryview, rssi_dbm: int) -> None:
        if body[0] == ASK and len(body) == struct.calcsize(ASK_FORMAT):
            self._take_ask(mac, *struct.unpack(ASK_FORMAT, body)[1:])
        elif body[0] == DATA and len(body) > HEAD_BYTES:
            self._take_data(mac, body[HEAD_BYTES:], *struct.unpack_from(HEAD, body)[1:])
        else:
            super().take(mac, body, rssi_dbm)

    def _take_ask(self, mac: bytes, ask_id: int, stamp: int, parent: bytes, cost: int) -> None:
        neighbours = self._neighbours
        if mac not in neighbours:
            if len(neighbours) == _MOST_NEIGHBOURS:
                del neighbours[min(neighbours, key=lambda each: neighbours[each].heard_ms)]
            neighbours[mac] = _Neighbour()
        sender = neighbours[mac]
        if ask_id == sender.ask_id:
            self.repeated += 1
        elif 0 < sender.ask_id - ask_id < MASK:
            self.replayed += 1
        else:
            sender.ask_id, sender.heard_ms = ask_id, self.now_ms()
            if parent == self.packets.mac or self.cost + 1 < cost:
                self._owed[mac] = sender, ask_id, stamp

    def _take_data(self, mac: bytes, chunks: memoryview, ticket: int, stamp: int) -> None:
        """With no route or no room the ticket stays, and so the sender keeps the packet."""
        if not (sender := self._neighbours.get(mac)) or abs(ticket - sender.ticket) > WINDOW:
            self.replayed += 1
            return
        if ticket != sender.ticket:  # a reply was lost, or the packet before this one
            self.repeated += 1
        elif self.has_route() and self.backlog.size < self.BACKLOG_BYTES - _SPARE_BYTES:
            self.backlog.extend(chunks, self.stamp() - stamp)
            sender.ticket, sender.heard_ms = ticket + 1, self.now_ms()
        self._owed[mac] = sender, ticket, stamp

    def _reply(self, mac: bytes, owed: tuple[_Neighbour, int, int]) -> None:
        left_ms = self.lease_ms - self.now_ms()
        if self.has_route() and left_ms >= _SHORTEST_LEASE_MS:
            sender, count, stamp = owed
            pause_ms = max(0, self.backlog.size - _BUSY_BYTES) // _BYTES_PER_PAUSE_MS
            reply = count, stamp, sender.ticket, self.cost, left_ms, pause_ms, self.roll_call
            struct.pack_into(REPLY_FORMAT, self.packets.body, 0, REPLY, *reply)
            self.packets.send(mac, struct.calcsize(REPLY_FORMAT))

    def link(self) -> "Fields":
        heard = {mac: each.heard_ms for mac, each in self._neighbours.items()}
        return super().link() + [
            ("heard", self._ages(heard)),
            ("strangers", self._ages(self.packets.strangers)),
        ]

    def _ages(self, times_ms: dict[bytes, int]) -> str | None:
        now_ms = self.now_ms()
        ages = [(hexlify(mac).decode(), (now_ms - ms) // 1000) for mac, ms in times_ms.items()]
        return ",".join(["%s/%d" % each for each in ages]) or None

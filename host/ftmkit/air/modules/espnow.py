"""MicroPython's `espnow`, with its limits and errors, over `ftmkit.air.medium`."""

import time
from binascii import hexlify

import _chip

_MAX_DATA, _MAX_PEERS = 250, 20
_OFF, _DELIVERED = b"\x02", b"\x01"


class ESPNow:
    def __init__(self) -> None:
        self.peers_table: dict[bytes, list[int]] = {}
        self._rxbuf, self._buffer = 526, bytearray()
        self._peers: dict[bytes, int] = {}

    def config(self, *, rxbuf: int) -> None:
        self._rxbuf = rxbuf

    def active(self, on: bool) -> None:
        self._buffer = bytearray(self._rxbuf * on)  # the real one is on Python's heap too
        self._peers.clear()
        _chip.ask("now_open %d" % len(self._buffer))

    def add_peer(self, mac: bytes, *, ifidx: int) -> None:
        self._require(mac not in self._peers, -12395, "EXIST")
        self._require(len(self._peers) < _MAX_PEERS, -12392, "FULL")
        self._peers[mac] = ifidx

    def del_peer(self, mac: bytes) -> None:
        self._require(mac in self._peers, -12393, "NOT_FOUND")
        del self._peers[mac]

    def send(self, mac: bytes, message: bytes) -> bool:
        self._require(0 < len(message) <= _MAX_DATA, -12390, "ARG")
        self._require(mac in self._peers, -12393, "NOT_FOUND")
        request = "now_send %d %s" % (self._peers[mac], hexlify(mac, ":").decode())
        answer = _chip.ask(request, message)
        self._require(answer != _OFF, -12396, "IF")
        return answer == _DELIVERED

    def recvinto(self, buffers: list[object], timeout_ms: int) -> int:
        self._require(True, 0, "")
        end_ms = time.ticks_add(time.ticks_ms(), timeout_ms)
        while not (answer := _chip.ask("now_receive %d" % timeout_ms)):
            if (timeout_ms := time.ticks_diff(end_ms, time.ticks_ms())) <= 0:
                return 0
        mac, heard = answer[:6], [-answer[6], time.ticks_ms()]
        buffers[1][:] = memoryview(answer)[7:]  # type: ignore[index]
        buffers[0], buffers[2:], self.peers_table[mac] = mac, heard, heard
        return len(answer) - 7

    def stats(self) -> tuple[None, None, None, None, int]:
        return None, None, None, None, int.from_bytes(_chip.ask("now_overruns"), "little")

    def _require(self, holds: bool, number: int, name: str) -> None:
        if not self._buffer:
            raise OSError(-12389, "ESP_ERR_ESPNOW_NOT_INIT")
        if not holds:
            raise OSError(number, "ESP_ERR_ESPNOW_" + name)

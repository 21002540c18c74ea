"""ESP-NOW packets, sealed with AES-CCM under the site key. docs/formats.md describes them."""

import errno
import os

import _ftm
import espnow
import network

from .records import MAX_BODY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .console import Console

EVERYONE = b"\xff" * 6
_VERSION = b"\xf1"
_BODY_AT, _TAG_BYTES = 14, 8  # after the version and the nonce
# ESP-NOW keeps every sender's RSSI for ever, and anyone can make up senders.
_MOST_SENDERS = 32
_MOST_STRANGERS = 16


class Packets:
    """Fill `body`, and `send` so many bytes of it. `strangers` failed the key, each at its time."""

    def __init__(self, key: bytes, interface: int, buffer_bytes: int, console: "Console") -> None:
        self._key, self._interface, self._console = key, interface, console
        self._wlan = network.WLAN(interface)
        self.mac: bytes = self._wlan.config("mac")
        self.invalid = 0
        self.strangers: dict[bytes, int] = {}
        self._packet = memoryview(bytearray(_VERSION + bytes(_BODY_AT + MAX_BODY + _TAG_BYTES - 1)))
        self.body = self._packet[_BODY_AT:]
        self._received: list[Any] = [None, bytearray(len(self._packet)), None, None]
        self._now = espnow.ESPNow()
        self._now.config(rxbuf=buffer_bytes)
        self._start()

    def _start(self) -> None:
        self._now.active(False)
        self._now.active(True)
        self._peer: bytes | None = None  # one at a time, as there is room for only 20

    def channel(self, wanted: int = 0) -> int:
        """The radio's, once it is tuned to any that is `wanted`. 0 if the driver refuses."""
        try:
            if wanted:
                self._wlan.config(channel=wanted)
            return int(self._wlan.config("channel"))
        except (OSError, RuntimeError):
            return 0

    def send(self, mac: bytes, size: int) -> bool:
        """Whether the other radio acknowledged it in two tries. Its board may yet drop it."""
        packet = self._packet[: _BODY_AT + size + _TAG_BYTES]
        # No counter survives a power cut. Whenever the radio can send, these are true random bits.
        packet[1:_BODY_AT] = nonce = os.urandom(_BODY_AT - 1)
        try:
            _ftm.seal(self._key, nonce, _VERSION + self.mac, packet[_BODY_AT:])
            if mac != self._peer:
                if self._peer:
                    self._now.del_peer(self._peer)
                self._peer = None
                self._now.add_peer(mac, ifidx=self._interface)
                self._peer = mac
            return self._now.send(mac, packet) or self._now.send(mac, packet)
        except OSError as error:
            if error.errno == errno.ETIMEDOUT:  # or each later send would wait for this one's end
                self._start()
            return False

    def receive(self, timeout_ms: int) -> "tuple[bytes, memoryview, int] | None":
        """The sender, the body and the RSSI. None at the time-out, and for an invalid packet."""
        try:
            if not self._now.recvinto(self._received, timeout_ms):
                return None
        except ValueError:  # its ring buffer is out of step
            self._start()
            return None
        mac, content, rssi_dbm, _ = self._received
        if len(self._now.peers_table) > _MOST_SENDERS:
            _ftm.clear(self._now.peers_table)
        packet = memoryview(content)
        is_ours = packet[0] == _VERSION[0] and len(packet) > _BODY_AT + _TAG_BYTES
        if is_ours and _ftm.unseal(
            self._key, packet[1:_BODY_AT], _VERSION + mac, packet[_BODY_AT:]
        ):
            return mac, packet[_BODY_AT:-_TAG_BYTES], rssi_dbm
        self.invalid += 1
        if is_ours:
            if mac not in self.strangers and len(self.strangers) == _MOST_STRANGERS:
                del self.strangers[min(self.strangers, key=self.strangers.get)]  # type: ignore[arg-type]
            self.strangers[mac] = self._console.clock.now_ms()
        return None

    def overruns(self) -> int:
        """The packets for which the buffer had no room. Their senders try again."""
        return self._now.stats()[4]

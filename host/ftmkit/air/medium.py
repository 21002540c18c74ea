"""ESP-NOW on the air: channels, reach, receive buffers, losses and duplicates."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

EVERYONE = "ff:ff:ff:ff:ff:ff"
_LOST, _DELIVERED, _OFF = b"\x00", b"\x01", b"\x02"  # as modules/espnow.py reads them
_HEADER_BYTES = 13  # that a packet takes in a receive buffer
# At 1 Mbit/s: the frame's own bytes, and then its preamble, back-off and acknowledgement.
_FRAME_BYTES, _BESIDE_MS = 43, 0.9
_TRIES = 4  # a guess at how often a radio sends a frame that is not acknowledged


def air_ms(packet: bytes) -> float:
    return (_FRAME_BYTES + len(packet)) * 8 / 1000 + _BESIDE_MS


@dataclass
class Radio:
    macs: dict[int, str] = field(default_factory=dict)  # of the interfaces that are on
    channel: int = 1
    overruns: int = 0
    _room: int | None = None
    _received: deque[bytes] = field(default_factory=deque)

    def open(self, capacity: int) -> None:
        self._room = capacity or None
        self._received.clear()

    def put(self, sender: str, packet: bytes, rssi_dbm: float) -> None:
        if self._room is None:
            return
        if _HEADER_BYTES + len(packet) >= self._room:
            self.overruns += 1
            return
        self._room -= _HEADER_BYTES + len(packet)
        mac = bytes.fromhex(sender.replace(":", ""))
        self._received.append(mac + bytes([round(-rssi_dbm)]) + packet)

    def take(self) -> bytes:
        """The sender's MAC, the RSSI's size and the packet, or nothing."""
        if self._room is None or not self._received:
            return b""
        self._room += _HEADER_BYTES + len(self._received[0]) - 7
        return self._received.popleft()


@dataclass
class Medium:
    """`loss` is the chance that a packet is lost, and again that its acknowledgement is.

    With `silent`, a lost packet counts as acknowledged, so its sender learns nothing at once.
    `rssi_dbm` takes two boards, and gives None if they are out of each other's reach.
    """

    loss: float = 0
    duplicates: float = 0
    silent: bool = False
    rssi_dbm: Callable[[str, str], float | None] = lambda sender, receiver: -55
    on_air: Callable[[str, str, bytes], object] = lambda sender, receiver, packet: None
    _radios: dict[str, Radio] = field(default_factory=lambda: defaultdict(Radio))
    _random: Random = field(default_factory=lambda: Random(0))

    def radio(self, board: str) -> Radio:
        return self._radios[board]

    def power_off(self, board: str) -> None:
        self._radios.pop(board, None)

    def send(self, board: str, interface: int, to: str, packet: bytes) -> tuple[bytes, float]:
        """What the sender learns, and the milliseconds for which the channel is taken."""
        radio, chance = self._radios[board], self._random.random
        if interface not in radio.macs:
            return _OFF, 0
        self.on_air(radio.macs[interface], to, packet)
        is_acknowledged = to == EVERYONE
        for name, other in [*self._radios.items()]:
            is_meant = other is not radio and to in (other.macs and EVERYONE, *other.macs.values())
            rssi_dbm = is_meant and other.channel == radio.channel and self.rssi_dbm(board, name)
            if rssi_dbm:
                copies = (chance() >= self.loss) * (1 + (chance() < self.duplicates))
                for _ in range(copies):
                    other.put(radio.macs[interface], packet, rssi_dbm)
                is_acknowledged |= self.silent or (copies > 0 and chance() >= self.loss)
        return (_DELIVERED, air_ms(packet)) if is_acknowledged else (_LOST, _TRIES * air_ms(packet))

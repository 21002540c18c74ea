"""A bounded queue of received messages, served round-robin by topic."""

from collections import OrderedDict, deque
from threading import Condition

_ROOM_BYTES = 16_000_000
_OVERHEAD_BYTES = 1000  # so that small messages do not wait in their millions


class Inbox:
    """Topics take turns, so a tag that sends too much delays and loses only its own messages."""

    def __init__(self, room_bytes: int = _ROOM_BYTES) -> None:
        self._room_bytes, self._used_bytes = room_bytes, 0
        self._waiting: OrderedDict[str, deque[bytes]] = OrderedDict()
        self._filled = Condition()

    def put(self, topic: str, payload: bytes) -> bool:
        """Whether nothing was lost. Half of the room is kept for topics with nothing waiting."""
        with self._filled:
            if self._used_bytes > self._room_bytes:
                return False
            payloads = self._waiting.setdefault(topic, deque())
            if crowded := bool(payloads) and self._used_bytes > self._room_bytes // 2:
                self._used_bytes -= _size(topic, payloads.popleft())
            payloads.append(payload)
            self._used_bytes += _size(topic, payload)
            self._filled.notify()
            return not crowded

    def take(self, wait_s: float) -> tuple[str, bytes] | None:
        with self._filled:
            if not self._filled.wait_for(lambda: self._waiting, wait_s):
                return None
            topic, payloads = self._waiting.popitem(last=False)
            self._used_bytes -= _size(topic, payload := payloads.popleft())
            if payloads:
                self._waiting[topic] = payloads
            return topic, payload


def _size(topic: str, payload: bytes) -> int:
    return len(topic) + len(payload) + _OVERHEAD_BYTES

"""The chunks that wait to be sent, the oldest first, in one buffer that never grows."""

import struct

from .records import CHUNK_HEADER, HEADER_BYTES, LAST_PART, MASK, MAX_CHUNK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class Backlog:
    """The first `sending` bytes are on their way, and stay. `dropped` counts records."""

    def __init__(self, capacity: int) -> None:
        self.data = memoryview(bytearray(capacity))
        self.size = self.sending = self.dropped = 0

    def add(self, stamp: int, origin: bytes, number: int, record: "Iterable[bytes]") -> None:
        """The oldest make room. The chunk that is being filled lies just past `size`."""
        part, length = 0, HEADER_BYTES
        for piece in record:
            while piece:
                if length == MAX_CHUNK:
                    self._close(length, stamp, origin, number, part)
                    part, length = part + 1, HEADER_BYTES
                if length == HEADER_BYTES:
                    self.shrink(len(self.data) - MAX_CHUNK)
                at, count = self.size + length, min(len(piece), MAX_CHUNK - length)
                self.data[at : at + count] = piece[:count]
                piece, length = piece[count:], length + count
        self._close(length, stamp, origin, number, part | LAST_PART)

    def _close(self, length: int, *header: object) -> None:
        struct.pack_into(CHUNK_HEADER, self.data, self.size, length, *header)
        self.size += length

    def extend(self, chunks: "bytes | memoryview", shift: int = 0) -> None:
        """Take whole chunks, for which there must be room, and add `shift` to their stamps."""
        at, end = self.size, self.size + len(chunks)
        self.data[at:end] = chunks
        while at < end and HEADER_BYTES < self.data[at] <= min(MAX_CHUNK, end - at):
            stamp = struct.unpack_from("<I", self.data, at + 1)[0]
            struct.pack_into("<I", self.data, at + 1, stamp + shift & MASK)
            self.size = at = at + self.data[at]

    def reserve(self) -> int:
        """Add the next chunks that fit one packet to those on their way. Return their size."""
        start = end = self.sending
        while end < self.size and end + self.data[end] - start <= MAX_CHUNK:
            end += self.data[end]
        self.sending = end
        return end - start

    def release(self, size: int) -> None:
        self._cut(0, size)
        self.sending -= size

    def shrink(self, most: int) -> None:
        """Drop the oldest records, until at most so many bytes are left."""
        end, is_last = self.sending, True
        while end < self.size and (self.size - end + self.sending > most or not is_last):
            is_last = self.data[end + HEADER_BYTES - 1] >= LAST_PART
            self.dropped += is_last
            end += self.data[end]
        self._cut(self.sending, end)

    def _cut(self, start: int, end: int) -> None:
        if start < end:
            self.data[start : start + self.size - end] = self.data[end : self.size]
            self.size -= end - start

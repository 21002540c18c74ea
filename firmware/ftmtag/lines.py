"""The serial lines: `KIND seq=N key=value ... *CRC32`. docs/formats.md describes them."""

import sys
from binascii import crc32

from .estimator import Estimator
from .features import FRAME_COUNT, MISSING, RSSI_CDBM, RTT_BITS
from .native import const, ptr32
from .session import NO_VALID_MSMT, OK, STATUSES, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    Fields = list[tuple[str, object]]

PROTOCOL = 1
SEQ_MODULUS = 1_000_000
ASK_HELLO = b"?"
KEEPALIVE = b"!g"  # and the four letters of a roll call. It makes a responder a gateway
GOODBYE = b"...."  # in their place, it ends that
QUIET = b"."  # starts the roll call of a host that wants no sessions between anchors
FILTERED = ("own_filtered_m", "own_filtered_low_m", "own_filtered_high_m")
_FULL_PIECE = const(54)  # with one more field, such as a network's name, it has 100 bytes


class LineWriter:
    """Numbers and checksums each line.

    A line goes out piece by piece: the free heap may be in fragments of 100 bytes.
    """

    def __init__(self) -> None:
        self.seq = 0

    def write(self, kind: str, fields: "Fields") -> None:
        self.write_to(sys.stdout, kind, fields)

    def write_to(self, stream: "Any", kind: str, fields: "Fields") -> None:
        checksum = 0
        for text in pieces("%s seq=%d" % (kind, self.seq), fields):
            checksum = crc32(text.encode(), checksum)
            stream.write(text)
        stream.write(" *%08x\n" % checksum)
        self.seq = (self.seq + 1) % SEQ_MODULUS


def pieces(text: str, fields: "Fields") -> "Iterator[str]":
    """Fields share a piece where they can, since each string and each write is slow."""
    for key, value in fields:
        if value is None:
            continue
        if len(text) > _FULL_PIECE:
            yield text
            text = ""
        if isinstance(value, Frames):
            yield "%s %s=" % (text, key)
            text = ""
            for few in value.groups():
                yield (text + "%d" + ",%d" * (len(few) - 1)) % few
                text = ","
            text = ""
        else:
            text = "%s %s=%s" % (text, key, value)
    yield text


class Frames:
    """The values at these indices, as one field. So many `per_piece` fit in 100 bytes."""

    def __init__(self, values: ptr32, indices: "Sequence[int]", per_piece: int) -> None:
        self._values, self._indices, self._per_piece = values, indices, per_piece

    def __len__(self) -> int:
        return len(self._indices)

    def groups(self) -> "Iterator[tuple[int, ...]]":
        values = self._values
        for start in range(0, len(self._indices), self._per_piece):
            indices = self._indices[start : start + self._per_piece]
            if indices[-1] - indices[0] < len(indices):  # with no gap, a slice is much quicker
                yield tuple(values[indices[0] : indices[-1] + 1])
            else:
                yield tuple([values[i] for i in indices])


def word(text: str | bytes) -> str:
    """Any text, such as a network's name, as a field's value: `_` for what would break a line."""
    data = bytearray((text.encode() if isinstance(text, str) else text)[:200])
    for i, byte in enumerate(data):
        if not 32 < byte < 127 or byte in b'*,"\\':
            data[i] = 95  # _
    return data.decode()


def chip_name(text: str) -> str:
    """`ESP32-S2` for each way in which MicroPython and esptool spell it."""
    variant = text.upper().replace("-", "")[5:7]
    is_variant = variant[:1] in ("C", "H", "P", "S") and variant[1:].isdigit()
    return word(text[:5].upper() + ("-" + variant if is_variant else ""))


def session_fields(
    session: Session, estimator: Estimator, filtered_mm: "Iterable[int]"
) -> "Fields":
    """A session's values under the measurement table's column names."""
    if session.status != OK:
        return [("status", STATUSES[session.status])]
    if estimator.features.values[FRAME_COUNT] == 0:  # with no frames shown, dist_est looks sound
        return [("status", STATUSES[NO_VALID_MSMT]), ("own_flag", estimator.flag)]
    rssi_cdbm = estimator.features.values[RSSI_CDBM]
    fields: Fields = [
        ("dist_est_m", decimal(session.dist_est_cm, 2)),
        ("own_est_m", decimal(estimator.own_est_mm, 3)),
        ("own_low_m", decimal(estimator.low_mm, 3)),
        ("own_high_m", decimal(estimator.high_mm, 3)),
    ]
    if estimator.own_est_mm is not None:
        fields += [(key, decimal(mm, 3)) for key, mm in zip(FILTERED, filtered_mm)]
    fields += [
        ("own_flag", estimator.flag),
        ("rssi_dbm", None if rssi_cdbm == MISSING else decimal(rssi_cdbm, 2)),
        ("rtt_raw_ns", session.rtt_raw_ns),
        ("rtt_est_ns", session.rtt_est_ns),
    ]
    if count := session.rtt_count:
        all_valid = estimator.features.values[FRAME_COUNT] == count
        valid = range(count) if all_valid else valid_frames(session)
        fields.append(("frame_rtt_ps", Frames(session.rtt_ps, valid, 11)))
        if session.rssi_count:
            fields.append(("frame_rssi_dbm", Frames(session.rssi_dbm, valid, 16)))
        if session.stamps_ps:
            for t in range(4):
                indices = bytes(4 * i + t for i in valid)
                fields.append(("frame_t%d_ps" % (t + 1), Frames(session.stamps_ps, indices, 3)))
    return fields


def decimal(value: int | None, places: int) -> str | None:
    """`value / 10**places` as text, without the chip's single-precision floats."""
    if value is None:
        return None
    size, unit = abs(value), 10**places
    return ("-%d.%0*d" if value < 0 else "%d.%0*d") % (size // unit, places, size % unit)


def valid_frames(session: Session) -> bytes:
    return bytes(i for i in range(session.rtt_count) if session.rtt_ps[i] >> RTT_BITS == 0)

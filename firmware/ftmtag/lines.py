"""The serial lines: `KIND seq=N key=value ... *CRC32`. docs/formats.md describes them."""

import sys
from binascii import crc32

from .estimator import Estimator
from .features import FRAME_COUNT, MISSING, RSSI_CDBM, RTT_BITS
from .native import ptr32
from .session import NO_VALID_MSMT, OK, STATUSES, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    Fields = list[tuple[str, object]]

PROTOCOL = 1
SEQ_MODULUS = 1_000_000
ASK_HELLO = b"?"
FILTERED = ("own_filtered_m", "own_filtered_low_m", "own_filtered_high_m")


class LineWriter:
    """Numbers and checksums each line.

    A line goes out piece by piece: the free heap may be in scraps of 100 bytes.
    """

    def __init__(self) -> None:
        self.seq = 0

    def write(self, kind: str, fields: "Fields") -> None:
        checksum = 0
        for text in _pieces("%s seq=%d" % (kind, self.seq), fields):
            checksum = crc32(text.encode(), checksum)
            sys.stdout.write(text)
        sys.stdout.write(" *%08x\n" % checksum)
        self.seq = (self.seq + 1) % SEQ_MODULUS


def _pieces(start: str, fields: "Fields") -> "Iterator[str]":
    yield start
    for key, value in fields:
        if isinstance(value, Frames):
            yield from value.pieces(" %s=" % key)
        elif value is not None:
            yield " %s=%s" % (key, value)


class Frames:
    """A field with a value for each of these frames, spelled out a few at a time."""

    def __init__(self, values: ptr32, indices: "Sequence[int]", step: int = 1, at: int = 0) -> None:
        self._values, self._indices, self._step, self._at = values, indices, step, at

    def pieces(self, head: str) -> "Iterator[str]":
        count = 8 if self._step == 1 else 3  # a time stamp has 15 digits
        for start in range(0, len(self._indices), count):
            indices = self._indices[start : start + count]
            few = [str(self._values[self._step * i + self._at]) for i in indices]
            yield ("," if start else head) + ",".join(few)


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


def session_fields(session: Session, estimator: Estimator, filtered_mm: ptr32) -> "Fields":
    """A session's values under the measurement table's column names."""
    if session.status != OK:
        return [("status", STATUSES[session.status])]
    if estimator.features.values[FRAME_COUNT] == 0:  # with no frames shown, dist_est looks sound
        return [("status", STATUSES[NO_VALID_MSMT]), ("own_flag", estimator.flag)]
    rssi_cdbm = estimator.features.values[RSSI_CDBM]
    valid = valid_frames(session)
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
        ("frame_rtt_ps", Frames(session.rtt_ps, valid)),
        ("frame_rssi_dbm", Frames(session.rssi_dbm, valid) if session.rssi_count else None),
    ]
    if session.stamps_ps:
        for t in range(4):
            fields.append(("frame_t%d_ps" % (t + 1), Frames(session.stamps_ps, valid, 4, t)))
    return fields


def decimal(value: int | None, places: int) -> str | None:
    """`value / 10**places` as text, without the chip's single-precision floats."""
    if value is None:
        return None
    digits = "0" * places + str(abs(value))
    whole = digits[:-places].lstrip("0") or "0"
    return "%s%s.%s" % ("-" if value < 0 else "", whole, digits[-places:])


def valid_frames(session: Session) -> bytes:
    return bytes(i for i in range(session.rtt_count) if session.rtt_ps[i] >> RTT_BITS == 0)

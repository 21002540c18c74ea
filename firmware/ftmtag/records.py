"""A line's fields as the bytes of a record, and the layout of the chunks that carry one."""

import struct
from binascii import unhexlify

from .lines import FILTERED, pieces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .lines import Fields

MAX_BODY = 228  # of a packet's 250 bytes
MAX_CHUNK = 215  # of a packet's body
# Its length, a stamp, the origin's MAC and boot id, the record's number, and the part's.
CHUNK_HEADER, HEADER_BYTES = "<BI10sIB", 20
LAST_PART = 0x80
# Stamps count hundredths of a second. They wrap, so as to stay small integers.
STAMP_MS, MASK = 10, 0x3FFF_FFFF

# A session has its values in this order, and no keys, so that one of 16 frames fits a packet.
SESSION = 0
NUMBERS = (
    ("time_s", "scan", "channel", "bandwidth_mhz", "frames_requested", "period_s", "battery_v")
    + ("dist_est_m", "own_est_m", "own_low_m", "own_high_m", "rssi_dbm", "rtt_raw_ns", "rtt_est_ns")
    + FILTERED
)
WORDS = ("anchor", "name", "anchor_name", "tag", "from_anchor", "chip", "status", "own_flag")
FRAMES = (("frame_rtt_ps", "I"), ("frame_rssi_dbm", "b")) + tuple(
    ("frame_t%d_ps" % t, "Q") for t in (1, 2, 3, 4)
)


def of_line(kind: str, fields: "Fields") -> "Iterator[bytes]":
    for text in pieces(kind, fields):
        yield text.encode()


def of_session(fields: "Fields") -> "Iterator[bytes]":
    """Its numbers take half a byte a character: a for the point, b for minus, and c between."""
    values: dict[str, Any] = {key: value for key, value in fields if value is not None}
    digits = "c".join([str(values.get(key, "")) for key in NUMBERS])
    packed = unhexlify(digits.replace(".", "a").replace("-", "b") + "f" * (len(digits) & 1))
    yield bytes((SESSION, len(packed))) + packed
    yield (" ".join([values.get(key, "") for key in WORDS]) + "\n").encode()
    for number, (key, code) in enumerate(FRAMES):
        if key in values:
            yield bytes((number, len(values[key])))
            for few in values[key].groups():
                yield struct.pack("<%d%s" % (len(few), code), *few)

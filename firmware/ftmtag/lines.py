"""The serial lines: `KIND seq=N key=value ... *CRC32`. docs/formats.md describes them."""

import sys
from binascii import crc32

from .estimator import Estimator
from .features import FRAME_COUNT, MISSING, RSSI_CDBM, RTT_BITS
from .native import ptr32
from .session import NO_VALID_MSMT, OK, STATUSES, Session

PROTOCOL = 1
SEQ_MODULUS = 1_000_000
ASK_HELLO = b"?"


class LineWriter:
    """Numbers and checksums each line."""

    def __init__(self) -> None:
        self.seq = 0

    def write(self, kind: str, fields: list[tuple[str, object]]) -> None:
        words = ["%s=%s" % field for field in fields if field[1] is not None]
        body = "%s seq=%d %s" % (kind, self.seq, " ".join(words))
        sys.stdout.write("%s *%08x\n" % (body, crc32(body.encode())))
        self.seq = (self.seq + 1) % SEQ_MODULUS


def session_fields(session: Session, estimator: Estimator) -> list[tuple[str, object]]:
    """A session's values under the measurement table's column names."""
    if session.status != OK:
        return [("status", STATUSES[session.status])]
    if estimator.features.values[FRAME_COUNT] == 0:  # with no frames shown, dist_est looks sound
        return [("status", STATUSES[NO_VALID_MSMT]), ("own_flag", estimator.flag)]
    rssi_cdbm = estimator.features.values[RSSI_CDBM]
    return [
        ("dist_est_m", _decimal(session.dist_est_cm, 2)),
        ("own_est_m", _decimal(estimator.own_est_mm, 3)),
        ("own_flag", estimator.flag),
        ("rssi_dbm", None if rssi_cdbm == MISSING else _decimal(rssi_cdbm, 2)),
        ("rtt_raw_ns", session.rtt_raw_ns),
        ("rtt_est_ns", session.rtt_est_ns),
        ("frame_rtt_ps", _frames(session.rtt_ps, session.rtt_count, session)),
        ("frame_rssi_dbm", _frames(session.rssi_dbm, session.rssi_count, session)),
    ]


def _decimal(value: int | None, places: int) -> str | None:
    """`value / 10**places` as text, without the chip's single-precision floats."""
    if value is None:
        return None
    digits = "0" * places + str(abs(value))
    whole = digits[:-places].lstrip("0") or "0"
    return "%s%s.%s" % ("-" if value < 0 else "", whole, digits[-places:])


def _frames(values: ptr32, count: int, session: Session) -> str | None:
    valid = [str(values[i]) for i in range(count) if session.rtt_ps[i] >> RTT_BITS == 0]
    return ",".join(valid) or None

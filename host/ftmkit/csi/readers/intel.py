"""The Linux 802.11n CSI Tool's log of an Intel 5300.

A record is its length in two bytes, a code and a body. csiread trusts all three, so it is given
one checked record at a time.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import UserError
from ..capture import LIGHT_M_S, Capture, Complexes, Floats, line_of
from . import packets
from .packets import CUT, SUBCARRIER_HZ, Packet
from .setup import Setup

DESCRIPTION = "a log of the Linux 802.11n CSI Tool (Intel 5300)"
MAX_BYTES = packets.MAX_BYTES

_DEFAULT_CARRIER_HZ = 5.32e9
_SUBCARRIERS = {
    20e6: np.r_[-28:-1:2, -1:28:2, 28],
    40e6: np.r_[-58:59:4],
}
_CSI, _FRAME = 0xBB, 0xC1
_IS_40_MHZ = 0x800
_RSSI_OFFSET_DB = 44


def _header(chains: int, streams: int) -> bytes:
    size = 60 * chains * streams + 12
    start, shape = (size + 21).to_bytes(2) + bytes([_CSI]), bytes([chains, streams])
    return b"%b.{8}%b.{6}%b" % tuple(map(re.escape, (start, shape, size.to_bytes(2, "little"))))


_HEADER = re.compile(b"|".join(_header(c, s) for c in (1, 2, 3) for s in (1, 2, 3)), re.DOTALL)


def recognises(head: bytes) -> bool:
    return _CSI in head and bool(_HEADER.search(head))


def read(path: Path, setup: Setup) -> Capture:
    if not setup.carrier_hz and (setup.spacing_m or setup.antennas_m is not None):
        raise UserError(
            "an Intel 5300 does not record its channel, and the antennas' positions mean nothing "
            "without it. Give `carrier` GHZ too."
        )
    parser = packets.csiread().Intel(None, nrxnum=3, ntxnum=3, if_report=False)
    found = [record and _packet(record, parser) for record in _records(path.read_bytes())]
    dropped = Counter({CUT: found.count(None)})
    (ports, _, bandwidth_hz), csi, times_s = packets.stacked([p for p in found if p], dropped)
    setup.check_bandwidth(bandwidth_hz)
    if bandwidth_hz == 40e6:
        csi[..., 15:] /= _turn_of_upper_half(csi)
    carrier_hz = setup.carrier_hz or _DEFAULT_CARRIER_HZ
    return Capture(
        csi,
        carrier_hz + _SUBCARRIERS[bandwidth_hz] * SUBCARRIER_HZ,
        _antennas(list(ports), carrier_hz, setup),
        times_s=times_s,
        dropped=dict(+dropped),
    )


def _records(data: bytes) -> Iterator[bytes | None]:
    """Each CSI record from its code on, or None for a damaged one.

    A record counts as whole only if the lengths lead from it to the next one, or to the end.
    """
    starts = (match.start() for match in _HEADER.finditer(data))
    for start, following in pairwise(chain([0], starts, [len(data)])):
        at, codes = start, []
        while at + 3 <= following and (length := int.from_bytes(data[at : at + 2])):
            codes.append(data[at + 2])
            at += 2 + length
        end = start + 2 + int.from_bytes(data[start : start + 2])
        is_cut = following == len(data) and {*codes} <= {_CSI, _FRAME} and at > following - 3
        if start == following:
            continue
        if not _HEADER.match(data, start):
            yield from [None] * (codes.count(_CSI) if at == following else 1)
        elif at == following:
            yield data[start + 2 : end]
            yield from [None] * (codes.count(_CSI) - 1)
        elif is_cut and end <= following:
            yield from (data[start + 2 : end], None)
        else:
            yield None


def _packet(record: bytes, parser: Any) -> Packet | None:
    chains, streams, levels_db, gain_db = record[9], record[10], record[11:14], record[15]
    ports = sorted({record[16] >> 2 * each & 3 for each in range(chains)} - {3})
    if len(ports) < chains or not any(levels_db):
        return None
    parser.pmsg(record)  # it puts each chain at the place of its port
    total_db = 10 * math.log10(sum(10 ** (level / 10) for level in levels_db if level))
    return Packet(
        (tuple(ports), streams, 40e6 if parser.rate[0] & _IS_40_MHZ else 20e6),
        # Whatever mix of the sender's antennas the first stream is, it arrives by the same paths.
        parser.csi[0, :, :, 0].T[ports],
        total_db - _RSSI_OFFSET_DB - gain_db,
        int(parser.timestamp_low[0]),
    )


def _turn_of_upper_half(csi: Complexes) -> complex:
    """802.11n sends it turned by 90°. The step across the centre shows whether that is left in."""
    steps = csi[..., 14:17] * csi[..., 13:16].conj()
    excess = (steps[..., 1] * (steps[..., 0] + steps[..., 2]).conj()).sum()
    return max((1, 1j, -1j), key=lambda turn: (excess / turn).real)


def _antennas(ports: list[int], carrier_hz: float, setup: Setup) -> Floats:
    """Positions may be given for all three ports, or for those in use."""
    if setup.antennas_m is not None and len(setup.antennas_m) == len(ports):
        setup.check_positions(setup.antennas_m, "`antennas_m` or the calibration")
        return setup.antennas_m
    given_m = setup.antennas(3)
    return (line_of(3, LIGHT_M_S / carrier_hz / 2) if given_m is None else given_m)[ports]

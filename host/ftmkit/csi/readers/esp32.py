"""An ESP32's channel state, from the lines of a terminal."""

from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...data.identity import anchor_key
from ...errors import UserError
from ...text import some
from ..capture import Capture, Indices
from . import esp32_lines, packets
from .esp32_lines import Line, recognises
from .packets import SUBCARRIER_HZ, Packet
from .setup import Setup

__all__ = ["DESCRIPTION", "MAX_BYTES", "read", "recognises"]

DESCRIPTION = "CSI_DATA lines of esp-csi or the ESP32 CSI Tool"
MAX_BYTES = packets.MAX_BYTES


class _Layout(NamedTuple):
    """Where the subcarriers are among a line's values."""

    centre: int  # the place of subcarrier 0; at place 0, the negative ones end the first 64
    lowest: int
    highest: int

    @property
    def is_wide(self) -> bool:
        return self.highest > 32


# Of the chips before the C5 and C6, the legacy field is taken. It comes first in every packet.
# The HT field is by default averaged with it, which leaves steps at 40 MHz.
_LEGACY, _LEGACY_BESIDE_SECONDARY = _Layout(0, 1, 26), _Layout(32, 1, 26)
_LEGACY_SIZES = {64, 128, 188, 190, 192, 306}
# The C5 and C6 give one field. Their line does not name it, but its size does.
_BY_SIZE = {
    57: _Layout(28, 1, 28),
    64: _Layout(32, 1, 26),
    117: _Layout(58, 2, 58),
    128: _Layout(64, 2, 58),
}


def read(path: Path, setup: Setup) -> Capture:
    dropped: Counter[str] = Counter()
    by_sender: dict[str, list[Packet]] = {}
    for line in esp32_lines.lines_in(path.read_bytes(), dropped):
        if packet := _packet(line):
            by_sender.setdefault(anchor_key(line.mac), []).append(packet)
        else:
            dropped["with subcarriers in an unknown layout"] += 1
    if not by_sender and list(+dropped) == [packets.CUT]:
        raise UserError(
            "it has no complete packet. Its CSI_DATA lines are cut short, or their columns or "
            "numbers are not as esp-csi or the ESP32 CSI Tool prints them. Give the log as it came."
        )
    chosen = _of_one_sender(by_sender, setup.transmitter)
    (channel, layout, first_is_invalid), csi, times_s = packets.stacked(chosen, dropped)
    subcarriers, _ = _usable(layout, first_is_invalid)
    if layout.is_wide:
        csi[..., subcarriers > 0] /= 1j  # 802.11n sends the upper half turned by 90°
    carrier_hz = _carrier_hz(channel, layout, setup)
    setup.check_carrier(carrier_hz)
    setup.check_bandwidth(40e6 if layout.is_wide else 20e6)
    antennas_m = setup.antennas(1)
    return Capture(
        csi,
        carrier_hz + subcarriers * SUBCARRIER_HZ,
        np.zeros((1, 3)) if antennas_m is None else antennas_m,
        times_s=times_s,
        dropped=dict(+dropped),
    )


def _packet(line: Line) -> Packet | None:
    if not (layout := _layout(line)):
        return None
    _, places = _usable(layout, line.first_is_invalid)
    kind = line.channel, layout, line.first_is_invalid
    return Packet(kind, line.values[None, places], line.rssi_dbm, line.clock_us)


def _layout(line: Line) -> _Layout | None:
    size = len(line.values)
    if line.secondary is None:
        # Other fields of these sizes have a wider gap in the middle.
        return _BY_SIZE.get(size) if line.values[size // 2 - 3 : size // 2 + 4].any() else None
    if size not in _LEGACY_SIZES or (line.is_wide and size == 128):  # the HT field alone
        return None
    return _LEGACY_BESIDE_SECONDARY if line.secondary else _LEGACY


@cache
def _usable(layout: _Layout, first_is_invalid: bool) -> tuple[Indices, Indices]:
    """The subcarriers, rising, and their places."""
    subcarriers = np.r_[-layout.highest : 1 - layout.lowest, layout.lowest : layout.highest + 1]
    places = subcarriers + layout.centre if layout.centre else subcarriers % 64
    kept = places >= 2 * first_is_invalid
    kept &= kept[::-1]  # so that the carrier stays in the middle
    return subcarriers[kept], places[kept]


def _of_one_sender(by_sender: dict[str, list[Packet]], wanted: str | None) -> list[Packet]:
    if wanted and anchor_key(wanted) in by_sender:
        return by_sender[anchor_key(wanted)]
    if not by_sender or (len(by_sender) == 1 and not wanted):
        return next(iter(by_sender.values()), [])
    counts = Counter({mac: len(sent) for mac, sent in by_sender.items()})
    listing = some([f"{mac} ({count:,})" for mac, count in counts.most_common()])
    fault = f"no packet from {wanted}" if wanted else "packets of several transmitters"
    raise UserError(f"it has {fault}. Choose one with `transmitter`: {listing}.")


def _carrier_hz(channel: int, layout: _Layout, setup: Setup) -> float:
    primary_hz = 1e6 * (2484 if channel == 14 else 5 * channel + (2407 if channel < 14 else 5000))
    if not layout.is_wide:
        return primary_hz
    if channel > 14:  # at 5 GHz the pairs of channels are fixed
        is_above = channel // 4 % 2 == 1
    else:  # the line does not say, and esp-csi's examples put the secondary channel below
        is_above = channel < 5 or (channel < 10 and (setup.carrier_hz or 0) > primary_hz)
    return primary_hz + (10e6 if is_above else -10e6)

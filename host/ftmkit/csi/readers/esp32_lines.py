"""The CSI_DATA lines of Espressif's esp-csi and of the ESP32 CSI Tool, among other output."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import webencodings

from ...readers.terminal import plain
from ..capture import Complexes
from . import packets
from .setup import MAC

_MARK = "CSI_DATA"
_RADIO = (
    "mac rssi rate sig_mode mcs bandwidth smoothing not_sounding aggregation stbc fec_coding sgi "
    "noise_floor ampdu_cnt channel secondary_channel local_timestamp ant sig_len rx_state"
)
_SHORT = "mac rssi rate noise_floor fft_gain agc_gain channel local_timestamp sig_len rx_state"
_TOOL = f"role {_RADIO} real_time_set real_timestamp len".split()
_ESP_CSI = [f"id {names} len first_word".split() for names in (_RADIO, _SHORT)]
_NAMES = {len(names): names for names in (_TOOL, *_ESP_CSI)}
_NOT_INTEGERS = ("role", "mac", "real_timestamp")
_TOOL_LEGACY_BYTES = 128  # by default it prints no more, whatever `len` says

_VALUES = re.compile(r"\[[-\d,; \t]{100}")
_LINE = re.compile(r'[" ]*([,;\t])([^\[]*)\[([-\d,; \t]{1,9999})\]', re.ASCII)
_END = re.compile(r"\d[, ]-?\d{1,5}[, ]-?\d{1,5} ?\]")


class Line(NamedTuple):
    mac: str
    rssi_dbm: int
    clock_us: int
    channel: int
    secondary: int | None  # 0 for none; the C5 and C6 do not say
    is_wide: bool
    first_is_invalid: bool  # the first two values
    values: Complexes


def recognises(head: bytes) -> bool:
    return _MARK in (text := _text(head)) and bool(_VALUES.search(text))


def lines_in(data: bytes, dropped: Counter[str]) -> Iterator[Line]:
    for text in io.StringIO(_text(data), newline=None):
        before, *parts = plain(text).split(_MARK)  # a line that is cut runs into the next
        dropped[packets.CUT] += bool(_END.search(before))
        for part in parts:
            try:
                yield _line(part)
            except (KeyError, ValueError, OverflowError):
                dropped[packets.CUT] += 1


def _text(data: bytes) -> str:
    text: str = webencodings.decode(data, "utf-8")[0]
    return text


def _line(text: str) -> Line:
    if not (match := _LINE.match(text)):
        raise ValueError
    *texts, _ = (cell.strip('" ') for cell in match[2].split(match[1]))
    names = _NAMES[len(texts)]
    cells = dict(zip(names, texts, strict=True))
    field = {name: int(cell) for name, cell in cells.items() if name not in _NOT_INTEGERS}
    numbers = np.array(re.sub("[,;]", " ", match[3]).split(), np.int16)
    is_tool = "role" in cells
    if not (
        len(numbers) in (field["len"], _TOOL_LEGACY_BYTES if is_tool else None)
        and len(numbers) % 2 == 0 < len(numbers)
        and re.fullmatch(MAC, cells["mac"])
        and -128 <= field["rssi"] <= 10
        and (1 <= field["channel"] <= 14 or 36 <= field["channel"] <= 177)
    ):
        raise ValueError
    return Line(
        cells["mac"],
        field["rssi"],
        field["local_timestamp"],
        field["channel"],
        field.get("secondary_channel"),
        bool(field.get("bandwidth")),
        bool(field.get("first_word", True)),  # the tool does not say, and on its ESP32 they are
        _tool_values(cells, match[3]) if is_tool else numbers[1::2] + 1j * numbers[::2],
    )


def _tool_values(cells: dict[str, str], numbers: str) -> Complexes:
    """csiread takes a line only as the tool prints it, so a spreadsheet's marks are left out."""
    parser = packets.csiread().ESP32(None, if_report=False)
    head = ",".join((cells | {"role": "", "real_timestamp": "0"}).values())
    parser.pmsg(f"{_MARK},{head},[{numbers} ]")
    values: Complexes = parser.csi[0]
    return values

"""From the files of receivers to captures. A format is one file, and is told by content."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from ...errors import UserError, log
from ...files import files_in
from ...text import counted
from ..capture import Capture
from . import esp32, intel, npy, npz
from .antennas import read_antennas
from .npz import write_capture
from .setup import Setup

__all__ = ["Setup", "capture_files", "is_capture", "read_antennas", "read_capture", "write_capture"]


# Each has `DESCRIPTION`, `MAX_BYTES`, `recognises(head)` and `read(path, setup)`.
FORMATS = (npz, npy, intel, esp32)

MAX_ANTENNAS = 256
MIN_SUBCARRIERS, MAX_SUBCARRIERS = 8, 1024
_HEAD_BYTES = 1_000_000
_FORMATS_READ = "ftmkit reads: {}.".format("; ".join(kind.DESCRIPTION for kind in FORMATS))
_NOTHING_SAID = Setup()


def read_capture(path: Path, setup: Setup = _NOTHING_SAID) -> Capture:
    """A file's whole packets. One warning says what was dropped."""
    if not (kind := _format_of(path)):
        fault = "holds no whole packet of channel state" if path.stat().st_size else "is empty"
        raise UserError(f"{path} {fault}. {_FORMATS_READ}")
    if path.stat().st_size > kind.MAX_BYTES:
        raise UserError(
            f"{path} is over the limit of {kind.MAX_BYTES // 10**6} MB for {kind.DESCRIPTION}. "
            "Split it, or record for a shorter time."
        )
    if setup.transmitter and kind is not esp32:
        raise UserError(f"{path} does not say who sent its packets. Leave out `transmitter`.")
    try:
        capture = _sound(kind.read(path, setup))
        _check_size(capture)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    if capture.dropped:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in capture.dropped.items())
        log.warning("%s: kept %s, dropped %s.", path, counted(len(capture.csi), "packet"), reasons)
    return replace(capture, name=str(path))


def capture_files(paths: Iterable[Path]) -> list[Path]:
    """Files as they are named, and the captures in and below each folder."""
    return [file for path in paths for file in (_captures_in(path) if path.is_dir() else [path])]


def is_capture(path: Path) -> bool:
    return path.is_file() and _format_of(path) is not None


def _captures_in(folder: Path) -> list[Path]:
    if not (found := [*filter(is_capture, files_in(folder))]):
        raise UserError(f"There is no capture in {folder}. {_FORMATS_READ}")
    return found


def _format_of(path: Path) -> ModuleType | None:
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    return next((kind for kind in FORMATS if kind.recognises(head)), None)


def _check_size(capture: Capture) -> None:
    _, antennas, subcarriers = capture.csi.shape
    if antennas > MAX_ANTENNAS or not MIN_SUBCARRIERS <= subcarriers <= MAX_SUBCARRIERS:
        raise UserError(
            f"it has {counted(antennas, 'antenna')} and {counted(subcarriers, 'subcarrier')}. "
            f"The limits are {MAX_ANTENNAS}, and {MIN_SUBCARRIERS} to {MAX_SUBCARRIERS:,}."
        )
    if not 1e-12 < abs(capture.csi[0]).max() <= abs(capture.csi).max() < 1e12:
        raise UserError("its amplitudes are not between 1e-12 and 1e12. Scale them.")
    if capture.bandwidth_hz > 2 * subcarriers * np.median(np.diff(capture.frequencies_hz)):
        raise UserError("its subcarriers have wide gaps. Keep those of one channel.")


def _sound(capture: Capture) -> Capture:
    finite, heard = np.isfinite(capture.csi).all(axis=(1, 2)), capture.csi.any(axis=(1, 2))
    if (kept := finite & heard).all():
        return capture
    if not kept.any():
        raise UserError("every packet is all zeros, or has values that are not finite.")
    faults = Counter({"with values that are not finite": int((~finite).sum())})
    faults["with only zeros"] = int((~heard).sum())
    return replace(
        capture,
        csi=capture.csi[kept],
        times_s=None if capture.times_s is None else capture.times_s[kept],
        dropped=dict(Counter(capture.dropped) + faults),
    )

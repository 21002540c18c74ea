"""From the files of receivers to captures. A format is one file, and is recognised by content."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TypeVar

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
_NO_SETUP = Setup()

Result = TypeVar("Result")


def read_capture(path: Path, setup: Setup = _NO_SETUP) -> Capture:
    """The complete packets of a file. One warning says what was dropped.

    Args:
        path: A log of an Intel 5300 or an ESP32, or a NumPy array or archive.
        setup: What the file does not say of the receiver, such as its carrier and its antennas.
    """
    if not (kind := _format_of(path)):
        fault = "holds no complete packet of channel state" if path.stat().st_size else "is empty"
        raise UserError(f"{path} {fault}. {_FORMATS_READ}")
    if path.stat().st_size > kind.MAX_BYTES:
        raise UserError(
            f"{path} is over the limit of {kind.MAX_BYTES // 10**6} MB for {kind.DESCRIPTION}. "
            "Split it, or record for a shorter time."
        )
    if setup.transmitter and kind is not esp32:
        raise UserError(f"{path} does not say who sent its packets. Leave out `transmitter`.")
    try:
        capture = _without_bad_packets(kind.read(path, setup))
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


def map_captures(
    work: Callable[[Capture], Result], paths: Iterable[Path], setup: Setup
) -> Iterator[Result]:
    """A file that fails does not stop the others. The errors are raised at the end."""
    errors: dict[str, None] = {}
    for path in capture_files(paths):
        try:
            yield work(read_capture(path, setup))
        except UserError as error:
            errors[str(error)] = None
    if errors:
        raise UserError(*["Some captures gave no result."] * (len(errors) > 1), *errors)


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


def _without_bad_packets(capture: Capture) -> Capture:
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

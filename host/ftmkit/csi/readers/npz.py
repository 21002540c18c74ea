"""ftmkit's own file, which holds all of a capture."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.outputs import replacing
from ...errors import UserError
from ..capture import Capture, Floats
from . import arrays
from .setup import Setup, check_antennas

DESCRIPTION = "a NumPy archive (.npz) with csi, frequencies_hz and antennas_m"
MAX_BYTES = arrays.MAX_BYTES
VERSION = 1

_NEEDED = ("csi", "frequencies_hz", "antennas_m")
_OPTIONAL = ("times_s", "switch")
_CSI_MEMBER = re.compile(rb"PK\x03\x04.{26}csi\.npy", re.DOTALL)


def recognises(head: bytes) -> bool:
    return head.startswith(b"PK") and bool(_CSI_MEMBER.search(head))


def write_capture(capture: Capture, path: Path) -> None:
    if capture.csi.size > arrays.MAX_VALUES:
        raise UserError(f"{path} would be over the limit of {arrays.MAX_VALUES:,} values.")
    members = {key: getattr(capture, key) for key in (*_NEEDED, *_OPTIONAL)}
    with replacing(path, "wb") as file:
        np.savez(file, version=VERSION, **{k: v for k, v in members.items() if v is not None})


def read(path: Path, setup: Setup) -> Capture:
    members = _members(path)
    if missing := [key for key in _NEEDED if key not in members]:
        raise UserError(f"it lacks {' and '.join(missing)}. Save it with {', '.join(_NEEDED)}.")
    csi = arrays.packets(members["csi"], "csi")
    packets, antennas, subcarriers = csi.shape

    def member(key: str, *shape: int) -> Floats:
        if members[key].shape != shape:
            raise UserError(
                f"{key} has the shape {members[key].shape} and must have {shape}, since csi is "
                f"{csi.shape} as [packet, antenna, subcarrier]."
            )
        return arrays.real(members[key], key)

    capture = Capture(
        csi,
        member("frequencies_hz", subcarriers),
        member("antennas_m", antennas, 3),
        times_s=member("times_s", packets) if "times_s" in members else None,
        switch=_numbered(member("switch", antennas)) if "switch" in members else None,
    )
    steps_hz = np.diff(capture.frequencies_hz)
    if (steps_hz <= 0).any() or capture.frequencies_hz[0] < 5e7 or capture.carrier_hz > 1e11:
        raise UserError("frequencies_hz must rise, be in hertz, and include the carrier.")
    check_antennas(capture.antennas_m, "antennas_m")
    setup.check_carrier(capture.carrier_hz)
    if len(steps_hz):
        setup.check_bandwidth(steps_hz.sum() + steps_hz.min())
    setup.check_positions(capture.antennas_m, "it")
    return capture


def _numbered(switch: Floats) -> NDArray[np.intp]:
    if (switch % 1).any() or np.abs(switch).max() > 2**31:
        raise UserError("switch must hold whole numbers: the position of each antenna.")
    return switch.astype(np.intp)


def _members(path: Path) -> dict[str, NDArray[Any]]:
    members = {}
    try:
        with zipfile.ZipFile(path) as archive:
            # The version first. All are opened, as that shows a damaged name.
            for name in sorted(archive.namelist(), key=lambda name: name != "version.npy"):
                with archive.open(name) as file:
                    if (key := name.removesuffix(".npy")) in ("version", *_NEEDED, *_OPTIONAL):
                        members[key] = arrays.load(file, key)
                if not np.array_equal(version := members.get("version", VERSION), VERSION):
                    raise UserError(
                        f"it is of version {version}, and this ftmkit reads version {VERSION}. "
                        "Update ftmkit."
                    )
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise UserError("it is cut short or damaged. Copy or save it again.") from None
    return members

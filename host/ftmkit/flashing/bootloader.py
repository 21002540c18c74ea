"""The chip's ROM bootloader, through esptool. esptool is under the GPL, so it runs as a program."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ftmtag.lines import chip_name

from ..device.ports import Port
from ..errors import UserError
from .image import TABLE_AT, Image

_FAST_BAUD = "460800"
# esptool leaves its stub by a reset, which would take a native USB port away.
_STAY = ("--after", "no-reset", "--no-stub")
_TIMEOUT_S = 900  # erasing 16 MB takes minutes
_ABSENT_S = 10  # a native USB port, after a reset
_BY_HAND = "Hold BOOT, tap RESET, and try again with BOOT held until writing starts"


@dataclass(frozen=True)
class Chip:
    name: str
    revision: int | None  # 100 * major + minor
    flash_bytes: int | None = None


def identify(port: Port) -> Chip:
    """It leaves the chip in its bootloader, until `write` or `leave`."""
    said = _with_retries(port, *_STAY, "--connect-attempts", "3", "flash-id")
    name = re.search(r"Connected to (ESP\S+)", said)
    revision = re.search(r"revision v(\d+)\.(\d+)", said)
    size = re.search(r"flash size: (\d+)MB", said)
    if not name:
        raise UserError(f"esptool does not say which chip is on {port}. Upgrade esptool.")
    return Chip(
        chip_name(name[1]),
        100 * int(revision[1]) + int(revision[2]) if revision else None,
        int(size[1]) * 2**20 if size else None,
    )


def has_layout_of(port: Port, image: Image) -> bool:
    """Whether the chip has the image's partition table, and so may have files worth keeping."""
    with tempfile.TemporaryDirectory() as folder:
        (table := Path(folder, "table.bin")).write_bytes(image.table)
        try:
            _esptool(port, *_STAY, "verify-flash", hex(TABLE_AT), str(table))
        except UserError as error:
            if "Verification failed" not in str(error):
                raise
            return False
    return True


def write(port: Port, image: Image, erase: bool) -> None:
    """Write, verify by the chip's own hash of its flash, and start the image."""
    erasing = ["--erase-all"] * erase
    place = (hex(image.offset), str(image.path.absolute()))
    said = _esptool(port, "--baud", _FAST_BAUD, "write-flash", "--no-progress", *erasing, *place)
    if "Hash of data verified" not in said:
        raise UserError(f"esptool could not verify what it wrote to {port}. Flash again.")


def leave(port: Port) -> None:
    with suppress(UserError):
        _esptool(port, "--no-stub", "--connect-attempts", "1", "read-mac")


def _with_retries(port: Port, *arguments: str) -> str:
    """With native USB, one try may meet a port that a reset is just taking away, and the next only
    gets the chip into its bootloader, where it is another device."""
    for _ in range(2):
        with suppress(UserError):
            return _esptool(port, *arguments)
        time.sleep(1)
    return _esptool(port, *arguments)


def _esptool(port: Port, *arguments: str) -> str:
    port.wait(_ABSENT_S)  # if it stays away, esptool says so
    command = [sys.executable, "-m", "esptool", "--port", port.name, *arguments]
    # The user's own settings for esptool are for other chips and ports.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("ESPTOOL_")}
    try:
        result = subprocess.run(
            command,
            env=environment | {"NO_COLOR": "1", "COLUMNS": "500", "PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise UserError(
            f"esptool got no further in {_TIMEOUT_S} s on {port}. {_BY_HAND}."
        ) from None
    if result.returncode:
        lines = [line.strip() for line in result.stdout.splitlines() if line.strip()]
        reason = next((line for line in lines if "error" in line.lower()), "".join(lines[-1:]))
        raise UserError(f"esptool failed on {port}: {reason.rstrip('.')}. {_BY_HAND}.")
    return result.stdout

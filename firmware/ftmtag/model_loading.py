"""Checking and loading the board's model, and the prediction intervals that apply without one."""

import gc
from binascii import crc32

from . import FOLDER, installed
from .features import machine_code

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import BinaryIO

    from .model_adapter import Model

FILE = "trained.mpy"
CHECKSUM_FILE = "trained.crc"
# The site's files. The first holds the checksums, and only a cascade has the last two.
SITE_FILES = ("site.crc", "site.mpy", "site_ranging.mpy", "site_placing.mpy")
NO_ROOM = "there is no room for it"
LEFT_OUT = "it is left out after repeated crashes"

# An interval reaches so many mm and 1024ths of the estimate below it, and then so many above.
# These are the built-in estimate's, without frames and with them: see docs/methods.md.
INTERVALS = ((3000, 870, 1000, 0), (3000, 870, 590, 186))
# The same in the open, where no walls stretch a reading. Model files up to version 3 have these.
OUTDOOR_INTERVALS = ((850, 515, 1000, 0), (1250, 397, 590, 186))


def checksum(file: "BinaryIO") -> bytes:
    total = 0
    while chunk := file.read(256):  # the heap may have room for a model only once
        total = crc32(chunk, total)
    return b"%08x" % total


def load(refusal: str | None = None) -> "Model | None":
    """The board's model, or None if it has none. Raises if it has one that cannot be used.

    The loader refuses another architecture, but damaged machine code would crash the chip.
    """
    expected, found = read(CHECKSUM_FILE, lambda file: file.read(9)), read(FILE, checksum)
    if found != expected:
        raise ValueError("its file is damaged" if found else "its file is missing")
    if not found:
        return None
    if refusal:
        raise ValueError(refusal)
    gc.collect()
    trained = installed("trained")
    from .model_adapter import Model

    return Model(trained.INPUTS, trained.META, trained.predict_int)


def try_load(refusal: str | None = None) -> "tuple[Model | None, str | None]":
    """The board's model, or else why it cannot be used."""
    try:
        return load(refusal), None
    except Exception as error:  # whatever is wrong with the model, the tag goes on ranging
        return None, fault_of(error)


def fault_of(error: Exception) -> str:
    return NO_ROOM if isinstance(error, MemoryError) else str(error) or repr(error)


def read(name: str, reader: "Callable[[BinaryIO], bytes]") -> bytes | None:
    try:
        with open(FOLDER + name, "rb") as file:
            return reader(file)
    except OSError:
        return None


def load_tracker() -> None:
    """Its machine code, if the board's site is one of anchors. Call it before Wi-Fi starts."""
    if read(SITE_FILES[1], checksum) and not read(SITE_FILES[2], checksum):
        machine_code("kalman_native")

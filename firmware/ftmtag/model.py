"""A trained correction, as the firmware calls it."""

import gc
from array import array
from binascii import crc32

from . import FOLDER
from .features import FEATURE_VERSION, NAMES, need_frames
from .native import ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, BinaryIO

FILE = "trained.mpy"
CHECKSUM_FILE = "trained.crc"


class Model:
    """The three arguments are what a module from `ftmkit compile` exports."""

    def __init__(
        self, inputs: "Sequence[str]", meta: "dict[str, Any]", predict_int: "Callable[[ptr32], int]"
    ) -> None:
        if meta["feature_version"] != FEATURE_VERSION:
            raise ValueError("made for other features")
        self.name: str = meta["name"]
        self.low_mm: int = meta["correction_mm"][0]
        self.high_mm: int = meta["correction_mm"][1]
        self.predict_int = predict_int
        self.indices = bytes([len(inputs)] + [NAMES.index(name) for name in inputs])
        self.inputs = array("i", bytes(4 * len(inputs)))
        self.uses_frames = need_frames(inputs)
        self.rssi_only: bool = meta.get("rssi_only", False)  # its answer is then the whole distance
        for check_inputs, expected in meta["checks"]:
            if predict_int(array("i", check_inputs)) != expected:
                raise ValueError("fails its check vectors")


def checksum(file: "BinaryIO") -> bytes:
    total = 0
    while chunk := file.read(256):  # the heap may have room for a model only once
        total = crc32(chunk, total)
    return b"%08x" % total


def load() -> Model | None:
    """The board's model, or None if it has none. Raises if it has one that cannot be used.

    The loader refuses another architecture, but damaged machine code would crash the chip.
    """
    expected, found = _read(CHECKSUM_FILE, lambda file: file.read(9)), _read(FILE, checksum)
    if found != expected:
        raise ValueError("its file is damaged" if found else "its file is missing")
    if not found:
        return None
    gc.collect()
    from . import trained  # type: ignore[attr-defined]

    return Model(trained.INPUTS, trained.META, trained.predict_int)


def try_load() -> tuple[Model | None, str | None]:
    """The board's model, or else why it cannot be used."""
    try:
        return load(), None
    except MemoryError:
        return None, "there is no room for it"
    except Exception as error:  # whatever is wrong with the model, the tag goes on ranging
        return None, str(error) or repr(error)


def _read(name: str, reader: "Callable[[BinaryIO], bytes]") -> bytes | None:
    try:
        with open(FOLDER + name, "rb") as file:
            return reader(file)
    except OSError:
        return None

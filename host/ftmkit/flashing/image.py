"""An image file: bootloader, partition table and MicroPython, checked before any is written."""

import hashlib
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from ..boards import Board, all_boards
from ..errors import UserError

_MAX_BYTES = 32 * 2**20
TABLE_AT = 0x8000
_ENTRY = struct.Struct("<2sBBII16s4x")  # magic, type, subtype, offset, size, label
_ENTRY_MAGIC = b"\xaa\x50"
_HEADER = struct.Struct("<BB10xH9x?")  # magic, segments, chip id, whether a hash follows
_HEADER_MAGIC = 0xE9


@dataclass(frozen=True)
class Image:
    path: Path
    offset: int  # in the flash
    chip_id: int
    table: bytes  # of the partitions
    files_at: int  # where MicroPython keeps its filesystem
    api: str | None  # of ftmkit's C module, if it has that
    frozen: str | None  # the digest of the firmware that it holds

    def require_for(self, board: Board) -> None:
        if self.chip_id != board.chip_id:
            chips = {each.chip_id: f"an {each.chip}" for each in all_boards()}
            raise UserError(
                f"{self.path} is for {chips.get(self.chip_id, 'another chip')}, and the board has "
                f"an {board.chip}. Build the right one: make firmware BOARD={board.name}"
            )
        if self.offset > board.bootloader_offset:
            raise UserError(f"{self.path} has no bootloader at {board.bootloader_offset:#x}.")


def read_image(path: Path) -> Image:
    remedy = "`make firmware` builds one."
    if not path.is_file():
        raise UserError(f"There is no image {path}. {remedy}")
    if path.stat().st_size > _MAX_BYTES:
        raise UserError(f"{path} is larger than any flash, so it is no image. {remedy}")
    data = path.read_bytes()
    # An image starts at the bootloader, or at 0 if esptool merged it.
    offsets = [at for at in (0, 0x1000) if data.startswith(_ENTRY_MAGIC, TABLE_AT - at)]
    if not offsets:
        raise UserError(
            f"{path} is not a whole image: it has no partition table. Take firmware.bin, "
            f"not micropython.bin or a .uf2. {remedy}"
        )
    flash = b"\xff" * offsets[0] + data
    table = flash[TABLE_AT : TABLE_AT + 0xC00]
    try:
        app_at, files_at = _layout(table)
        _program(flash, 0x1000 if flash[0] == 0xFF else 0)
        chip_id, app = _program(flash, app_at)
    except (ValueError, struct.error):
        raise UserError(f"{path} is cut short or damaged. Fetch or build it again.") from None
    if b"MicroPython" not in app:
        raise UserError(f"{path} is not MicroPython. {remedy}")
    marks = (re.search(mark, app) for mark in (rb"ftmkit-api-[0-9]+", rb"ftmtag-[0-9a-f]{16}"))
    api, frozen = (found[0].decode() if found else None for found in marks)
    return Image(path, offsets[0], chip_id, table, files_at, api, frozen)


def _layout(table: bytes) -> tuple[int, int]:
    """Where the application and the filesystem start."""
    parts = [entry[1:] for entry in _ENTRY.iter_unpack(table) if entry[0] == _ENTRY_MAGIC]
    named = [at for _, _, at, _, label in parts if label.rstrip(b"\0") in (b"vfs", b"ffat")]
    files_at = named[0] if named else max(at + size for _, _, at, size, _ in parts)
    return min(at for kind, _, at, _, _ in parts if kind == 0), files_at


def _program(flash: bytes, start: int) -> tuple[int, bytes]:
    """The chip id and the content of the program at `start`, if it matches its own hash."""
    magic, segments, chip_id, hashed = _HEADER.unpack_from(flash, start)
    end = start + _HEADER.size
    for _ in range(segments):
        end += 8 + struct.unpack_from("<4xI", flash, end)[0]
    end = (end | 15) + 1  # padded, and then a checksum byte
    content = flash[start:end]
    intact = not hashed or flash.startswith(hashlib.sha256(content).digest(), end)
    if magic != _HEADER_MAGIC or end > len(flash) or not intact:
        raise ValueError
    return chip_id, content

"""Made-up image files in ESP-IDF's layout. test_image.py has esptool confirm the layout."""

import hashlib
import random
import struct
from functools import reduce
from operator import xor
from pathlib import Path

import ftmtag
from ftmkit.boards import board_named
from ftmkit.device import bundle
from ftmtag import FTM_API
from sk2mpy.mpycross import cross_compile

_MARKS = f"MicroPython\0{FTM_API}\0{bundle.digest()}\0"


def program(chip_id, content):
    content += bytes(-len(content) % 4)
    header = struct.pack(
        "<BBBBIB3xHBHH4x?", 0xE9, 1, 2, 0x2F, 0x40080000, 0xEE, chip_id, 0, 0, 999, 1
    )
    body = header + struct.pack("<II", 0x3FFB0000, len(content)) + content
    body += bytes(15 - len(body) % 16) + bytes([reduce(xor, content, 0xEF)])
    return body + hashlib.sha256(body).digest()


def image(board="esp32s2", marks=_MARKS, files_at=0x200000):
    board = board_named(board)
    parts = [(1, 2, 0x9000, 0x6000, b"nvs"), (0, 0, 0x10000, files_at - 0x10000, b"factory")]
    table = b"".join(struct.pack("<2sBBII16s4x", b"\xaa\x50", *part) for part in parts)
    flash = b"\xff" * board.bootloader_offset + program(board.chip_id, b"bootloader")
    flash = (flash.ljust(0x8000, b"\xff") + table).ljust(0x10000, b"\xff")
    flash += program(board.chip_id, marks.encode() + random.Random(0).randbytes(40_000))
    return flash[board.bootloader_offset :]


def firmware_of_version(version):
    source = Path(ftmtag.__file__).read_text().replace(ftmtag.VERSION, version)
    return {"__init__.mpy": cross_compile(source, "__init__.py", None)}

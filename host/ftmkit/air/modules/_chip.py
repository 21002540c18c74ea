"""A simulated board's line to `ftmkit.air.board`, which keeps its time.

A request goes out among the serial lines, after a zero byte. The answer comes through a pipe.
"""

import struct
import sys
from binascii import hexlify

_answers = open(int(sys.argv[1]), "rb")
now_ms = 0


def ask(request: str, data: "bytes | memoryview" = b"") -> bytes:
    global now_ms
    sys.stdout.write("\0%s %s\n" % (request, hexlify(data).decode()))
    if not (head := _answers.read(6)):
        sys.exit()
    now_ms, size = struct.unpack("<IH", head)
    return _answers.read(size)

"""What a terminal's capture holds beside the firmware's own text."""

import re

# A terminal may show the escape byte as a sign or spell it, and a copy may drop it.
_ESCAPE = re.compile(
    r"(?:\x1b|\N{SYMBOL FOR ESCAPE}|\^\[|\\x1[bB]|\\033|\\e|<0x1[bB]>|<?ESC>?)\[[0-9;?]*[A-Za-z]"
    r"|[\N{LEFTWARDS ARROW}\N{WHITE SQUARE}\ufffd?]?\[(?:[01];3\d|0|3\d)m|[\x00\N{SYMBOL FOR NULL}]"
)
_CHIP = re.compile(r"(?:ESP-ROM:|boot\.)esp32([a-z]\d+)")


def plain(line: str) -> str:
    """`line` without colour codes, NULs and the no-break spaces of a copy from a web page."""
    line = line.replace("\N{NO-BREAK SPACE}", " ")
    return _ESCAPE.sub("", line) if "[" in line or "\x00" in line else line


def chip_in(line: str) -> str | None:
    """The chip, if this is a boot message that names it."""
    return f"ESP32-{match[1].upper()}" if (match := _CHIP.search(line)) else None

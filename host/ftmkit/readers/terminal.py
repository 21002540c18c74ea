"""What a terminal's capture holds beside the firmware's own text."""

import re

_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x00")
# A terminal may show the escape byte as a sign or spell it, and a copy may drop it.
_COLOUR = re.compile(r"\[(?:[01];3\d|0|3\d)m")
_SHOWN = re.compile(r"(?:[^\0-~]|\^\[|\\x1[bB]|\\033|\\e|<0x1[bB]>|<?ESC>?|\?)?" + _COLOUR.pattern)
_CHIP = re.compile(r"(?:ESP-ROM:|boot\.)esp32([a-z]\d+)")


def plain(line: str) -> str:
    """`line` without colour codes, NULs and the no-break spaces of a copy from a web page."""
    line = line.replace("\N{NO-BREAK SPACE}", " ")
    line = _ESCAPE.sub("", line) if "\x1b" in line or "\x00" in line else line
    return _SHOWN.sub("", line) if "[" in line and _COLOUR.search(line) else line


def chip_in(line: str) -> str | None:
    """The chip, if this is a boot message that names it."""
    return f"ESP32-{match[1].upper()}" if (match := _CHIP.search(line)) else None

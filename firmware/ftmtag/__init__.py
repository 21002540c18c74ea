"""The firmware of an ftmkit tag. The host imports the same files, so each rule is written once."""

import sys

VERSION = "0.1.0"
# What the image's C module must call itself. Change it there too, with any change to its functions.
FTM_API = "ftmkit-api-1"
# How a responder's name starts, as do those of the paper's anchors.
NAME_PREFIX = "ftm_"
# A board's settings and model lie beside these files.
FOLDER = __file__[: __file__.rfind("__init__")]


def unload(name: str) -> None:
    """Give the heap of one of these modules back."""
    # It is emptied, since any stale pointer on the stack would keep all that it holds.
    if module := sys.modules.pop("ftmtag." + name, None):
        module.__dict__.clear()
        globals().pop(name, None)

"""The firmware of an ftmkit tag. The host imports the same files, so each rule is written once."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = "0.1.0"
# What the image's C module must call itself. Change it there too, with any change to its functions.
FTM_API = "ftmkit-api-2"
# How a responder's name starts, as do those of the paper's anchors.
NAME_PREFIX = "ftm_"
# Where a board's settings, model and site lie. /ftm.py sets it, as these files may be in the image.
FOLDER = __file__[: __file__.rfind("__init__")]
FROZEN = __path__ == ".frozen/ftmtag"  # type: ignore[comparison-overlap]


class NoLookUps:
    """For imports. Each `import time` would search the filesystem first, at 3 to 7 ms a look-up."""

    def __enter__(self) -> None:
        self._path, sys.path[:] = sys.path[:], [".frozen"]

    def __exit__(self, *_: object) -> None:
        sys.path[:] = self._path


def entry(name: str) -> "Any":
    """What the module `ftm` has under that name. Only what is used takes room in the heap."""
    with NoLookUps():
        return getattr(_imported("start" if name == "main" else "api"), name)


def installed(name: str) -> "Any":
    """Import one of the modules that `flash` puts into FOLDER, and that no image holds."""
    if not FROZEN:
        return _imported(name)
    own, globals()["__path__"] = __path__, FOLDER[:-1]
    try:
        return _imported(name)
    finally:
        globals()["__path__"] = own


def _imported(name: str) -> "Any":
    return __import__("ftmtag." + name, None, None, ("",))


def unload(name: str) -> None:
    """Give the heap of one of these modules back."""
    # It is emptied, since any stale pointer on the stack would keep all that it holds.
    if module := sys.modules.pop("ftmtag." + name, None):
        module.__dict__.clear()
        globals().pop(name, None)

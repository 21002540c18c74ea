"""The firmware of an ftmkit board. The host imports the same files, so each rule is written once.

The modules are small, so that a board loads only what it uses and can unload it again.

    Start-up    start, role, settings, presets
    Roles       tag (which runs initiator's sweeps), responder, api and api_track (`ftm`), selftest
    Radio       driver, driver_responder, radios, anchors, virtual (the virtual board's radio)
    Ranging     session, features, kernels, estimator, intervals, range_filter
    Model       model_loading, model_adapter
    Position    site_loading, locator, locator_by_cascade, locator_by_geometry
    Tracking    tracker, constellation, kalman, kalman_layout (for CPython only)
    Serial      console, lines, lines_paper
    Uplink      uplink, relay, packets, records, backlog, anchor_ranging
    System      battery, clock, heap, rtc_memory, deep_sleep, native (for CPython only)
    Exported    standalone (for `ftmkit compile`, and not on a flashed board)

`flash` adds generated ones: trained, site, site_ranging, site_placing and the machine code.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = "0.1.0"
# The API version of the image's C module. Change it there too, with any change to its functions.
FTM_API = "ftmkit-api-3"
# How a responder's name starts, as do those of the paper's anchors.
NAME_PREFIX = "ftm_"
# Where a board's settings, model and site lie. /ftm.py sets it, as these files may be in the image.
FOLDER = __file__[: __file__.rfind("__init__")]
KEY_FILE = "site.key"
FROZEN = __path__ == ".frozen/ftmtag"  # type: ignore[comparison-overlap]


class NoLookUps:
    """For imports. Each `import time` would search the filesystem first, at 3 to 7 ms a look-up."""

    def __enter__(self) -> None:
        self._path, sys.path[:] = sys.path[:], [".frozen"]

    def __exit__(self, *_: object) -> None:
        sys.path[:] = self._path


def entry(name: str) -> "Any":
    """The `__getattr__` of the module `ftm`. It imports lazily, to save heap."""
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
    """Free the heap that one of these modules takes."""
    # It is emptied, since any stale pointer on the stack would keep all that it holds.
    if module := sys.modules.pop("ftmtag." + name, None):
        module.__dict__.clear()
        globals().pop(name, None)

"""Starting the role that the settings name, and telling the host about the board."""

import os
import sys

from . import FOLDER, FROZEN, KEY_FILE, driver, unload
from .console import Console
from .lines import chip_name, word
from .rtc_memory import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .settings import Settings


def prepare(console: Console, remembered: Memory) -> "Callable[[], None]":
    """It returns what runs the role, so that this module can be unloaded first."""
    chosen, fault = _settings()
    board, _, chip = os.uname().machine.rpartition(" with ")
    console.facts = {
        "board": word(board),
        "chip": chip_name(chip),
        "micropython": "%d.%d.%d" % sys.implementation.version[:3],
        "mpy": sys.implementation._mpy,
        "image": driver.IMAGE_API,
        "code": "frozen" if FROZEN else "files",
        "radio": "ftm" if driver.HAS_FTM else "rssi",
        "role": chosen["role"],
        "settings_error": fault and word(fault),
        "restart": remembered.restart,
    }
    key = _site_key() if chosen["uplink"] and driver.HAS_FTM else None
    if chosen["role"] == "responder":  # only the one role takes room in the heap
        from .responder import Responder

        go = Responder(console, chosen, key).run
    else:
        from .tag import Tag

        go = Tag(console, chosen, remembered, key).run
    console.greet(("boot", None if remembered.before_sleep else 1))
    return go


def _settings() -> "tuple[Settings, str | None]":
    """The rules take 3 KB of the heap and are needed once, so their module is unloaded."""
    from . import settings

    loaded = settings.load(FOLDER)
    unload("settings")
    return loaded


def _site_key() -> bytes | None:
    try:
        with open(FOLDER + KEY_FILE, "rb") as file:
            key = file.read(17)
    except OSError:
        return None
    return key if len(key) == 16 else None

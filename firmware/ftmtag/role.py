"""Starting the role that the settings name, and telling the host about the board."""

import os
import sys

from . import FOLDER, driver
from .console import Console
from .lines import chip_name, word
from .memory import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Settings


def run(console: Console, remembered: Memory) -> None:
    chosen, fault = _settings()
    board, _, chip = os.uname().machine.rpartition(" with ")
    console.facts = {
        "board": word(board),
        "chip": chip_name(chip),
        "micropython": "%d.%d.%d" % sys.implementation.version[:3],
        "mpy": sys.implementation._mpy,
        "image": driver.IMAGE_API,
        "radio": "ftm" if driver.HAS_FTM else "rssi",
        "role": chosen["role"],
        "settings_error": fault and word(fault),
        "restart": remembered.restart,
    }
    if chosen["role"] == "responder":  # only the one role takes room in the heap
        from .responder import Responder

        go = Responder(console, chosen).run
    else:
        from .tag import Tag

        go = Tag(console, chosen, remembered).run
    console.greet(("boot", None if remembered.before_sleep else 1))
    go()


def _settings() -> "tuple[Settings, str | None]":
    """The rules take 3 KB of the heap and are needed once, so their module is let go."""
    from . import settings

    del sys.modules["ftmtag.settings"], sys.modules["ftmtag"].settings
    return settings.load(FOLDER)

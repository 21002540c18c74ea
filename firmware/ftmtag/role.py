"""Starting the role that the settings name, and telling the host about the board."""

import os
import sys

from . import FOLDER, driver, settings
from .console import Console
from .lines import chip_name, word
from .memory import Memory


def run(console: Console, remembered: Memory) -> None:
    chosen, fault = settings.load(FOLDER)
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
    if chosen["role"] == settings.RESPONDER:  # only the one role takes room in the heap
        from .responder import Responder

        go = Responder(console, chosen).run
    else:
        from .tag import Tag

        go = Tag(console, chosen, remembered).run
    console.greet(("boot", None if remembered.before_sleep else 1))
    go()

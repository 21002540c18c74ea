from collections import namedtuple
from os import *  # noqa: F403

import _chip

urandom = _chip.urandom


def uname():
    return namedtuple("uname", ("machine",))("test board with " + _chip.setting("CHIP"))

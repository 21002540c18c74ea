"""Giving an initiator its site, and taking it away. Whatever is wrong, the tag goes on ranging."""

import gc

from . import unload
from .lines import word
from .model import LEFT_OUT, NO_ROOM, fault_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .initiator import Initiator

_MODULES = "site site_ranging site_placing locator by_cascade by_geometry intervals multilateration"
_SWEEP_BYTES = 5000  # of the heap, without which not even a few anchors can be ranged


def load(initiator: "Initiator", has_ranges: bool, trusted: bool) -> None:
    if not trusted:
        return drop(initiator, LEFT_OUT)
    try:
        from .locator import Locator

        initiator.locator = Locator(has_ranges)
        initiator.console.facts["site"] = initiator.locator.name
        if gc.mem_free() < _SWEEP_BYTES:  # type: ignore[attr-defined]
            raise MemoryError
    except Exception as error:
        drop(initiator, fault_of(error))


def drop(initiator: "Initiator", fault: str = NO_ROOM) -> None:
    """Give its heap back, that of its code too."""
    initiator.locator = None
    for name in _MODULES.split():
        unload(name)
    gc.collect()
    initiator.console.facts.update({"site": None, "site_error": word(fault)})

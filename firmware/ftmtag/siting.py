"""Giving an initiator its site, and taking it away. Whatever is wrong, the tag goes on ranging."""

import gc

from . import unload
from .lines import word
from .model import fault_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .initiator import Initiator

_MODULES = "site site_ranging site_placing locator by_cascade by_geometry intervals multilateration"


def load(initiator: "Initiator", has_ranges: bool, refusal: str | None) -> None:
    try:
        if refusal:
            raise ValueError(refusal)
        from .locator import Locator

        initiator.locator = Locator(has_ranges)
        initiator.console.facts["site"] = initiator.locator.name
    except Exception as error:
        drop(initiator)
        initiator.console.facts["site_error"] = word(fault_of(error))


def drop(initiator: "Initiator") -> None:
    """Give its heap back, that of its code too."""
    initiator.locator = None
    for name in _MODULES.split():
        unload(name)
    gc.collect()

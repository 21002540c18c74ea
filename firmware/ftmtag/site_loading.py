"""Loading and unloading an initiator's site. If it cannot be used, the tag goes on ranging."""

import gc

from . import unload
from .lines import word
from .model_loading import fault_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .initiator import Initiator

_MODULES = (
    "site site_ranging site_placing intervals multilateration "
    "locator locator_by_cascade locator_by_geometry"
)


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
    """Free its heap, that of its code too."""
    initiator.locator = None
    for name in _MODULES.split():
        unload(name)
    gc.collect()

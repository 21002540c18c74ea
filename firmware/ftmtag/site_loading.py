"""Loading and unloading an initiator's site. If it cannot be used, the tag goes on ranging."""

import gc

from . import unload
from .lines import word
from .model_loading import fault_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .initiator import Initiator
    from .settings import Settings

_LONGEST_PERIOD_S = 30  # after which a walking tag's tracker has forgotten its anchors
_MODULES = (
    "site site_ranging site_placing intervals kalman constellation tracker "
    "locator locator_by_cascade locator_by_geometry"
)


def load(
    initiator: "Initiator", settings: "Settings", has_ranges: bool, refusal: str | None
) -> None:
    try:
        if refusal:
            raise ValueError(refusal)
        from .locator import Locator

        initiator.locator = Locator(
            settings["motion"], has_ranges, initiator.estimator.features.native
        )
        is_continuous = not settings["battery"] and settings["period_s"] <= _LONGEST_PERIOD_S
        initiator.locator.track(settings["track"] and is_continuous)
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

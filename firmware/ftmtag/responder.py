"""The responder role. The driver answers the tags; this keeps it on the air, and secured."""

from . import driver, driver_responder
from .console import Console
from .lines import word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Settings

_CHECK_MS, _STEP_MS = 5000, 250
_SET_UP = ("name", "channel", "bandwidth_mhz", "offset_cm")
_READ_BACK = ("name", "mac", "channel", "bandwidth_mhz", "auth", "responder")


class Responder:
    def __init__(self, console: Console, settings: "Settings", key: bytes | None) -> None:
        self._console, self._settings = console, settings
        console.facts["offset_cm"] = settings["offset_cm"]
        self._fault = self._start()
        self._ranging = None
        if key:
            from .anchor_ranging import AnchorRanging
            from .relay import Relay

            self._ranging = AnchorRanging(console, Relay(console, key, settings["name"]))

    def run(self) -> None:
        while True:
            for _ in range(_CHECK_MS // _STEP_MS):
                self._console.wait(_STEP_MS)
                if self._ranging:
                    self._ranging.step()
            before = self._fault or self._check()
            if before:
                self._fault = self._start()
                self._console.note("responder_restarted", error=before)
                self._console.greet()

    def _start(self) -> str | None:
        """Start it, and put the driver's state into the greeting. Return the error, if any."""
        fault, state = None, (None,) * len(_READ_BACK)
        try:
            if not driver.HAS_FTM:
                raise OSError("this MicroPython has no FTM")
            started = driver_responder.start(*[self._settings[key] for key in _SET_UP])
            state = tuple(started) + ("wpa2", 1)  # or it would have raised
        except driver.ERRORS as error:
            fault = word(str(error))
            driver.stop()
        self._console.facts.update(zip(_READ_BACK, state))
        self._console.facts["responder_error"] = fault
        return fault

    def _check(self) -> str | None:
        try:
            driver_responder.check()
        except driver.ERRORS as error:
            return word(str(error))
        return None

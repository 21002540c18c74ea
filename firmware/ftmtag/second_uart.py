"""UART 1, for a robot's controller: the tag's positions, or its sessions if it has no site."""

from machine import UART

from .lines import SEQ_MODULUS, Frames, LineWriter, word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .console import Console
    from .lines import Fields
    from .settings import Settings

# UART 0 and USB. MicroPython itself refuses the pins of the flash and the PSRAM.
_CONSOLE_PINS = {
    "ESP32-S2": (19, 20, 43, 44),
    "ESP32-S3": (19, 20, 43, 44),
    "ESP32-C3": (18, 19, 20, 21),
    "ESP32-C6": (12, 13, 16, 17),
}
_BUFFER_BYTES = 1024  # a line of up to 450, and the driver's headers for each of its pieces


class SecondUart(LineWriter):
    """`facts` are the greeting's. Raises ValueError, with the reason, if the pin cannot be used."""

    def __init__(self, settings: "Settings", facts: dict[str, object]) -> None:
        super().__init__()
        pin, self._facts = settings["uart_pin"], facts
        if facts["radio"] != "ftm":  # an older ESP-IDF stays silent if TX and RX share a pin
            raise ValueError("uart_pin needs ftmkit's image")
        if pin == settings["battery_pin"]:
            raise ValueError("uart_pin is the battery's pin")
        if pin in _CONSOLE_PINS.get(str(facts["chip"]), ()):
            raise ValueError("uart_pin is a pin of the console")
        try:  # RX cannot be left out, and by default would take GPIO 9
            self._uart = UART(1, settings["uart_baud"], tx=pin, rx=pin, txbuf=_BUFFER_BYTES)
        except (ValueError, OSError):
            raise ValueError("uart_pin is no output of this chip")  # noqa: B904

    def offer(self, kind: str, fields: "Fields") -> None:
        """A line is skipped while the last is going out, since a write to a full buffer blocks."""
        if kind != ("position" if "site" in self._facts else "ftm"):
            return
        if self._uart.txdone():
            short = [field for field in fields if not isinstance(field[1], Frames)]
            self.write_to(self._uart, kind, short)
        else:
            self.seq = (self.seq + 1) % SEQ_MODULUS

    def flush(self) -> None:
        """Before deep sleep, which would cut the last line short."""
        self._uart.flush()


def attach(console: "Console", settings: "Settings") -> None:
    try:
        console.second_uart = SecondUart(settings, console.facts)
        console.facts["uart_pin"] = settings["uart_pin"]
    except ValueError as fault:
        console.facts["settings_error"] = word(str(fault))

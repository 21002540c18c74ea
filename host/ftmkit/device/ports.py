"""Serial ports: listing them, opening one without a reset, and finding it again once replugged."""

import errno
import os
import time
from contextlib import suppress

import serial
from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport
from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from ..errors import UserError

BAUD = 115_200
NONE_FOUND = (
    "No USB serial port found. Plug the board in with a data cable, or give `port`. "
    "A sleeping board with native USB has no port: press its RESET button"
)


class PortError(UserError):
    """A port does not open."""


def usb_ports() -> list[ListPortInfo]:
    return sorted(port for port in comports() if port.vid is not None)


class Port:
    """A board's port. Its name can change when the board resets or is plugged in again."""

    def __init__(self, name: str) -> None:
        self.name = name
        ports = usb_ports()
        real_name = os.path.realpath(name)
        self._usb = next((p for p in ports if p.device in (name, real_name)), None)
        # Cheap bridges all have the same serial number, so the socket tells them apart.
        self._others = {(_socket(p), _identity(p)) for p in ports}
        if self._usb:  # one device may have several ports
            self._others.remove((_socket(self._usb), _identity(self._usb)))

    def __str__(self) -> str:
        return self.name

    def open(self, timeout_s: float, wait_s: float = 0) -> SerialTransport:
        """mpremote moves DTR and RTS in an order that resets no board, on any system."""
        deadline = time.monotonic() + wait_s
        while True:
            try:
                self.find_again()
                transport = SerialTransport(self.name, BAUD, timeout=timeout_s)
                transport.serial.write_timeout = 5
                return transport
            except (TransportError, OSError, ValueError):
                if time.monotonic() >= deadline:
                    raise PortError(f"Cannot open {self.name}: {self._why_not()}.") from None
            time.sleep(0.2)

    def wait(self, wait_s: float) -> None:
        """Until it is plugged in, or the time is over. It is not opened."""
        deadline = time.monotonic() + wait_s
        while time.monotonic() < deadline:
            with suppress(OSError):
                return self.find_again()
            time.sleep(0.2)

    def find_again(self) -> None:
        """Take the name that the board has now. Its old one may have gone to another board."""
        if not self._usb:
            return
        ports = [p for p in usb_ports() if (_socket(p), _identity(p)) not in self._others]
        same = [p for p in ports if _identity(p) == _identity(self._usb)]
        # A chip with native USB is another device in its bootloader.
        here = [p for p in same or ports if _socket(p) == _socket(self._usb)]
        if not (found := here or same):
            raise OSError(errno.ENODEV, "it is unplugged")
        channel, name = _channel(self._usb), os.path.realpath(self.name)
        best = min(found, key=lambda p: (_channel(p) != channel, p.device not in (name, self.name)))
        if best.device != name:
            self.name = best.device

    def _why_not(self) -> str:
        try:
            self.find_again()
            serial.serial_for_url(self.name, BAUD, exclusive=True).close()
        except (OSError, ValueError) as error:
            return _reason(error)
        return "it comes and goes"


def close(transport: SerialTransport) -> None:
    with suppress(OSError):  # an unplugged port has no DTR or RTS to drop
        transport.close()
    transport.serial.close()


def pulse_reset(transport: SerialTransport) -> None:
    """A dev board's circuit holds the chip in reset while RTS is on and DTR is off."""
    with suppress(OSError):  # not every port has these lines
        transport.serial.dtr = False
        time.sleep(0.1)
        transport.serial.dtr = True


def _socket(port: ListPortInfo) -> str:
    return (port.location or port.device).partition(":")[0]


def _channel(port: ListPortInfo) -> str:
    return (port.location or "").partition(":")[2]


def _identity(port: ListPortInfo) -> object:
    return port.vid, port.pid, port.serial_number


def _reason(error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number in (errno.EAGAIN, errno.EBUSY) or "Access is denied" in str(error):
        return "another program is using it (close your monitor or editor)"
    if number == errno.EACCES:
        return "permission denied (on Linux, join its group, often dialout, and log in again)"
    return os.strerror(number) if number else str(error)

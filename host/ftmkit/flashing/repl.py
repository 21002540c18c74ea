"""A board's REPL, through mpremote."""

import io
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from ftmtag.lines import chip_name

from ..device import bundle, ports
from ..errors import UserError
from .bootloader import Chip

Repl: TypeAlias = SerialTransport

_ANSWER_S = 5  # a scan holds Ctrl-C up for about half of this
_FAULTS = (TransportError, OSError, struct.error)


@dataclass(frozen=True)
class System:
    """The MicroPython that a board runs."""

    chip: Chip
    version: tuple[int, ...]
    mpy: int
    api: str | None  # of ftmkit's C module, if it has that
    files_at: int | None  # where in the flash its filesystem is, if it has one
    frozen: str | None  # the digest of the firmware in its image


@contextmanager
def entered(port: ports.Port, wait_s: float = 0) -> Iterator[Repl | None]:
    """The raw REPL, or None if no MicroPython answers. On leaving, the board is restarted."""
    # Where there is no answer, the board may be asleep or hung.
    repl = _reach(port, wait_s, reset=False) or _reach(port, 0, reset=True)
    if not repl:
        yield None
        return
    try:
        with redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect
            repl.enter_raw_repl(soft_reset=False)
        yield repl
    except _FAULTS as error:
        reason = (str(error).strip().splitlines() or ["no answer"])[-1]
        raise UserError(
            f"The board on {port} broke off ({reason}). Press its RESET button and try again: "
            "it has its old files or its new ones, whole."
        ) from None
    finally:
        _restart(repl)
        ports.close(repl)


def inspect(repl: Repl) -> System:
    repl.exec("import os, sys")
    machine, version = repl.eval("(os.uname().machine, sys.implementation.version[:3])")
    mpy = _optional(repl, "sys", "sys.implementation._mpy") or 0
    api, revision = _optional(repl, "_ftm", "_ftm.API"), _optional(repl, "_ftm", "_ftm.revision()")
    files_at = _optional(repl, "flashbdev", "flashbdev.bdev.info()[2]")
    mounted = _optional(repl, "os", "os.statvfs('/')[2]")
    chip = Chip(chip_name(machine.rpartition(" with ")[2]), revision)
    frozen = _optional(repl, bundle.DIGEST_MODULE, f"{bundle.DIGEST_MODULE}.DIGEST")
    return System(chip, version, mpy, api, (files_at or 0) if mounted else None, frozen)


def _optional(repl: Repl, module: str, expression: str) -> Any:
    try:
        repl.exec(f"import {module}")
        return repl.eval(expression)
    except TransportExecError:
        return None


def _reach(port: ports.Port, wait_s: float, reset: bool) -> Repl | None:
    """The open port, at a prompt. A native USB port goes and comes back while its chip starts."""
    deadline = time.monotonic() + max(wait_s, _ANSWER_S)
    while time.monotonic() < deadline:
        repl = port.open(_ANSWER_S, wait_s)
        with suppress(OSError):
            if reset:
                ports.pulse_reset(repl)
            if _interrupt(repl, deadline):
                return repl
        ports.close(repl)
        reset, wait_s = False, _ANSWER_S
    return None


def _interrupt(repl: Repl, deadline: float) -> bool:
    """mpremote sends one Ctrl-C, which a board misses while it starts or sleeps."""
    heard = b""
    while time.monotonic() < deadline:
        repl.serial.write(b"\x03\x02")  # and Ctrl-B, to leave a raw REPL
        time.sleep(0.1)
        while (waiting := repl.serial.in_waiting) and time.monotonic() < deadline:
            heard = heard[-16:] + repl.serial.read(waiting)
            if b"\r\n>>> " in heard:
                return True
    return False


def _restart(repl: Repl) -> None:
    """A hard reset, since a soft one leaves Wi-Fi on and the watchdog running."""
    with suppress(*_FAULTS):
        repl.serial.write(b"\x03\x03\x02")
        time.sleep(0.1)
        repl.serial.write(b"\x03import machine; machine.reset()\r")
        repl.serial.flush()
        time.sleep(0.2)

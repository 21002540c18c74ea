"""`ftmkit doctor`: from the port to the first session, each check with its remedy."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from ftmtag import FTM_API
from ftmtag.settings import RESPONDER

from ..boards import board_of_chip
from ..data.messages import Note
from ..device import advice, bundle
from ..device.discovery import ANSWER_S
from ..device.link import Link
from ..device.ports import NONE_FOUND, Port, PortError, usb_ports
from ..errors import UserError
from ..ranging.predict import FLAG_MEANINGS
from . import bootloader, repl
from .check import Check
from .install import MAIN, read_installed
from .roll_call import call_roll

LISTEN_S = 12  # a scan and two sessions that time out
BY_RADIO = "By radio"
_DRIVER_ERROR = re.compile(r"E \(\d+\) wifi:.*FTM.*")
_NEW_IMAGE = "Run `ftmkit flash --new-image`."
_FLASH = "Run `make flash ROLE=initiator` or `ROLE=responder`."


def examine(port_name: str | None) -> Iterator[tuple[str | None, Check]]:
    """The checks of that port, or else of every USB port, each after its port's name.

    Last come those of the boards that the gateways among them hear, under the name BY_RADIO.
    """
    gateways = []
    names = [port_name] if port_name else [port.device for port in usb_ports()]
    if not names:
        yield None, Check("port", False, f"{NONE_FOUND}.")
    for name in names:
        try:
            # Among several ports, a silent one may be any device, which must not be reset.
            for check in _of_port(Port(name), may_interrupt=len(names) == 1):
                yield name, check
                hello = check.hello or {}
                if hello.get("role") == RESPONDER and "uplink" in hello and name not in gateways:
                    gateways.append(name)
        except UserError as error:
            kind = "port" if isinstance(error, PortError) else "firmware"
            yield name, Check(kind, False, str(error))
    if gateways:
        yield from ((BY_RADIO, check) for check in call_roll([*map(Port, gateways)]))


def _of_port(port: Port, may_interrupt: bool) -> Iterator[Check]:
    with closing(Link(port, quiet=True)) as link:
        yield Check("port", True, "It opens, and you may use it.")
        if link.greeting(ANSWER_S):
            yield from _of_running(link)
            return
    if not may_interrupt:
        yield Check("firmware", False, f"No answer. To look closer: ftmkit doctor --port {port}")
        return
    checks = _of_silent(port)
    if not checks:  # it is installed, and was asleep or stopped
        with closing(Link(port, wait_s=LISTEN_S, quiet=True)) as link:
            if link.greeting(LISTEN_S):
                yield from _of_running(link)
                return
        said = f" It said: {link.other_text[-1][:200]}" if link.other_text else ""
        kind = (link.crash or "").partition(":")[0]
        text = f"It is installed, but does not start. {advice.OWN_BOOT}"
        checks = [Check("firmware", False, text + said, f"{text} {kind}")]
    yield from checks


def _of_silent(port: Port) -> list[Check]:
    """Why a board is silent. Nothing, if a restart should cure it."""
    with repl.entered(port) as prompt:
        if prompt:
            system = repl.inspect(prompt)
            installed = read_installed(prompt) if system.files_at is not None else None
            ours = installed and installed.slot  # another ftm.py is not for this to run
            traceback = prompt.exec_raw("import ftm, ftmtag.start, ftmtag.role")[1] if ours else b""
    if not prompt:
        try:
            chip = bootloader.identify(port)
        except UserError as error:
            return [Check("chip", False, f"No ESP32 answers. {error}")]
        bootloader.leave(port)
        no_firmware = f"No MicroPython answers. {advice.ASLEEP} {_FLASH}"
        return [_chip(chip.name), Check("firmware", False, no_firmware)]
    if not installed:
        firmware = Check("firmware", False, f"MicroPython has no usable filesystem. {_FLASH}")
    elif not installed.slot:
        firmware = Check("firmware", False, f"ftmkit is not installed. {_FLASH}")
    elif traceback:
        fault = traceback.decode(errors="replace").strip().splitlines()[-1]
        firmware = Check(
            "firmware", False, f"It is installed, but does not load ({fault}). {_FLASH}"
        )
    elif MAIN in installed.conflicts:
        firmware = Check("firmware", True, "It is installed, and your own main.py runs.")
    else:
        return []
    return [_chip(system.chip.name), firmware, _ftm(system.api), _mpy(system.version, system.mpy)]


def _of_running(link: Link) -> Iterator[Check]:
    hello, faults = link.hello, advice.faults(link.hello)
    checks = [Check("firmware", True, f"{advice.introduction(hello)}.", "It runs.", hello)]
    if "chip" in hello:  # the virtual board has none
        version = tuple(map(int, hello["micropython"].split(".")))
        checks = [_chip(hello["chip"]), *checks, _ftm(hello.get("image"))]
        checks.append(_mpy(version, int(hello["mpy"])))
    yield from (check for check in checks if check.name not in faults)
    yield from (Check(name, False, text, hello=hello) for name, text in faults.items())
    if hello.get("role") != RESPONDER:
        yield from _of_ranging(link)


def _of_ranging(link: Link) -> Iterator[Check]:
    """The tag reports its last sweep when asked, whatever its period and its line format."""
    anchors: dict[str, str] = {}  # their names, by MAC
    sweep: Note = {}
    trouble = f"No sweep has ended in {LISTEN_S} s. With a long burst period, try again later."
    asked = chain.from_iterable(link.listen(LISTEN_S / 6) for _ in range(6))
    for note in (message[1] for message in asked if message[0] == "note"):
        if note["text"] == "anchor_found":
            anchors[note["anchor"]] = note.get("name") or note["anchor"]
        elif note["text"] == "no_responders":
            public = advice.of_note({**note, "such_as": "those of neighbours"})
            yield Check("responders", False, advice.of_note(note), public)
            return
        elif note["text"] == "last_sweep" and int((sweep := note)["good"]):
            break
        elif note["text"] in ("scan_failed", "start_failed"):
            trouble = advice.of_note(note)
    if not anchors and not sweep:
        yield Check("responders", False, trouble)
        return
    heard = ", ".join(dict.fromkeys(anchors.values())) or sweep["sessions"]
    yield Check("responders", True, f"It hears {heard}.", "It hears some.", anchors=(*anchors,))
    if reason := sweep.get("trouble"):
        flag = FLAG_MEANINGS.get(reason)
        trouble = f"A session {flag}." if flag else advice.of_failure({"status": reason})
    if sweep and int(sweep["good"]):
        found = f"{sweep['good']} of the last sweep's {sweep['sessions']} sessions went well."
        yield Check("ranging", True, f"{found} {trouble}" if reason else found)
    else:
        errors = _DRIVER_ERROR.findall("\n".join(link.other_text))
        yield Check("ranging", False, trouble, " ".join([trouble, *errors]))


def _chip(name: str) -> Check:
    if board_of_chip(name):
        return Check("chip", True, f"{name}.")
    return Check("chip", False, f"ftmkit has no FTM image for an {name}. `stock` gives RSSI only.")


def _ftm(api: str | None) -> Check:
    if api == FTM_API:
        return Check("FTM support", True, "The image has ftmkit's module.")
    has = "the module of another version" if api else "stock MicroPython, which gives RSSI only"
    return Check("FTM support", False, f"It has {has}. {_NEW_IMAGE}")


def _mpy(version: tuple[int, ...], mpy: int) -> Check:
    found = f"MicroPython {'.'.join(map(str, version))} loads {mpy & 0xFF}.{mpy >> 8 & 3}"
    if not bundle.runs_our_bytecode(version, mpy):
        return Check(".mpy version", False, f"{found}, not 6.3. {_NEW_IMAGE}")
    return Check(".mpy version", True, f"{found}, {bundle.native_arch(mpy) or 'bytecode only'}.")

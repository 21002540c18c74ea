"""Which board is on which port. It only asks for a greeting, so no board is disturbed."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

from ..data.messages import Hello
from ..errors import UserError, log
from ..readers.firmware_log import OtherProtocol
from .link import Link
from .ports import NONE_FOUND, Port, PortError, usb_ports

# A tag does not answer while it scans, which takes about 2.5 s.
ANSWER_S = 5
_WHO = ("role", "name", "tag")


class Found(NamedTuple):
    port: Port
    description: str
    hello: Hello
    trouble: str = "no answer from ftmkit's firmware"

    def __str__(self) -> str:
        who = " ".join(str(self.hello.get(key)) for key in _WHO if key in self.hello)
        return f"{self.port} ({self.description}): {who or self.trouble}"


def choose_port(role: str | None) -> Port:
    """The only USB port; else the one whose board announces `role`; else the one that is silent."""
    return choose_ports(role)[0]


def choose_ports(role: str | None, gateways: bool = False) -> list[Port]:
    """The same, and failing those, with `gateways`, all responders that can be one."""
    ports = usb_ports()
    if not ports:
        raise UserError(f"{NONE_FOUND}. With no board, try `ftmkit monitor --simulate`.")
    if len(ports) == 1:
        return [Port(ports[0].device)]
    found = boards_on({port.device: port.description for port in ports})
    fitting = [each for each in found if each.hello and role in (None, each.hello.get("role"))]
    fitting = fitting or [each for each in found if not each.hello]
    if gateways and not fitting and (relays := [each for each in found if "uplink" in each.hello]):
        fitting = relays
    elif len(fitting) != 1:
        listed = "; ".join(map(str, found))
        raise UserError(f"There are several ports: {listed}. Choose one with `port` (make: PORT=).")
    log.info("Using %s.", "; ".join(map(str, fitting)))
    return [each.port for each in fitting]


def boards_on(ports: Mapping[str, str]) -> list[Found]:
    """`ports` has a description for each name."""
    with ThreadPoolExecutor() as pool:
        return [*pool.map(_ask, map(Port, ports), ports.values())]


def _ask(port: Port, description: str) -> Found:
    try:
        with closing(Link(port, quiet=True)) as link:
            return Found(port, description, link.greeting(ANSWER_S))
    except (PortError, OtherProtocol) as error:
        return Found(port, description, {}, str(error).partition(". ")[0].rstrip("."))

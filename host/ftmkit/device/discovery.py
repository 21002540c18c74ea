"""Which board is on which port. It only asks for a greeting, so no board is disturbed."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

from ..data.messages import Hello
from ..data.table import Session
from ..errors import UserError, log
from ..readers.firmware_log import OtherProtocol
from .link import Link
from .ports import NONE_FOUND, Port, PortError, usb_ports

# A tag does not answer while it scans, which takes about 2.5 s.
ANSWER_S = 5


@dataclass(frozen=True)
class Found:
    port: Port
    description: str
    hello: Hello = field(default_factory=dict)
    trouble: str = "no answer from ftmkit's firmware"

    def __str__(self) -> str:
        who = " ".join(self.hello[key] for key in ("role", "name", "tag") if key in self.hello)
        return f"{self.port} ({self.description}): {who or self.trouble}"


def choose_port(role: str) -> Port:
    """The only port; else the one board that announces `role`; else the one that announces none."""
    ports = usb_ports()
    if not ports:
        raise UserError(f"{NONE_FOUND}. With no board, try `ftmkit monitor --simulate`.")
    if len(ports) == 1:
        return Port(ports[0].device)
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(lambda port: _ask(Port(port.device), port.description), ports))
    fitting = [each for each in found if each.hello.get("role") == role]
    fitting = fitting or [each for each in found if not each.hello]
    if len(fitting) != 1:
        listed = "; ".join(map(str, found))
        raise UserError(f"There are several ports: {listed}. Choose one with `port` (make: PORT=).")
    log.info("Using %s.", fitting[0])
    return fitting[0].port


def _ask(port: Port, description: str) -> Found:
    try:
        with closing(Link(port, quiet=True)) as link:
            return Found(port, description, greeting(link, ANSWER_S))
    except (PortError, OtherProtocol) as error:
        return Found(port, description, trouble=str(error).partition(". ")[0].rstrip("."))


def greeting(link: Link, within_s: float) -> Session:
    """The board's hello, or nothing."""
    return next((fields for kind, fields in link.listen(within_s) if kind == "hello"), {})

"""Flashing several boards in turn, each under a name of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..data.identity import anchor_key
from ..device.discovery import boards_on
from ..device.ports import Port, usb_ports
from ..errors import UserError, log
from . import settings
from .flash import Confirm, Request, Result, flash
from .inventory import entry_of


def names_in(text: str) -> list[str]:
    names = text.replace(",", " ").split()
    for name in names:
        settings.check({"name": name})
    if not names or len({*map(anchor_key, names)}) < len(names):
        raise UserError("`names` takes a different name for each board, such as door,desk,shelf.")
    return names


def flash_in_turn(
    names: Sequence[str],
    port: str | None,
    request: Request,
    confirm: Confirm,
    wait_for_user: Callable[[str], None],
) -> Iterator[tuple[Port, Result]]:
    """The boards may be swapped on one cable, or added to a hub one by one."""
    if "name" in request.changes:
        raise UserError("Give only one of `names` and `set` name=.")
    done: dict[str, str] = {}  # the ports, by MAC
    for number, name in enumerate(names):
        try:
            wait_for_user(f"Board {number + 1} of {len(names)}: plug in {name}, and press Enter.")
            while not (chosen := _next_port(port, done)):
                wait_for_user(f"Plug in {name}, and press Enter.")
            changes, new_key = request.changes | {"name": name}, request.new_key and not number
            its = replace(request, changes=changes, new_key=new_key, finished=(*names[:number],))
            result = flash(chosen, its, confirm)
        except UserError as error:
            rest = ",".join(names[number:]) + ", without `new_key`" * (
                request.new_key and number > 0
            )
            raise UserError(f"{error} To go on: `names` {rest}") from None
        if entry := entry_of(result.hello):
            done[entry.mac] = chosen.name
        yield chosen, result


def _next_port(port: str | None, done: dict[str, str]) -> Port | None:
    """None, and a message, unless just one board is there that has no name from this sitting."""
    ports = {port: ""} if port else {each.device: each.description for each in usb_ports()}
    if len(ports) == 1 and not done:
        return Port(*ports)
    found = boards_on(ports)
    new = [each for each in found if not ((e := entry_of(each.hello)) and e.mac in done)]
    new = [each for each in new if each.port.name not in done.values()] or new  # some may sleep
    if len(new) == 1:
        return new[0].port
    listed = "; ".join(map(str, new or found))
    if new:
        log.warning("It could be any of these: %s. Unplug the others, or give `port`.", listed)
    else:
        log.warning("No new board is plugged in%s.", f", only {listed}" * bool(listed))
    return None

"""The flat of `ftmkit.walk` with boards in it. The first anchor is on the computer's port."""

import math
import os
import secrets
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain

from ftmtag.settings import INITIATOR, RESPONDER

from .. import walk
from ..anchors import Position
from ..data.table import Session
from ..device.interpreter import Interpreter, NoInterpreter, find_interpreter
from ..errors import UserError, log
from ..flashing.settings import Settings
from ..monitor.sources import Sessions, from_port
from ..ranging.model import Model
from ..ranging.predict import estimates
from ..simulation import SESSION_S
from .board import Board
from .medium import Medium
from .network import Network

MAX_TAGS = 16
_APART_S = 17  # along the route
_LOSS = 0.1
_WALL_DB, _FAINTEST_DBM = 14, -85
_STEP_MS = 20


def network_of(tags: int, tag_settings: Settings | None = None, indoors: bool = False) -> Network:
    """The anchors come first. Walls keep the far rooms from reaching the gateway."""
    key, boards = secrets.token_bytes(16), list[Board]()

    def add(settings: Settings, place: Callable[[float], Position]) -> None:
        boards.append(Board(f"02:00:00:00:{len(boards) + 1:02x}:00", settings, place, key))

    for name, at in walk.ANCHORS.items():
        add({"role": RESPONDER, "name": name}, lambda _, at=at: at)  # type: ignore[misc]
    for number in range(tags):
        settings = {"role": INITIATOR, "name": _name(number)} | (tag_settings or {})
        add(settings, lambda s, n=number: walk.place_at(s + n * _APART_S))  # type: ignore[misc]
    by_mac = {board.mac: board for board in boards}

    def rssi_dbm(*macs: str) -> float | None:
        a, b = (by_mac[mac].place(network.now_ms / 1000) for mac in macs)
        level_dbm = -40 - 21 * math.log10(1 + math.dist(a, b)) - _WALL_DB * walk.walls_between(a, b)
        return level_dbm if level_dbm > _FAINTEST_DBM else None

    network = Network(boards, Medium(_LOSS, rssi_dbm=rssi_dbm), indoors)
    return network


def _name(number: int) -> str:
    return f"{walk.TAG}{number + 1}"


def sessions(
    tags: int,
    model: Model | None = None,
    native: bool = True,
    window_s: float | None = None,
    tag: str | None = None,
) -> Sessions:
    """What the gateway's port gives, in real time, with the truth added."""
    if not 1 <= tags <= MAX_TAGS:
        raise UserError(f"`tags` takes a number from 1 to {MAX_TAGS}.")
    try:
        interpreter = find_interpreter()
    except NoInterpreter as reason:
        log.warning("No virtual board: %s. Showing the host reference instead.", reason)
        rows = estimates(_without_boards(tags), model)
        yield from (row for row in rows if tag in (None, row["tag"]))
        return
    network = network_of(tags, None if window_s is None else {"window_s": window_s})
    chosen = interpreter if native else Interpreter(interpreter.path, interpreter.version, None)
    with (
        network.started(chosen, model),
        _on_a_port(network) as port,
        closing(from_port(port, tag=tag)) as heard,
    ):
        yield from (with_truth(row, network) for row in heard)


def with_truth(row: Session, network: Network) -> Session:
    [board] = [each for each in network.boards if row["tag"] in (each.name, each.mac)]
    [anchor] = [each for each in network.boards if each.ap_mac == row["anchor"]]
    x_m, y_m = at = board.place(board.powered_ms / 1000 + row["time_s"])
    true_m = round(math.dist(at, anchor.place(0)), 3)
    return row | {
        "run": "simulated",
        "x_m": x_m,
        "y_m": y_m,
        "room": walk.room_at(at),
        "true_m": true_m,
    }


def _without_boards(tags: int) -> Iterator[Session]:
    walks = [walk.walk(number, number * _APART_S) for number in range(tags)]
    for number, row in chain.from_iterable(map(enumerate, zip(*walks, strict=True))):
        time.sleep(SESSION_S / tags)
        yield row | {"tag": _name(number)}


@contextmanager
def _on_a_port(network: Network) -> Iterator[str]:
    """It runs the network in a thread, with the gateway behind a pseudo-terminal."""
    import tty  # not on Windows

    gateway, stopping = network.boards[0], threading.Event()
    console, port_end = os.openpty()
    tty.setraw(port_end)
    os.set_blocking(console, False)

    def send(line: str) -> None:
        with suppress(BlockingIOError):  # a UART sends whether or not anyone listens
            os.write(console, line.encode())

    def run() -> None:
        start_s = time.monotonic()
        while not stopping.wait(start_s + network.now_ms / 1000 - time.monotonic()):
            with suppress(BlockingIOError):
                gateway.type(os.read(console, 1024))
            try:
                network.run(_STEP_MS)
            except UserError as error:
                log.error("%s", error)
                return signal.raise_signal(signal.SIGINT)  # the reader would wait for ever

    gateway.on_line, thread = send, threading.Thread(target=run, daemon=True)
    with ExitStack() as stack:
        for end in (console, port_end):
            stack.callback(os.close, end)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stopping.set)
        yield os.ttyname(port_end)

"""What the monitor tells the user of a board, beside its sessions."""

import logging
import time

from ftmtag.session import STATUSES

from ..data.messages import Hello, Note, PositionRow
from ..data.table import Session, succeeded
from ..device import advice
from ..errors import log
from ..ranging import setups

_REPEAT_AFTER_S = 600


class Commentary:
    """A board repeats itself with every scan and wake-up, so repeated messages are suppressed."""

    def __init__(self, name: str = "") -> None:
        self._prefix = f"{name}: " * bool(name)  # for one of several boards
        self._said_at: dict[str, float] = {}

    def on_hello(self, hello: Hello, crash: str | None) -> None:
        if "boot" in hello:
            self._said_at.clear()
            if hello.get("restart") == "watchdog":
                log.warning("The board hung, and its watchdog restarted it.")
            elif hello.get("restart") == "memory":
                log.warning("The board was short of memory, and restarted to make room.")
            elif crash or "restart" in hello:
                log.warning("The board restarted after: %s", crash or "a crash")
            log.info("Started: %s.", advice.introduction(hello))
        self._say(logging.INFO, f"{advice.introduction(hello)}.", silently="boot" in hello)
        if hello.get("radio") == "rssi" and "image" not in hello:
            self._say(logging.INFO, advice.STOCK)
        for fault in advice.faults(hello).values():
            self._say(logging.WARNING, fault)

    def on_note(self, note: Note) -> None:
        failed = note.get("text") == "no_distance" and note.get("reason") in STATUSES
        if failed or note.get("text") == "last_sweep":  # the monitor shows the sessions themselves
            return
        level = logging.INFO if note.get("text") == "anchor_found" else logging.WARNING
        self._say(level, advice.of_note(note))

    def on_position(self, position: PositionRow) -> None:
        if "est_x_m" not in position:
            self._say(logging.WARNING, advice.NO_POSITION)

    def on_other_format(self, writer: str, built_in: bool) -> None:
        estimator = " own_est is computed on the host, by the built-in estimator." * built_in
        self._say(logging.INFO, f"The board writes the lines of {writer}.{estimator}")

    def on_session(self, row: Session, model_set_up: setups.SetUp) -> None:
        if mismatch := setups.mismatch(model_set_up, setups.of_rows([row])):
            self._say(logging.WARNING, mismatch)
        if not succeeded(row) and row["status"] in STATUSES:
            self._say(logging.WARNING, advice.of_failure(row))

    def _say(self, level: int, text: str, silently: bool = False) -> None:
        now = time.monotonic()
        if text not in self._said_at or now - self._said_at[text] > _REPEAT_AFTER_S:
            self._said_at[text] = now
            if not silently:
                log.log(level, "%s%s", self._prefix, text)

"""A board's sessions, read all the time, so that none waits in a buffer while the tag is moved."""

import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

from ..data.table import Session
from ..errors import UserError

# Longer than a line takes on the wire, and than a board's USB buffer takes to empty.
SETTLE_S = 0.25

_TICK_S = 0.1


class Stream:
    """Its iterators give None for each moment of silence, so that the caller never blocks."""

    def __init__(self, source: Generator[Session, None, None]) -> None:
        self._arrivals: SimpleQueue[tuple[float, Session]] | None = None
        self._error: Exception | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._read, args=(source,), daemon=True)

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(1)  # a silent source cannot be interrupted

    def heard(self) -> Iterator[Session | None]:
        """The sessions that arrive from now on."""
        return (row for _, row in self._timed())

    def fresh(self) -> Iterator[Session | None]:
        """The sessions that begin from now on."""
        settled_at, fresh_at = time.monotonic() + SETTLE_S, float("inf")
        for arrived_at, row in self._timed():
            if row and arrived_at >= settled_at:
                # The first was under way. What comes on its heels was held up, as by a cable.
                fresh_at = min(fresh_at, arrived_at + SETTLE_S)
            yield row if arrived_at > fresh_at else None

    def _timed(self) -> Iterator[tuple[float, Session | None]]:
        arrivals: SimpleQueue[tuple[float, Session]] = SimpleQueue()
        self._arrivals = arrivals
        if self._thread.ident is None:
            self._thread.start()
        try:
            while not (self._error and arrivals.empty()):
                arrival: tuple[float, Session | None] = (0, None)
                with suppress(Empty):
                    arrival = arrivals.get(timeout=_TICK_S)
                yield arrival
            raise self._error
        finally:
            if self._arrivals is arrivals:
                self._arrivals = None

    def _read(self, source: Generator[Session, None, None]) -> None:
        try:
            with closing(source):
                for row in source:
                    if self._closing.is_set():
                        return
                    if arrivals := self._arrivals:
                        arrivals.put((time.monotonic(), row))
            self._error = UserError("The board has stopped. Run the command again to go on.")
        except Exception as error:
            self._error = error

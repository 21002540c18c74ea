"""Reading a source that blocks, in a thread, so that the loop goes on while it is silent."""

import math
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from queue import Empty, Full, Queue
from threading import Event, Thread

from ..data.table import Session, number_in
from .loop import WAIT_S, Stream

# Longer than a line takes on the wire, and than a board's USB buffer takes to empty.
SETTLE_S = 0.25

Arrival = tuple[float, Session | None]


class Reader:
    """What arrives while no iterator is in use is dropped, so that none waits in a buffer."""

    def __init__(self, source: Stream) -> None:
        self._arrivals: Queue[Arrival] | None = None
        self._error: Exception | None = None
        self._closing = Event()
        self._thread = Thread(target=self._read, args=(source,), daemon=True)

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(1)  # a silent source cannot be interrupted

    def heard(self) -> Stream:
        """The sessions that arrive from now on, and None for each moment of silence."""
        return (row for _, row in self._timed())

    def fresh(self) -> Stream:
        """The same for the sessions that begin from now on."""
        settled_at, fresh_at = time.monotonic() + SETTLE_S, math.inf
        for arrived_at, row in self._timed():
            arrived_at -= number_in(row or {}, "delay_s")  # a backlog is from another place
            if row and arrived_at >= settled_at:
                # The first was under way. What comes right after it was held up, as by a cable.
                fresh_at = min(fresh_at, arrived_at + SETTLE_S)
            yield row if arrived_at > fresh_at else None

    def _timed(self) -> Iterator[Arrival]:
        arrivals: Queue[Arrival] = Queue(1000)
        self._arrivals = arrivals
        if self._thread.ident is None:
            self._thread.start()
        try:
            while self._thread.is_alive() or not arrivals.empty():
                arrival: Arrival = (0, None)
                with suppress(Empty):
                    arrival = arrivals.get(timeout=WAIT_S)
                yield arrival
            if self._error:
                raise self._error
        finally:
            if self._arrivals is arrivals:
                self._arrivals = None

    def _read(self, source: Stream) -> None:
        try:
            with closing(source):
                for row in source:
                    while (arrivals := self._arrivals) and not self._closing.is_set():
                        with suppress(Full):
                            arrivals.put((time.monotonic(), row), timeout=WAIT_S)
                            break
                    if self._closing.is_set():
                        return
        except Exception as error:
            self._error = error

"""Sessions to a broker, and from it."""

import time
from collections.abc import Iterable, Iterator, Sequence

from ..data.table import Session
from ..errors import log
from ..live.loop import WAIT_S, Stream
from ..monitor.show import json_line
from .connection import Connection
from .inbox import Inbox
from .messages import MAX_BYTES, session_in
from .topics import RANGES, is_of_ranges, topic_of

_SILENCE_S = 10


def published(
    sessions: Iterable[Session], connection: Connection, prefix: str
) -> Iterator[Session]:
    """Pass `sessions` on, each once it is published. They must name their `tag`."""
    for row in sessions:
        connection.publish(topic_of(prefix, RANGES, row["tag"]), json_line(row))
        yield row


class Subscription:
    """The sessions on the topics of ranges that match `filters`. Other topics are not read."""

    def __init__(self, connection: Connection, filters: Sequence[str]) -> None:
        self._filters, self._losses, self._inbox = filters, connection.losses, Inbox()
        connection.listen(filters, self._receive)

    def sessions(self) -> Stream:
        log.info("Waiting for ranges on %s.", ", ".join(self._filters))
        warn_at_s: float | None = time.monotonic() + _SILENCE_S
        message = None
        while True:
            row = None
            if message := self._inbox.take(0 if message else WAIT_S):  # a lull is told at once
                warn_at_s = None
                try:
                    row = session_in(*message)
                except ValueError as error:
                    self._losses.add(str(error), message[0])
            elif warn_at_s and time.monotonic() > warn_at_s:
                warn_at_s = None
                log.warning(
                    "No range yet. Compare the filter with the `prefix` of `ftmkit monitor`, "
                    "and check that the broker lets both users use those topics."
                )
            yield row

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        if not is_of_ranges(topic):
            return
        if retained:
            self._losses.add("it was retained, so its age is unknown", topic)
        elif not self._inbox.put(topic, payload[: MAX_BYTES + 1]):
            self._losses.add("ranges come faster than this process can take them", topic)

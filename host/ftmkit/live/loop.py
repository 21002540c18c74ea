"""The one loop of live data: it gives a stream's sessions, and their positions, to sinks."""

import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:  # --help imports this module
    from ..data.messages import PositionRow
    from ..data.table import Session
    from ..positioning.live import Tags

WAIT_S = 0.1
_TICK_S = 0.5
_BATCH_S = 0.05  # for which a position may wait, to be found together with others

# Sessions, and perhaps None after each `WAIT_S` or so without one.
Stream: TypeAlias = "Generator[Session | None, None, None]"


class Sink(NamedTuple):
    """What is done with each session and each position."""

    add_session: Callable[["Session"], object] = lambda session: None
    add_position: Callable[["PositionRow"], object] = lambda position: None


def follow(stream: "Iterable[Session | None]", sinks: Sequence[Sink]) -> "Iterator[Session | None]":
    """Pass on each of `stream` once the sinks have it. The caller ends the loop."""
    for row in stream:
        if row:
            for sink in sinks:
                sink.add_session(row)
        yield row


def located(
    stream: "Iterable[Session | None]", sinks: Sequence[Sink], tags: "Tags", speed: float = 1
) -> "Iterator[PositionRow]":
    """`follow`, but it passes on positions. A replay's `speed` slows the clock that ends scans."""
    named = (row and tags.named(row) for row in stream)
    for position in _positions(follow(named, sinks), tags, min(speed, 1)):
        for sink in sinks:
            sink.add_position(position)
        yield position


def _positions(
    stream: "Iterable[Session | None]", tags: "Tags", speed: float
) -> "Iterator[PositionRow]":
    epoch_s, start_s = time.time(), time.monotonic()
    ticked_s = batched_s = 0.0
    for row in stream:
        now_s = round(epoch_s + speed * (time.monotonic() - start_s), 3)  # Unix time, but steady
        if row:
            tags.put(row, now_s)
        if not row or now_s - batched_s > _BATCH_S:
            batched_s = now_s
            yield from tags.positions()
        if now_s - ticked_s > _TICK_S:
            ticked_s = now_s
            yield from tags.tick(now_s)
    yield from tags.tick(math.inf)

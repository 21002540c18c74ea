"""The loop that takes sessions from a stream, and gives them and their positions to sinks."""

import math
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Protocol

from ..data.table import Session

if TYPE_CHECKING:  # `monitor` imports this module, and must not wait for scipy
    from ..positioning.live import Tags

WAIT_S = 0.2
_TICK_S = 0.5
_BATCH_S = 0.05  # for which a position may wait, to be found together with others

# Sessions that name their `tag`, and None after each `WAIT_S` or so without one.
Stream = Generator[Session | None, None, None]


class Sink(Protocol):
    def add_session(self, row: Session) -> None: ...

    def add_position(self, row: Session) -> None: ...


class EachPosition:
    """A sink that gives each position to a function."""

    def __init__(self, take: Callable[[Session], object]) -> None:
        self._take = take

    def add_session(self, row: Session) -> None:
        pass

    def add_position(self, row: Session) -> None:
        self._take(row)


def follow(
    stream: Iterable[Session | None],
    tags: "Tags",
    sinks: Sequence[Sink],
    count: int | None = None,
    speed: float = 1,
) -> Counter[str | None]:
    """Until the stream ends, `count` positions are found or Ctrl-C. It counts them by flag.

    `speed` is that of a replay, whose scans must not be taken for ended when it is slow.
    """
    flags: Counter[str | None] = Counter()
    with suppress(KeyboardInterrupt):
        for position in islice(_positions(stream, tags, sinks, min(speed, 1)), count):
            flags[position.get("flag")] += 1
            for sink in sinks:
                sink.add_position(position)
    return flags


def _positions(
    stream: Iterable[Session | None], tags: "Tags", sinks: Sequence[Sink], speed: float
) -> Iterator[Session]:
    epoch_s, start_s = time.time(), time.monotonic()
    ticked_s = batched_s = 0.0
    for row in stream:
        now_s = round(epoch_s + speed * (time.monotonic() - start_s), 3)  # Unix time, but steady
        if row:
            row = tags.named(row)
            for sink in sinks:
                sink.add_session(row)
            tags.put(row, now_s)
        if not row or now_s - batched_s > _BATCH_S:
            batched_s = now_s
            yield from tags.positions()
        if now_s - ticked_s > _TICK_S:
            ticked_s = now_s
            yield from tags.tick(now_s)
    yield from tags.tick(math.inf)

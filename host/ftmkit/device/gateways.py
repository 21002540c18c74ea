"""Listening on several ports at once."""

import secrets
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from queue import Empty, Full, Queue
from threading import Event, Thread

from ftmtag.lines import QUIET

from ..data.messages import Message
from .link import Link
from .ports import Port

_WAIT_S = 0.1


@contextmanager
def opened(
    ports: Sequence[Port | str], quiet: bool = False, command: str | None = None
) -> Iterator[list[Link]]:
    """Any responders among them become gateways, and call the roll as one.

    With `quiet` there are no warnings, and the anchors do not range each other.
    """
    roll_call = (QUIET * quiet + secrets.token_urlsafe(3).encode())[:4]
    with ExitStack() as stack:
        links = (Link(port, quiet=quiet, command=command, roll_call=roll_call) for port in ports)
        yield [stack.enter_context(closing(link)) for link in links]


def merged(
    links: Sequence[Link], alive: Callable[[], bool] = lambda: True
) -> Generator[tuple[Link, Message], None, None]:
    """The messages of all, as they come, for as long as `alive`."""
    if len(links) == 1:
        yield from ((links[0], message) for message in links[0].messages(alive, drain=False))
        return
    arrivals: Queue[tuple[Link, Message] | Exception] = Queue(1000)
    closed = Event()

    def put(arrival: tuple[Link, Message] | Exception) -> None:
        while not closed.is_set():
            with suppress(Full):
                return arrivals.put(arrival, timeout=_WAIT_S)

    def read(link: Link) -> None:
        try:
            for message in link.messages(lambda: not closed.is_set(), drain=False):
                put((link, message))
        except Exception as error:
            put(error)

    with ExitStack() as stack:
        for link in links:
            (thread := Thread(target=read, args=(link,), daemon=True)).start()
            stack.callback(thread.join)
        stack.callback(closed.set)
        while alive():
            with suppress(Empty):
                if isinstance(arrival := arrivals.get(timeout=_WAIT_S), Exception):
                    raise arrival
                yield arrival

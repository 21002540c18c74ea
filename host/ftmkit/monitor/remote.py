"""The boards behind gateways: their sessions, and what the monitor says of their losses."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ftmtag.settings import INITIATOR

from ..data.identity import anchor_key
from ..data.messages import Hello, LinkState, PositionRow, RadioLine
from ..data.table import Session, succeeded
from ..errors import log
from ..ranging import setups
from ..readers.radio_log import Receiver
from ..text import counted, some
from .commentary import Commentary

_PATIENCE_S = 15  # for the chosen tag's first session
_REFUSED = {"invalid": "of another key, or damaged", "replayed": "replayed or out of date"}


@dataclass
class _Board:
    commentary: Commentary
    hello: Hello = field(default_factory=Hello)
    link: LinkState = field(default_factory=LinkState)


class RemoteBoards:
    """With a `tag`, a name or a MAC, only that one's sessions and positions are passed on."""

    def __init__(
        self,
        tag: str | None,
        model_set_up: setups.SetUp | None,
        on_position: Callable[[PositionRow], object],
        on_hello: Callable[[Hello], object],
    ) -> None:
        self._tag, self._model_set_up = tag, model_set_up
        self._on_position, self._on_hello = on_position, on_hello
        self._receiver = Receiver()
        self._of_all = Commentary()  # an anchor that fails does so for each tag
        self._boards: dict[str, _Board] = {}
        self._warn_at = {"lost": 1, "refused": 1}
        self._expected_by_s = time.monotonic() + _PATIENCE_S if tag else None

    def sessions(self, line: RadioLine) -> Iterator[tuple[Session, Hello]]:
        """Each with the greeting of its board, which may be empty."""
        for mac, message in self._receiver.messages(line):
            name = self._receiver.names[mac]
            board = self._boards.get(mac) or self._boards.setdefault(mac, _Board(Commentary(name)))
            if message[0] == "link":
                board.link = message[1]
            if self._tag and name.lower() != self._tag.lower() and mac != anchor_key(self._tag):
                continue
            self._expected_by_s = None
            match message:
                case "hello", hello:
                    board.hello = hello
                    board.commentary.on_hello(hello, None)
                    if hello.get("role") == INITIATOR:
                        self._on_hello(hello)
                case "note", note:
                    board.commentary.on_note(note)
                case "position", position:
                    board.commentary.on_position(position)
                    self._on_position(position)
                case "ftm", row:
                    set_up = self._model_set_up or setups.of_model_on(board.hello)
                    (board.commentary if succeeded(row) else self._of_all).on_session(row, set_up)
                    yield row, board.hello
        self._warn()

    def _warn(self) -> None:
        """At each tenfold count, so that a bad link does not flood the screen."""
        counts = {"lost": self._receiver.lost.total(), "refused": sum(map(self._total, _REFUSED))}
        for kind, count in counts.items():
            if count >= self._warn_at[kind]:
                self._warn_at[kind] = 10 * count
                log.warning(
                    "By radio so far: %s.", self._lost() if kind == "lost" else self._refused()
                )
        if self._expected_by_s and time.monotonic() > self._expected_by_s:
            self._expected_by_s = None
            heard = some(sorted(self._receiver.names.values()))
            log.warning("%s has not reported yet. The gateway hears %s.", self._tag, heard)

    def sum_up(self) -> None:
        if not (receiver := self._receiver).received:
            return
        boards = counted(len(receiver.received), "board")
        parts = [f"{counted(receiver.received.total(), 'record')} from {boards}", self._lost()]
        parts += [f"dropped {counted(receiver.duplicates, 'duplicate')}"] * bool(
            receiver.duplicates
        )
        parts += [f"{counted(receiver.unreadable, 'line')} unreadable"] * bool(receiver.unreadable)
        log.info(
            "By radio: %s.", "; ".join(filter(None, [*parts, self._dropped(), self._refused()]))
        )

    def _lost(self) -> str:
        lost, names = +self._receiver.lost, self._receiver.names
        each = some([f"{count:,} of {names.get(mac, mac)}" for mac, count in lost.most_common()])
        return f"{counted(lost.total(), 'record')} missing ({each})" if lost else "no gap"

    def _dropped(self) -> str:
        """They tell of the time before a board's first record, which no gap can."""
        counts = {
            self._receiver.names[m]: int(b.link.get("dropped", 0)) for m, b in self._boards.items()
        }
        each = some([f"{name} {count:,}" for name, count in counts.items() if count])
        return f"dropped since their start, for lack of a route or of room: {each}" * any(
            counts.values()
        )

    def _refused(self) -> str:
        totals = {meaning: self._total(key) for key, meaning in _REFUSED.items()}
        parts = [
            f"{counted(count, 'packet')} {meaning}" for meaning, count in totals.items() if count
        ]
        return f"the boards have refused {' and '.join(parts)}" * bool(parts)

    def _total(self, key: str) -> int:
        return sum(int(str(board.link.get(key, 0))) for board in self._boards.values())

"""A campaign is about one tag, and a gateway may hear several."""

import time
from collections.abc import Sequence
from contextlib import closing

from ftmtag.settings import INITIATOR, RESPONDER

from ..data.messages import Hello
from ..device.ports import Port
from ..errors import UserError, log
from ..monitor.sources import Sessions, from_port, window_of

ROLL_CALL_S = 4  # in which each tag that is awake finds the gateway


class OneTag:
    """The tag on the port, or the one behind it that is named `tag`, or else the only one."""

    def __init__(self, ports: Sequence[Port | str], send: str | None, tag: str | None) -> None:
        self._greetings: dict[str | None, Hello] = {}  # the latest of each role
        self._source = from_port(ports, send=send, on_hello=self._note, tag=tag)
        self._is_named = bool(tag)

    def _note(self, hello: Hello) -> None:
        self._greetings[hello.get("role")] = hello

    def window_s(self) -> float:
        return window_of(self._greetings.get(INITIATOR, {}))

    def sessions(self) -> Sessions:
        heard: dict[str, float] = {}  # when each tag first was
        chosen = None
        with closing(self._source):
            for row in self._source:
                if "from_anchor" in row:
                    continue
                if RESPONDER in self._greetings and not self._is_named:
                    heard.setdefault(row["tag"], time.monotonic())
                    if time.monotonic() - min(heard.values()) < ROLL_CALL_S:
                        continue
                    if len(heard) > 1:
                        raise UserError(
                            f"The gateway hears several tags: {', '.join(sorted(heard))}. Say with "
                            "`tag` which you carry."
                            + f" Rows so far are of {chosen}."
                            * bool(chosen)
                        )
                    if not chosen:
                        log.info("Collecting from %s.", chosen := row["tag"])
                yield row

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
_SEVERAL = "There are several tags: {}. Say with `tag` which one you carry."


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
        """A gateway's are held back until it is known that they are all of one tag."""
        heard: dict[str, float] = {}  # when each tag first was
        with closing(self._source):
            for row in self._source:
                if RESPONDER not in self._greetings or self._is_named:
                    yield row
                elif "from_anchor" not in row:
                    heard.setdefault(row["tag"], time.monotonic())
                    if time.monotonic() - min(heard.values()) >= ROLL_CALL_S:
                        break
            if len(heard) > 1:
                raise UserError(_SEVERAL.format(", ".join(sorted(heard))))
            log.info("Collecting from %s.", *heard)
            yield from self._source


def of_one_tag(source: Sessions) -> Sessions:
    """Without the sessions between anchors. A second tag is an error, as it is somewhere else."""
    first = None
    with closing(source):
        for row in source:
            if "from_anchor" not in row:
                first = first or row.get("tag")
                if row.get("tag", first) != first:
                    several = _SEVERAL.format(f"{first}, {row['tag']}")
                    raise UserError(f"{several} The rows so far are of {first}.")
                yield row

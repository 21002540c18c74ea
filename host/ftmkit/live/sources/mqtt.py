"""Sessions that tags publish to a broker."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from ...errors import UserError, log
from ...mqtt.inbox import Inbox
from ...mqtt.topics import RANGES, checked_filter, is_of_ranges
from ..job import POSITIONS, Help, Job, Source
from ..loop import WAIT_S, Stream

if TYPE_CHECKING:
    from ...mqtt.losses import Losses

_SILENCE_S = 10


@dataclass
class Subscription(Source):
    modes = (POSITIONS,)
    blocks = False

    subscribe: Annotated[
        list[str] | None,
        Help("Ranges to take; may be repeated. Default: PREFIX/ranges/+.", "FILTER"),
    ] = None

    def is_default(self, job: Job) -> bool:
        return bool(job.connection)

    def open(self, job: Job) -> Stream:
        from ...mqtt.messages import MAX_BYTES

        if not job.connection:
            raise UserError("`subscribe` needs a broker. Give `mqtt` URL too.")
        if job.tag:
            raise UserError("Tags on a broker are named by their topics. Leave out `tag`.")
        filters = sorted({*map(checked_filter, self.subscribe or [f"{job.prefix}/{RANGES}/+"])})
        inbox, losses, job.identity = Inbox(), job.connection.losses, str(filters)

        def receive(topic: str, payload: bytes, retained: bool) -> None:
            if not is_of_ranges(topic):
                return
            if retained:
                losses.add("it was retained, so its age is unknown", topic)
            elif not inbox.put(topic, payload[: MAX_BYTES + 1]):
                losses.add("ranges come faster than this process can take them", topic)

        job.connection.listen(filters, receive)
        return _sessions(inbox, losses, filters)


def _sessions(inbox: Inbox, losses: "Losses", filters: list[str]) -> Stream:
    from ...mqtt.messages import session_in

    log.info("Waiting for ranges on %s.", ", ".join(filters))
    warn_at_s: float | None = time.monotonic() + _SILENCE_S
    message = None
    while True:
        row = None
        if message := inbox.take(0 if message else WAIT_S):  # a lull is told at once
            warn_at_s = None
            try:
                row = session_in(*message)
            except ValueError as error:
                losses.add(str(error), message[0])
        elif warn_at_s and time.monotonic() > warn_at_s:
            warn_at_s = None
            log.warning(
                "No range yet. Compare the filter with the `prefix` of `ftmkit monitor`, "
                "and check that the broker lets both users use those topics."
            )
        yield row

"""Publishing to a broker. Nothing is retained, so the broker keeps no one's whereabouts."""

import math
import platform
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from ...errors import UserError
from ...mqtt.topics import checked_prefix, topic_of
from ..job import POSITIONS, RANGES, Help, Job, Output
from ..loop import Sink

if TYPE_CHECKING:
    from ...mqtt.connection import Connection


@dataclass
class HomeAssistant(Output):
    """It stands before Publisher, as it must subscribe before the connection is opened."""

    modes = (POSITIONS,)

    home_assistant: Annotated[bool, Help("Announce each tag to Home Assistant.")] = False
    discovery_prefix: Annotated[str, Help("As it is set in Home Assistant.", "TOPIC")] = (
        "homeassistant"
    )

    @contextmanager
    def open(self, job: Job) -> Iterator[Sink]:
        root = checked_prefix(self.discovery_prefix)
        if not self.home_assistant:
            yield Sink()
            return
        if not job.connection:
            raise UserError("`home_assistant` needs a broker. Give `mqtt` URL too.")
        from ...mqtt.home_assistant import EXPIRE_S, Discovery

        job.longest_delay_s = EXPIRE_S  # Home Assistant takes each position for the present one
        process = job.identity or str([platform.node(), job.source, job.tag])
        yield Sink(add_position=Discovery(job.connection, job.prefix, process, root).add_position)


@dataclass
class Publisher(Output):
    @contextmanager
    def open(self, job: Job) -> Iterator[Sink]:
        with job.connection or nullcontext():
            yield (
                publisher(job.connection, job.prefix, job.mode, job.longest_delay_s)
                if job.connection
                else Sink()
            )


def publisher(
    connection: "Connection", prefix: str, mode: str, longest_delay_s: float = math.inf
) -> Sink:
    from ...data.table import number_in
    from ...monitor.lines import position_json, session_json

    def publish(row: Any) -> None:
        if number_in(row, "delay_s") > longest_delay_s:
            return
        text = session_json(row) if mode == RANGES else position_json(row)
        connection.publish(topic_of(prefix, mode, row["tag"]), text)

    return Sink(add_session=publish) if mode == RANGES else Sink(add_position=publish)

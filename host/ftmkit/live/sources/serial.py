"""A board on a serial port."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from ..job import RANGES, Help, Job, Source
from ..loop import Stream

if TYPE_CHECKING:
    from ...device.ports import Port


@dataclass
class Serial(Source):
    port: Annotated[
        list[str] | None,
        Help("A tag's or a gateway's; repeat it for gateways. Default: by role.", "PORT"),
    ] = None
    send: Annotated[
        str | None,
        Help(
            'Type this to start each session, for ESP-IDF\'s example: "ftm -I -s NAME".', "COMMAND"
        ),
    ] = None

    def is_default(self, job: Job) -> bool:
        return True

    def open(self, job: Job) -> Stream:
        from ...monitor.sources import from_port
        from ..streams import named_by_board

        ports, model = self.ports(), job.model if job.mode == RANGES else None
        sessions = from_port(
            ports, model, self.send, job.add_tags_position, job.window_s, job.note_greeting, job.tag
        )
        return named_by_board(sessions, job.tag, str(ports[0])) if job.names_tags else sessions

    def ports(self) -> "Sequence[Port | str]":
        from ...device.discovery import choose_ports

        return [*dict.fromkeys(filter(None, self.port or ()))] or choose_ports(
            "initiator", gateways=True
        )

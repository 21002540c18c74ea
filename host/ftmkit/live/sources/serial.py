"""A board on a serial port."""

from dataclasses import dataclass
from typing import Annotated

from ..job import RANGES, Help, Job, Source
from ..loop import Stream


@dataclass
class Serial(Source):
    port: Annotated[
        str | None, Help("A serial port. Default: chosen by the board's role.", "PORT")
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
        from ...device.discovery import choose_port
        from ...monitor.sources import from_port
        from ..streams import named_by_board

        port = self.port or choose_port("initiator")
        model = job.model if job.mode == RANGES else None
        sessions = from_port(port, model, self.send, job.add_tags_position, job.window_s)
        return named_by_board(sessions, job.tag, str(port)) if job.names_tags else sessions

"""Recording to a table."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from ..job import RANGES, Job, Output
from ..loop import Sink


@dataclass
class Table(Output):
    def open(self, job: Job) -> AbstractContextManager[Sink]:
        from ..recorder import recording_positions, recording_sessions

        if not job.recording:
            return nullcontext(Sink())
        return (recording_sessions if job.mode == RANGES else recording_positions)(job.recording)

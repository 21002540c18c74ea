"""Recorded data: through the virtual board for ranges, and at their own pace for positions."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ...errors import UserError, log
from ..job import POSITIONS, RANGES, Help, Job, Source
from ..loop import Stream

if TYPE_CHECKING:
    from ...data.table import Session


@dataclass
class VirtualReplay(Source):
    modes = (RANGES,)

    replay: Annotated[
        list[Path] | None,
        Help("Run these data through the virtual board, at full speed.", "DATA..."),
    ] = None

    def open(self, job: Job) -> Stream:
        from ...monitor.sources import from_virtual_board
        from ...positioning.geometry import Geometry
        from ...ranging.filtering import checked_window_s
        from ...ranging.predict import require_inputs

        rows, has_site = (
            _read(self.replay, job),
            job.locator and not isinstance(job.locator, Geometry),
        )
        if not (job.model or has_site or job.connection):  # those may have a use for RSSI alone
            require_inputs(rows, None)
        if job.connection and not all("time_s" in row for row in rows):
            log.warning("The data have no time_s to track by. Give `locate live` `no_track`.")
        on_board = job.locator, job.add_tags_position, checked_window_s(job.window_s, rows)
        return from_virtual_board(rows, job.model, job.native, 0, *on_board, job.track, job.motion)


@dataclass
class PacedReplay(Source):
    modes = (POSITIONS,)
    blocks = False

    replay: Annotated[list[Path] | None, Help("Play these data at their own pace.", "DATA...")] = (
        None
    )
    speed: Annotated[float, Help("Replay so much faster; inf for no waiting.", "FACTOR")] = 1

    def open(self, job: Job) -> Stream:
        from ...positioning.locate import checked_scans
        from ...ranging.predict import estimates
        from ..streams import paced

        if not self.speed > 0:
            raise UserError("`speed` takes a factor above 0.")
        rows, job.speed, job.is_replay = _read(self.replay, job), self.speed, True
        checked_scans([*estimates(rows, job.model)] if job.model else rows, job.require_locator())
        if job.track and not all("time_s" in row for row in rows):
            log.info("The data have no time_s, so each scan is placed by itself.")
            job.track = False
        return paced(rows, self.speed)


def _read(data: list[Path] | None, job: Job) -> "list[Session]":
    from ...ranging.predict import require_inputs, warn_of_mismatch
    from ...readers import read
    from ..streams import named

    if job.recording and job.recording.resolve() in [path.resolve() for path in data or ()]:
        raise UserError(f"{job.recording} is being replayed. Record to another table.")
    rows = read(data or (), output=job.recording)
    if job.model:
        require_inputs(rows, job.model)
        warn_of_mismatch(rows, job.model)
    if job.tag and len({row["tag"] for row in rows if "tag" in row}) > 1:
        raise UserError("The data are of several tags, which `tag` would mix. Leave it out.")
    return [*named(rows, job.tag, "replay")] if job.names_tags else rows

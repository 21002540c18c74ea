"""The virtual board: at a simulated site for ranges, and on a simulated walk for positions."""

from dataclasses import dataclass
from typing import Annotated

from ...errors import UserError, log
from ..job import POSITIONS, Help, Job, Source
from ..loop import Stream


@dataclass
class Simulation(Source):
    has_anchors = True

    simulate: Annotated[bool, Help("Run the virtual board on simulated data.")] = False
    tags: Annotated[int | None, Help("Simulate so many tags, with anchors and a gateway.", "N")] = (
        None
    )

    def open(self, job: Job) -> Stream:
        from ... import simulation, walk
        from ...monitor.sources import from_virtual_board
        from ...positioning.geometry import Geometry
        from ...ranging.filtering import checked_window_s
        from ..streams import named

        if job.locator:
            raise UserError("`simulate` has anchors of its own. Leave out those that you gave.")
        log.info("These data are simulated.")
        job.is_simulated, job.model = True, job.model and job.model.anywhere()
        rows, model = simulation.simulate(simulation.SITE_M, sweeps=None), job.model
        if job.mode == POSITIONS:
            rows, model, job.locator = (
                walk.walk(),
                None,
                Geometry(walk.ANCHORS, None, job.calibrates),
            )
            job.rooms = job.rooms or walk.ROOMS
        if self.tags is not None:
            from ...air import flat

            job.has_gateway = True
            return flat.sessions(self.tags, model, job.native, job.window_s, job.tag)
        rows = named(rows, job.tag, "simulated") if job.names_tags else rows
        window_s = checked_window_s(job.window_s)
        return from_virtual_board(rows, model, job.native, simulation.SESSION_S, window_s=window_s)

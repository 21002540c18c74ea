"""The live map in a browser."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ...errors import UserError, log
from ..job import POSITIONS, Help, Job, Output
from ..loop import Sink

if TYPE_CHECKING:
    from ...livemap import LiveMap, Plan
    from ...livemap.live_map import Origin
    from ...positioning.locate import Locator

Listen = Annotated[
    str | None, Help("Where the map is served. Default: 127.0.0.1:8642.", "[HOST:]PORT")
]
Browser = Annotated[bool, Help("Open the map, when run from a terminal.")]


@dataclass
class WebMap(Output):
    modes = (POSITIONS,)

    map: Annotated[bool, Help("Show a live map in the browser.")] = False
    floor_plan: Annotated[
        Path | None, Help("A PNG, JPEG or SVG to lay under the map.", "IMAGE")
    ] = None
    plan_width: Annotated[
        float | None, Help("The image's width, with its lower left corner at 0,0.", "METRES")
    ] = None
    plan_extent: Annotated[
        str | None, Help("Or its left, bottom, right and top edges, in metres.", "X0,Y0,X1,Y1")
    ] = None
    listen: Listen = None
    browser: Browser = True

    @property
    def is_wanted(self) -> bool:
        return self != WebMap(browser=self.browser)

    @contextmanager
    def open(self, job: Job) -> Iterator[Sink]:
        if not self.is_wanted:
            yield Sink()
            return
        from ... import livemap, walk
        from ...livemap.browser import announced
        from ...livemap.server import address_in

        plan, locator = (
            _plan(self.floor_plan, self.plan_width, self.plan_extent),
            job.require_locator(),
        )
        if job.is_simulated and not plan:
            plan = livemap.read_plan(walk.PLAN, walk.PLAN_EXTENT_M)
        if plan:
            _warn_of_misplacing(plan, locator)
        address, (origin, note) = address_in(self.listen), _origin_and_note(job)
        with (
            livemap.LiveMap(locator, plan, address, note, job.rooms, origin) as page,
            announced(page.url, self.browser),
        ):
            job.linger = lambda: _stay_open(page)
            yield Sink(page.add_session, page.add_position)


def _origin_and_note(job: Job) -> "tuple[Origin, str]":
    if job.is_simulated:
        return "simulation", "Simulated data"
    return ("replay", "Recorded data") if job.is_replay else ("live", "")


def _stay_open(page: "LiveMap") -> None:
    page.end()
    log.info("The replay has ended. Ctrl-C closes the map.")
    while True:
        time.sleep(1)


def _plan(image: Path | None, width_m: float | None, extent: str | None) -> "Plan | None":
    from ...livemap import read_plan

    if not image:
        if width_m is not None or extent is not None:
            raise UserError("`plan_width` and `plan_extent` place an image. Give `floor_plan` too.")
        return None
    if extent is None:
        return read_plan(image, width_m)
    if width_m is not None:
        raise UserError(f"Give either `plan_width` or `plan_extent` for {image}, not both.")
    try:
        left, bottom, right, top = map(float, extent.replace("\N{MINUS SIGN}", "-").split(","))
    except ValueError:
        raise UserError(
            "`plan_extent` takes the left, bottom, right and top edges in metres, with decimal "
            f"points and no unit, such as -0.5,0,12.5,8. {extent!r} is not that."
        ) from None
    return read_plan(image, (left, bottom, right, top))


def _warn_of_misplacing(plan: "Plan", locator: "Locator") -> None:
    left, bottom, right, top = plan.extent_m
    within = [left <= x <= right and bottom <= y <= top for x, y, *_ in locator.anchors.values()]
    if 2 * sum(within) < len(within):
        log.warning("Most anchors lie outside the floor plan. Check its scale and its corner.")

"""The live map in a browser."""

import html
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from ...errors import UserError, log
from ..job import POSITIONS, Help, Job, Output
from ..loop import Sink

if TYPE_CHECKING:
    from ...livemap import Plan
    from ...positioning.locate import Locator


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
    listen: Annotated[
        str | None, Help("Where the map is served. Default: 127.0.0.1:8642.", "[HOST:]PORT")
    ] = None
    browser: Annotated[bool, Help("Open the map, when run from a terminal.")] = True

    @property
    def is_wanted(self) -> bool:
        return self != WebMap(browser=self.browser)

    @contextmanager
    def open(self, job: Job) -> Iterator[Sink]:
        if not self.is_wanted:
            yield Sink()
            return
        from ... import livemap, walk

        plan, locator = (
            _plan(self.floor_plan, self.plan_width, self.plan_extent),
            job.require_locator(),
        )
        if job.is_simulated and not plan:
            plan = livemap.read_plan(walk.PLAN, walk.PLAN_EXTENT_M)
        if plan:
            _warn_of_misplacing(plan, locator)
        note, job.outlasts_source = "Simulated data" * job.is_simulated, True
        with (
            livemap.LiveMap(locator, plan, _address(self.listen), note) as page,
            ExitStack() as stack,
        ):
            log.info("The map is at %s", page.url)
            if self.browser and _has_desktop() and sys.stdout.isatty():
                _open(page.url, stack)
            yield Sink(page.add_session, page.add_position)


def _plan(image: Path | None, width_m: float | None, extent: str | None) -> "Plan | None":
    from ...livemap import read_plan

    if not image:
        if width_m is not None or extent is not None:
            raise UserError("`plan_width` and `plan_extent` place an image. Give `floor_plan` too.")
        return None
    if width_m is not None and extent is None:
        return read_plan(image, width_m)
    if width_m is not None or extent is None:
        raise UserError(
            f"Give the scale of {image}: either `plan_width` METRES, if its lower left corner "
            "is at 0,0, or its edges with `plan_extent` X0,Y0,X1,Y1."
        )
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


def _address(listen: str | None) -> tuple[str, int]:
    from ...livemap.server import DEFAULT_ADDRESS

    if listen is None:
        return DEFAULT_ADDRESS
    match = re.fullmatch(r"(?:(?:\[(.+)\]|([^:/\s]*)):)?([0-9]{1,5})", listen.strip())
    if not match or int(match[3]) > 65535:
        raise UserError(
            "`listen` takes a port up to 65535, or HOST:PORT such as 0.0.0.0:8642. "
            f"{listen!r} is neither."
        )
    return match[1] or match[2] or DEFAULT_ADDRESS[0], int(match[3])


def _has_desktop() -> bool:
    """With none, as over SSH, a text browser would take the terminal."""
    displays = map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))
    return sys.platform in ("darwin", "win32") or any(displays)


def _open(url: str, stack: ExitStack) -> None:
    """On Linux all users see a browser's arguments, so it gets a private file that leads on."""
    import webbrowser

    if sys.platform not in ("darwin", "win32"):
        # A browser that is a snap, as Ubuntu's are, sees neither /tmp nor hidden folders.
        parent = Path.home() if os.path.isdir(os.path.expanduser("~/snap")) else None
        try:
            folder = stack.enter_context(TemporaryDirectory("", "ftmkit-map-", parent))
            page = Path(folder, "map.html")
            page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">')
        except OSError as error:
            log.warning("Cannot start the browser: %s. Open the address yourself.", error.strerror)
            return
        url = page.as_uri()
    # Some browsers return only when they are closed.
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

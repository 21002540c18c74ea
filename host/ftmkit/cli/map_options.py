"""The options of the live map."""

import html
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..errors import UserError, log

if TYPE_CHECKING:
    from ..livemap import LiveMap, Plan
    from ..positioning.locate import Locator


ShowMap = Annotated[bool, Option("--map", help="Show a live map in the browser.")]
FloorPlan = Annotated[
    Path | None,
    Option("--floor-plan", metavar="IMAGE", help="A PNG, JPEG or SVG to lay under the map."),
]
PlanWidth = Annotated[
    float | None,
    Option(
        "--plan-width",
        metavar="METRES",
        help="The image's width, with its lower left corner at 0,0.",
    ),
]
PlanExtent = Annotated[
    str | None,
    Option(
        "--plan-extent",
        metavar="X0,Y0,X1,Y1",
        help="Or its left, bottom, right and top edges, in metres.",
    ),
]
Listen = Annotated[
    str | None,
    Option(
        "--listen", metavar="[HOST:]PORT", help="Where the map is served. Default: 127.0.0.1:8642."
    ),
]
Browser = Annotated[
    bool, Option("--browser/--no-browser", help="Open the map, when run from a terminal.")
]


@contextmanager
def map_of(
    locator: "Locator",
    show: bool,
    floor_plan: Path | None = None,
    plan_width_m: float | None = None,
    plan_extent: str | None = None,
    listen: str | None = None,
    browser: bool = True,
    simulated: bool = False,
) -> Iterator["LiveMap | None"]:
    """The map, if any of its options asks for it. A simulated walk brings its own floor plan."""
    if not show and (floor_plan, plan_width_m, plan_extent, listen) == (None,) * 4:
        yield None
        return
    from .. import livemap, walk

    plan = _plan(floor_plan, plan_width_m, plan_extent)
    if simulated and not plan and locator.anchors == walk.ANCHORS:
        plan = livemap.read_plan(Path(livemap.__file__).with_name("flat.svg"), walk.PLAN_EXTENT_M)
    if plan:
        _warn_of_misplacing(plan, locator)
    note = "Simulated data" if simulated else ""
    with livemap.LiveMap(locator, plan, _address(listen), note) as live_map, ExitStack() as stack:
        log.info("The map is at %s", live_map.url)
        if browser and _has_desktop() and sys.stdout.isatty():
            _open(live_map.url, stack)
        yield live_map


def _plan(image: Path | None, width_m: float | None, extent: str | None) -> "Plan | None":
    from ..livemap import read_plan

    if not image:
        if width_m is not None or extent is not None:
            raise UserError("--plan-width and --plan-extent place an image. Give --floor-plan too.")
        return None
    if width_m is not None and extent is None:
        return read_plan(image, width_m)
    if width_m is not None or extent is None:
        raise UserError(
            f"Give the scale of {image}: either --plan-width METRES, if its lower left corner "
            "is at 0,0, or its edges with --plan-extent X0,Y0,X1,Y1."
        )
    try:
        left, bottom, right, top = map(float, extent.replace("\N{MINUS SIGN}", "-").split(","))
    except ValueError:
        raise UserError(
            "--plan-extent takes the left, bottom, right and top edges in metres, with decimal "
            f"points and no unit, such as -0.5,0,12.5,8. {extent!r} is not that."
        ) from None
    return read_plan(image, (left, bottom, right, top))


def _warn_of_misplacing(plan: "Plan", locator: "Locator") -> None:
    left, bottom, right, top = plan.extent_m
    within = [left <= x <= right and bottom <= y <= top for x, y, *_ in locator.anchors.values()]
    if 2 * sum(within) < len(within):
        log.warning("Most anchors lie outside the floor plan. Check its scale and its corner.")


def _address(listen: str | None) -> tuple[str, int]:
    from ..livemap.server import DEFAULT_ADDRESS

    if listen is None:
        return DEFAULT_ADDRESS
    match = re.fullmatch(r"(?:(?:\[(.+)\]|([^:/\s]*)):)?([0-9]{1,5})", listen.strip())
    if not match or int(match[3]) > 65535:
        raise UserError(
            "--listen takes a port up to 65535, or HOST:PORT such as 0.0.0.0:8642. "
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

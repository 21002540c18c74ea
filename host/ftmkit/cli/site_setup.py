"""The command that sets up a site in the browser."""

import os
import shlex
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..live.sinks.web_map import Browser, Listen
from .groups import grouped

if TYPE_CHECKING:
    from ..livemap.site_files import SiteFiles


@grouped
def setup(
    data: Annotated[
        list[Path] | None,
        Argument(metavar="DATA", help="A recorded walk, or ranges between anchors."),
    ] = None,
    anchors: Annotated[
        Path, Option(metavar="ANCHORS.csv", help="The anchors to load and save.")
    ] = Path("anchors.csv"),
    rooms: Annotated[Path, Option(metavar="ROOMS.csv", help="The rooms to load and save.")] = Path(
        "rooms.csv"
    ),
    floor_plan: Annotated[
        Path | None,
        Option(metavar="IMAGE", help="The plan to load and save. Default: plan.png, .jpg or .svg."),
    ] = None,
    listen: Listen = None,
    browser: Browser = True,
) -> None:
    """Scale a floor plan, place anchors and draw rooms in a browser. Ctrl-C stops."""
    from .. import readers
    from ..livemap.browser import announced
    from ..livemap.server import address_in
    from ..livemap.setup_page import SetupPage
    from ..livemap.site_files import SiteFiles

    address, files = address_in(listen), SiteFiles(anchors, rooms, floor_plan)
    rows = readers.read(data, by_file=True) if data else []
    with (
        suppress(KeyboardInterrupt),
        SetupPage(files, rows, address, lambda: next_command(files)) as page,
        announced(page.url, browser),
    ):
        while True:
            time.sleep(1)


def next_command(files: "SiteFiles") -> str:
    """The command that shows tags on what is saved. It needs anchors."""
    from ..livemap.extent import extent_path
    from ..livemap.site_files import has_content

    if not has_content(files.anchors):
        return ""
    words = ["ftmkit", "locate", "live", "--map", "--anchors", str(files.anchors)]
    if has_content(files.rooms):
        words += "--rooms", str(files.rooms)
    if (plan := files.plan) and extent_path(plan).exists():
        words += "--floor-plan", str(plan)
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

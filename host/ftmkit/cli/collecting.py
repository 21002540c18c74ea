"""The command that guides a campaign."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..errors import UserError, log
from ..live.sources.serial import Serial
from .groups import grouped
from .options import Anchor, Json, TableOut
from .outputs import rendered, show

if TYPE_CHECKING:
    from ..collecting.points import Point

_AT_POINT, _IN_ROOM = 20, 80


@dataclass
class Where:
    distance: Annotated[
        list[str] | None,
        Option(metavar="METRES", help="A distance, or several: 2.5 or 1,2,5. May be repeated."),
    ] = None
    anchor: Anchor = None
    anchors: Annotated[
        Path | None,
        Option(
            metavar="ANCHORS.csv",
            help="The anchors' positions, which give --at and --points true_m.",
        ),
    ] = None
    at: Annotated[
        list[str] | None,
        Option(metavar="X,Y[,Z]", help="A position of the tag in metres. May be repeated."),
    ] = None
    points: Annotated[
        Path | None, Option(metavar="POINTS.csv", help="Positions, as x_m, y_m and perhaps z_m.")
    ] = None

    room: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="A room to walk through, with no coordinates. May be repeated."
        ),
    ] = None

    def plan(self) -> "list[Point]":
        from ..anchors import read_anchors, read_positions
        from ..collecting import points

        has_positions, rooms = self.at or self.points, self.room or []
        if self.distance and not (self.anchors or has_positions or rooms):
            distances_m = [m for text in self.distance for m in points.distances_in(text)]
            return points.at_distances(distances_m, self.anchor or "")
        if has_positions and not (self.distance or self.anchor or rooms[1:]):
            listed = read_positions(self.points) if self.points else []
            listed += map(points.position_in, self.at or [])
            anchors = read_anchors(self.anchors) if self.anchors else {}
            return points.at_positions(listed, anchors, *rooms)
        if rooms and not (self.distance or self.anchor or self.anchors or has_positions):
            return points.in_rooms(rooms)
        raise UserError(
            "Give either distances, as in --distance 2,5,10 (and perhaps --anchor), or positions: "
            "--at X,Y or --points POINTS.csv (and perhaps --anchors and one --room), or rooms: "
            "--room NAME."
        )


@dataclass
class How:
    sessions: Annotated[
        int | None,
        Option(
            "--sessions",
            "--count",
            min=1,
            metavar="N",
            help=f"Good sessions of each anchor. Default: {_AT_POINT}, and {_IN_ROOM} in a room.",
        ),
    ] = None
    run: Annotated[
        str | None, Option(metavar="NAME", help="The campaign. Default: the table's name.")
    ] = None
    redo: Annotated[bool, Option("--redo", help="Replace the points that the run has.")] = False
    yes: Annotated[bool, Option("--yes", help="The tag is at the first point: start.")] = False
    patience_s: Annotated[
        float,
        Option("--patience", min=1, metavar="SECONDS", help="How long to wait for a good session."),
    ] = 60


@grouped
def collect(
    output: TableOut,
    where: Where,
    how: How,
    board: Serial,
    tag: Annotated[
        str | None, Option(metavar="NAME|MAC", help="The one to collect from, of a gateway's tags.")
    ] = None,
    simulate: Annotated[
        bool, Option("--simulate", help="Use the virtual board on a simulated site.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Record sessions at known distances or positions, or in rooms, one after another."""
    from ..collecting import campaign
    from ..collecting.dialogue import Dialogue
    from ..collecting.one_tag import OneTag
    from ..collecting.points import InRoom
    from ..collecting.simulated import SimulatedSite

    if simulate and (board != Serial() or tag):
        raise UserError("--simulate needs no board. Leave out --port, --send and --tag.")
    plan, options = where.plan(), vars(how)
    options["sessions"] = how.sessions or (_IN_ROOM if isinstance(plan[0], InRoom) else _AT_POINT)
    if simulate:
        log.info("These data are simulated. The simulated tag moves when you confirm a point.")
        site = SimulatedSite(plan)
        source, options["on_placed"] = site.sessions(), site.place
    else:
        one = OneTag(board.ports(), board.send, tag)
        source, options["window_s"] = one.sessions(), one.window_s
    summary = campaign.collect(source, plan, output, dialogue=Dialogue(render=rendered), **options)
    show(as_json, summary.figures(), summary)
    if summary.trouble:
        raise UserError(summary.trouble)

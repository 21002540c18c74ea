"""The command that guides a campaign."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import UserError, log
from .options import Anchor, Json, PortName, Send, TableOut


def collect(
    output: TableOut,
    distance: Annotated[
        list[str] | None,
        Option(metavar="METRES", help="A distance, or several: 2.5 or 1,2,5. May be repeated."),
    ] = None,
    anchor: Anchor = None,
    anchors: Annotated[
        Path | None,
        Option(metavar="ANCHORS.csv", help="The anchors' positions, for --at and --points."),
    ] = None,
    at: Annotated[
        list[str] | None,
        Option(metavar="X,Y[,Z]", help="A position of the tag in metres. May be repeated."),
    ] = None,
    points: Annotated[
        Path | None, Option(metavar="POINTS.csv", help="Positions, as x_m, y_m and perhaps z_m.")
    ] = None,
    sessions: Annotated[
        int,
        Option("--sessions", "--count", min=1, metavar="N", help="Good sessions at each point."),
    ] = 20,
    run: Annotated[
        str | None, Option(metavar="NAME", help="The campaign. Default: the table's name.")
    ] = None,
    redo: Annotated[bool, Option("--redo", help="Replace the points that the run has.")] = False,
    yes: Annotated[bool, Option("--yes", help="The tag is at the first point: start.")] = False,
    patience: Annotated[
        float, Option(min=1, metavar="SECONDS", help="How long to wait for a good session.")
    ] = 60,
    port: PortName = None,
    send: Send = None,
    simulate: Annotated[
        bool, Option("--simulate", help="Use the virtual board on a simulated site.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Record sessions at known distances or positions, point by point."""
    from ..anchors import read_anchors, read_positions
    from ..collecting import campaign
    from ..collecting.points import at_distances, at_positions, distances_in, position_in
    from ..collecting.simulated import SimulatedSite
    from ..data.messages import Hello
    from ..device.discovery import choose_port
    from ..monitor.sources import from_port, window_of

    if simulate and (port or send):
        raise UserError("--simulate needs no board. Leave out --port and --send.")
    if distance and not (anchors or at or points):
        plan = at_distances([m for text in distance for m in distances_in(text)], anchor or "")
    elif anchors and (at or points) and not (distance or anchor):
        listed = read_positions(points) if points else []
        plan = at_positions([*listed, *map(position_in, at or [])], read_anchors(anchors))
    else:
        raise UserError(
            "Give either distances, as in --distance 2,5,10 (and perhaps --anchor), or positions: "
            "--anchors ANCHORS.csv with --at X,Y or --points POINTS.csv."
        )
    site = SimulatedSite(plan[0]) if simulate else None
    if site:
        log.info("These data are simulated. The simulated tag moves when you confirm a point.")
    hello: Hello = {}
    summary = campaign.collect(
        site.sessions()
        if site
        else from_port(port or choose_port("initiator"), send=send, on_hello=hello.update),
        plan,
        output,
        sessions=sessions,
        run=run,
        redo=redo,
        yes=yes,
        patience_s=patience,
        on_placed=site.place if site else lambda point: None,
        window_s=lambda: window_of(hello),
    )
    print(json.dumps(summary.figures()) if as_json else summary)
    if summary.trouble:
        raise UserError(summary.trouble)

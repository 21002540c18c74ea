"""The command that finds positions as sessions arrive."""

import platform
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..errors import UserError, log
from ..mqtt.topics import PREFIX, RANGES, checked_filter, checked_prefix
from ..text import counted
from . import map_options as maps
from . import mqtt_options as mqtt
from .locators import AnchorsFile, Height, SiteFile, locator_of, model_of
from .options import Json, ModelFile, PortName, SameSite, Send

if TYPE_CHECKING:
    from ..data.table import Session
    from ..live.loop import Sink, Stream
    from ..positioning.locate import Locator
    from ..ranging.model import Model


def live(
    more_data: Annotated[list[Path] | None, Argument(hidden=True, metavar="")] = None,
    site: SiteFile = None,
    anchors: AnchorsFile = None,
    port: PortName = None,
    send: Send = None,
    replay: Annotated[
        list[Path] | None, Option(metavar="DATA...", help="Play these data at their own pace.")
    ] = None,
    speed: Annotated[
        float, Option(metavar="FACTOR", help="Replay so much faster; inf for no waiting.")
    ] = 1,
    simulate: Annotated[
        bool, Option("--simulate", help="Follow a simulated tag, on the virtual board.")
    ] = False,
    tag: mqtt.TagName = None,
    track: Annotated[bool, Option(help="Follow each tag through time.")] = True,
    height: Height = None,
    model_file: ModelFile = None,
    same_site: SameSite = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="POSITIONS.csv", help="Add the positions to this table."),
    ] = None,
    count: Annotated[int | None, Option(min=1, metavar="N", help="Stop after N positions.")] = None,
    as_json: Json = False,
    show_map: maps.ShowMap = False,
    floor_plan: maps.FloorPlan = None,
    plan_width: maps.PlanWidth = None,
    plan_extent: maps.PlanExtent = None,
    listen: maps.Listen = None,
    browser: maps.Browser = True,
    url: mqtt.Url = None,
    prefix: mqtt.Prefix = PREFIX,
    subscribe: Annotated[
        list[str] | None,
        Option(metavar="FILTER", help="Ranges to take; may be repeated. Default: PREFIX/ranges/+."),
    ] = None,
    home_assistant: Annotated[
        bool, Option("--home-assistant", help="Announce each tag to Home Assistant.")
    ] = False,
    discovery_prefix: Annotated[
        str, Option(metavar="TOPIC", help="As it is set in Home Assistant.")
    ] = "homeassistant",
    password_file: mqtt.PasswordFile = None,
    plain_password: mqtt.PlainPassword = False,
    ca_file: mqtt.CaFile = None,
    cert_file: mqtt.CertFile = None,
    key_file: mqtt.KeyFile = None,
) -> None:
    """Show positions as sessions arrive from a board, a replay or a broker. Ctrl-C stops.

    With --map they are shown in a browser too, and with --mqtt published.
    """
    from .. import walk
    from ..live import streams
    from ..live.loop import follow
    from ..monitor.positions import recording, shown
    from ..positioning.geometry import Geometry
    from ..positioning.live import Tags
    from ..positioning.locate import warn_of_flags

    subscribes = url is not None and not (port or replay or simulate)
    if more_data and not replay:
        raise UserError(f"Put --replay, --port or --subscribe before {more_data[0]}.")
    if bool(port) + bool(replay) + simulate + bool(subscribe) > 1:
        raise UserError("Give only one of --port, --replay, --simulate and --subscribe.")
    if url is None and (subscribe or home_assistant):
        raise UserError("--subscribe and --home-assistant need a broker. Give --mqtt URL too.")
    if send and (replay or simulate or subscribes):
        raise UserError("--send types into a board's port. Leave it out, or give --port.")
    if tag and subscribes:
        raise UserError("Tags on a broker are named by their topics. Leave out --tag.")
    if not speed > 0 or (speed != 1 and not replay):
        raise UserError("--speed takes a factor above 0, and is for --replay.")
    if simulate and (site or anchors or height is not None):
        raise UserError("--simulate has anchors of its own. Leave out those that you gave.")
    mqtt.check_tag(tag)
    prefix, discovery_prefix = checked_prefix(prefix), checked_prefix(discovery_prefix)
    filters = sorted({*map(checked_filter, subscribe or [f"{prefix}/{RANGES}/+"])})
    connection = mqtt.connection_of(
        url, password_file, plain_password, ca_file, cert_file, key_file
    )
    locator = Geometry(walk.ANCHORS) if simulate else locator_of(site, anchors, height)
    model = model_of(model_file, site, same_site or simulate)

    if connection and subscribes:
        from ..mqtt.ranges import Subscription

        stream = Subscription(connection, filters).sessions()
    elif replay:
        rows = _replayed(replay + (more_data or []), tag, locator, model)
        if track and not (track := all("time_s" in row for row in rows)):
            log.info("The data have no time_s, so each scan is placed by itself.")
        stream = streams.paced(streams.named(rows, tag, streams.REPLAYED), speed)
    elif simulate:
        stream = _simulated(tag)
    else:
        stream = _from_board(port, send, tag)
    if model:
        stream = streams.with_estimates(stream, model)

    sinks: list[Sink] = []
    with ExitStack() as stack:
        if connection:
            from ..mqtt.home_assistant import Discovery
            from ..mqtt.positions import Publisher

            if home_assistant:
                source = filters if subscribes else [platform.node(), port, replay, tag]
                sinks.append(Discovery(connection, prefix, str(source), discovery_prefix))
            sinks.append(Publisher(stack.enter_context(connection), prefix))
        map_options = show_map, floor_plan, plan_width, plan_extent, listen, browser
        live_map = stack.enter_context(maps.map_of(locator, *map_options, simulate))
        sinks += [live_map] if live_map else []
        if live_map and replay and not count:
            stream = streams.then_silent(stream)
        if output:
            sinks.append(stack.enter_context(recording(output)))
        sinks.append(stack.enter_context(shown(as_json)))
        stack.enter_context(closing(stream))
        flags = follow(stream, Tags(locator, track), sinks, count, speed)
    warn_of_flags({flag: count for flag, count in flags.items() if flag})
    log.info(
        "%s, by %s%s.", counted(flags.total(), "position"), locator.method, ", tracked" * track
    )


def _replayed(
    data: list[Path], tag: str | None, locator: "Locator", model: "Model | None"
) -> "list[Session]":
    from .. import readers
    from ..live import streams
    from ..positioning.locate import checked_scans
    from ..ranging.predict import estimates, require_inputs, warn_of_misfits

    rows = readers.read(data)
    if model:
        require_inputs(rows, model)
        warn_of_misfits(rows, model)
    if tag:
        streams.require_one_tag(rows)
    checked_scans([*estimates(rows, model)] if model else rows, locator)
    return rows


def _simulated(tag: str | None) -> "Stream":
    from .. import simulation, walk
    from ..live import streams
    from ..monitor import sources

    log.info("These data are simulated.")
    rows = streams.named(walk.walk(), tag, streams.SIMULATED)
    return streams.in_background(sources.from_virtual_board(rows, None, True, simulation.SESSION_S))


def _from_board(port: str | None, send: str | None, tag: str | None) -> "Stream":
    from ..device.discovery import choose_port
    from ..live import streams
    from ..monitor import sources

    board = port or choose_port("initiator")
    sessions = sources.from_port(board, send=send)
    return streams.in_background(streams.named_by_board(sessions, tag, str(board)))

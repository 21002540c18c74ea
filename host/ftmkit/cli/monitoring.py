"""The command that watches a board."""

from collections.abc import Iterable
from contextlib import closing, nullcontext, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import UserError, log
from ..mqtt.topics import PREFIX, checked_prefix
from . import mqtt_options as mqtt
from .locators import AnchorsFile, Height, SiteFile, locator_of
from .options import Json, ModelFile, Native, PortName, SameSite, Send, Window


def monitor(
    more_data: Annotated[list[Path] | None, Argument(hidden=True, metavar="")] = None,
    port: PortName = None,
    send: Send = None,
    replay: Annotated[
        list[Path] | None,
        Option(metavar="DATA...", help="Run these data through the virtual board, at full speed."),
    ] = None,
    simulate: Annotated[
        bool, Option("--simulate", help="Run the virtual board on a simulated site.")
    ] = False,
    model_file: ModelFile = None,
    same_site: SameSite = False,
    window_s: Window = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", "--record", metavar="TABLE.csv", help="Record to this table."),
    ] = None,
    count: Annotated[int | None, Option(min=1, metavar="N", help="Stop after N sessions.")] = None,
    site: SiteFile = None,
    anchors: AnchorsFile = None,
    height: Height = None,
    native: Native = True,
    as_json: Json = False,
    tag: mqtt.TagName = None,
    url: mqtt.Url = None,
    prefix: mqtt.Prefix = PREFIX,
    password_file: mqtt.PasswordFile = None,
    plain_password: mqtt.PlainPassword = False,
    ca_file: mqtt.CaFile = None,
    cert_file: mqtt.CertFile = None,
    key_file: mqtt.KeyFile = None,
) -> None:
    """Show own_est and the filtered range beside dist_est as sessions arrive. Ctrl-C stops.

    With --mqtt they are published too.
    """
    from .. import readers, simulation
    from ..data.table import Session
    from ..device.discovery import choose_port
    from ..live import streams
    from ..monitor import sources
    from ..monitor.recorder import recorded
    from ..monitor.show import Screen
    from ..ranging.filtering import checked_window_s, warn_of_no_times
    from ..ranging.model import load_model
    from ..ranging.predict import require_inputs, warn_of_flags, warn_of_misfits
    from ..ranging.score import Score

    if more_data and not replay:
        raise UserError(f"Put --replay or --port before {more_data[0]}.")
    if bool(port) + bool(replay) + simulate > 1:
        raise UserError("Give only one of --port, --replay and --simulate.")
    if send and (replay or simulate):
        raise UserError("--send types into a board's port. Leave it out, or give --port.")
    if (locating := site or anchors or height is not None) and not replay:
        raise UserError(
            "--site and --anchors go on the virtual board of --replay. A real one gets them from "
            "`ftmkit flash`, and `ftmkit locate live` finds positions on the host."
        )
    locator, screen = locator_of(site, anchors, height) if locating else None, Screen(as_json)
    mqtt.check_tag(tag)
    prefix = checked_prefix(prefix)
    connection = mqtt.connection_of(
        url, password_file, plain_password, ca_file, cert_file, key_file
    )
    needs_name = bool(tag or connection)
    model = load_model(model_file, same_site or simulate) if model_file else None
    window = checked_window_s(window_s)
    if replay:
        data = replay + (more_data or [])
        if output and output.resolve() in [path.resolve() for path in data]:
            raise UserError(f"{output} is being replayed. Record to another table.")
        rows = readers.read(data, output=output)
        if model or not (site or connection):  # either may have a use for RSSI alone
            require_inputs(rows, model)
        warn_of_misfits(rows, model)
        if window_s:
            warn_of_no_times(rows)
        if connection and not all("time_s" in row for row in rows):
            log.warning("The data have no time_s to track by. Give `locate live` --no-track.")
        if tag:
            streams.require_one_tag(rows)
        if needs_name:
            rows = [*streams.named(rows, tag, streams.REPLAYED)]
        source = sources.from_virtual_board(
            rows, model, native, 0, locator, screen.on_position, window
        )
    elif simulate:
        log.info("These data are simulated.")
        rounds = simulation.simulate(simulation.SITE_M, sweeps=None)
        if needs_name:
            rounds = streams.named(rounds, tag, streams.SIMULATED)
        source = sources.from_virtual_board(
            rounds, model, native, simulation.SESSION_S, window_s=window
        )
    else:
        board = port or choose_port("initiator")
        source = sources.from_port(board, model, send, screen.on_position, window_s)
        if needs_name:
            source = streams.named_by_board(source, tag, str(board))

    score = Score()
    with connection or nullcontext(), closing(source), suppress(KeyboardInterrupt):
        sessions: Iterable[Session] = islice(source, count)
        if connection:
            from ..mqtt.ranges import published

            sessions = published(sessions, connection, prefix)
        screen.show(map(score.add, recorded(sessions, output) if output else sessions))
    warn_of_flags(score.flags)
    log.info("%s", score)

"""The commands that show sessions and positions as they arrive."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import UserError
from ..live.job import POSITIONS, RANGES, Job, parts_of
from ..mqtt.topics import PREFIX, checked_prefix
from .groups import grouped
from .locators import (
    AnchorsFile,
    Calibrate,
    Height,
    Motion,
    RoomsFile,
    SiteFile,
    locator_of,
    model_of,
)
from .options import Json, ModelFile, Native, SameSite, Window


@dataclass
class Broker:
    url: Annotated[
        str | None,
        Option("--mqtt", metavar="URL", help="A broker: mqtt://[USER@]HOST[:PORT], or mqtts://."),
    ] = None
    password_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="Holds the broker's password. Default: $FTMKIT_MQTT_PASSWORD."),
    ] = None
    plain_password: Annotated[
        bool, Option("--plain-password", help="Let the password cross the network without TLS.")
    ] = False
    ca_file: Annotated[
        Path | None,
        Option(metavar="CA.pem", help="Signed the broker's certificate. Default: the system's."),
    ] = None
    cert_file: Annotated[
        Path | None, Option(metavar="CERT.pem", help="A certificate to log in with.")
    ] = None
    key_file: Annotated[Path | None, Option(metavar="KEY.pem", help="That certificate's key.")] = (
        None
    )


@dataclass
class Common:
    more_data: Annotated[list[Path] | None, Argument(hidden=True, metavar="")] = None
    model_file: ModelFile = None
    same_site: SameSite = False
    site: SiteFile = None
    anchors: AnchorsFile = None
    height: Height = None
    output: Annotated[
        Path | None,
        Option("--output", "-o", "--record", metavar="TABLE.csv", help="Record to this table."),
    ] = None
    count: Annotated[int | None, Option(min=1, metavar="N", help="Stop after N.")] = None
    as_json: Json = False
    tag: Annotated[
        str | None, Option(metavar="NAME", help="Names a cabled tag, or picks one of a gateway's.")
    ] = None
    prefix: Annotated[
        str, Option(metavar="TOPIC", help="What topics start with, such as ftmkit/floor2.")
    ] = PREFIX


def _monitor(
    common: Common,
    broker: Broker,
    window_s: Window = None,
    native: Native = True,
    track: Annotated[bool, Option(help="With --replay and --anchors, track as a tag does.")] = True,
    motion: Motion = "walking",
    **parts: Any,
) -> None:
    """Show own_est and the filtered range beside dist_est as sessions arrive. Ctrl-C stops.

    With --mqtt they are published too.
    """
    from ..live.run import show_ranges
    from ..positioning.track import require_motion
    from ..ranging.filtering import checked_window_s

    if (common.site or common.anchors or common.height is not None) and not _replay(parts).replay:
        raise UserError(
            "--site and --anchors go on the virtual board of --replay. A real one gets them from "
            "`ftmkit flash`, and `ftmkit locate live` finds positions on the host."
        )
    checked_window_s(window_s)
    tracking = {"track": track, "motion": require_motion(motion)}
    job = _job(RANGES, common, broker, parts, window_s=window_s, native=native, **tracking)
    show_ranges(job, [*parts.values()])


def _live(
    common: Common,
    broker: Broker,
    track: Annotated[bool, Option(help="Follow each tag through time.")] = True,
    motion: Motion = "walking",
    rooms: RoomsFile = None,
    calibrate: Calibrate = True,
    **parts: Any,
) -> None:
    """Show positions as sessions arrive from a board, a replay or a broker. Ctrl-C stops.

    With --map they are shown in a browser too, and with --mqtt published.
    """
    from ..live.run import show_positions
    from ..positioning.track import require_motion
    from ..rooms import read_rooms

    drawn = read_rooms(rooms) if rooms else []
    tracking = {"track": track, "motion": require_motion(motion)}
    job = _job(POSITIONS, common, broker, parts, rooms=drawn, calibrates=calibrate, **tracking)
    show_positions(job, [*parts.values()])


monitor, live = grouped(_monitor, *parts_of(RANGES)), grouped(_live, *parts_of(POSITIONS))


def _job(mode: str, given: Common, broker: Broker, parts: dict[str, Any], **more: Any) -> Job:
    if given.more_data:  # --replay takes all the names that a shell's * gives
        if not _replay(parts).replay:
            raise UserError(f"Put --replay, or another option, before {given.more_data[0]}.")
        _replay(parts).replay += given.more_data
    job = Job(mode, tag=given.tag, count=given.count, as_json=given.as_json, **more)
    job.recording, job.prefix = given.output, checked_prefix(given.prefix)
    if broker.url is not None:
        from ..mqtt.broker import broker_at
        from ..mqtt.connection import Connection

        job.connection = Connection(broker_at(**vars(broker)))
    elif broker != Broker():
        raise UserError("Passwords and certificates are for a broker. Give --mqtt URL too.")
    if given.site or given.anchors or given.height is not None:
        job.locator = locator_of(given.site, given.anchors, given.height, job.calibrates)
    site = given.site if mode == POSITIONS else None  # a tag runs a model beside its site
    job.model = model_of(given.model_file, site, given.same_site)
    return job


def _replay(parts: dict[str, Any]) -> Any:
    return next(each for each in parts.values() if hasattr(each, "replay"))

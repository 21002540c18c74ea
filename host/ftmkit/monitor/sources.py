"""Where sessions come from: a port, or the virtual board."""

import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import Final, cast

from ftmtag.range_filter import WINDOW_S
from ftmtag.settings import RESPONDER

from ..data.messages import Hello, PositionRow
from ..data.table import Session, number_in
from ..device import advice, feed, gateways
from ..device.interpreter import NoInterpreter, find_interpreter
from ..device.link import Link
from ..device.ports import Port
from ..device.virtual import VirtualBoard
from ..errors import UserError, log
from ..positioning.locate import Locator
from ..positioning.on_tag import for_tag
from ..positioning.tag_positions import TagPositions
from ..positioning.track import WALKING
from ..ranging import setups
from ..ranging.filtering import Filter
from ..ranging.model import Model
from ..ranging.predict import estimates, without_estimate
from ..readers.placeholders import Placeholders
from .commentary import Commentary
from .remote import RemoteBoards

Sessions = Generator[Session, None, None]
# Called with the tag's own position, after the last session of each sweep.
OnPosition = Callable[[PositionRow], object]
OnHello = Callable[[Hello], object]

# The virtual radio gets placeholders for these, so they are taken from the replayed row.
_FROM_DATA = {"time_s", "scan", "anchor", "anchor_name", "channel", "status"}
_LABELS: Final = ("time_s", "scan", "run", "tag")


def from_port(
    port: Port | str | Sequence[Port | str],
    model: Model | None = None,
    send: str | None = None,
    on_position: OnPosition = lambda position: None,
    window_s: float | None = None,
    on_hello: OnHello = lambda hello: None,
    tag: str | None = None,
) -> Sessions:
    """Yield the sessions of a board as they arrive, until the generator is closed.

    Args:
        port: The serial port, such as "/dev/ttyUSB0", of a tag or a gateway. Or several gateways'.
        model: Estimate on the host with this model, in place of the board's estimate. Without one,
            another firmware's sessions get the built-in estimate.
        send: The command that starts a session, for a firmware that waits for one.
        on_position: Called with each position that the tag finds.
        window_s: Filter on the host over so many seconds, in place of the board's filter.
        on_hello: Called with each of the board's greetings, and those of tags behind a gateway.
        tag: The name or MAC of the one tag to take from a gateway. The default is all boards.
    """
    ports = [port] if isinstance(port, Port | str) else port
    remote = RemoteBoards(tag, model.set_up if model else None, on_position, on_hello)
    with gateways.opened(ports, command=send) as links:
        if model:
            log.info("own_est is computed on the host, by %s, not by the board.", model.name)
        hello, host_filter = Hello(), cache(Filter)

        def sessions() -> Sessions:
            nonlocal hello
            for row, hello in heard:  # noqa: B007
                yield row

        try:
            with closing(_sessions(links, remote, model, on_position, on_hello)) as heard:
                for row in estimates(sessions(), model) if model else sessions():
                    if window_s is not None or "own_filtered_m" not in row:
                        row = host_filter(window_of(hello, model, window_s)).add(row)
                    yield row
        finally:
            remote.sum_up()
            for link in links:
                if str(link.skips):
                    log.warning("%s: %s.", link.port, link.skips)


def window_of(hello: Hello, model: Model | None = None, given_s: float | None = None) -> float:
    """The board's own, unless another is given. An estimate from RSSI is not filtered."""
    if model.rssi_only if model else hello.get("model", "").startswith("rssi-"):
        return 0
    return float(hello.get("window_s", WINDOW_S)) if given_s is None else given_s


def _sessions(
    links: list[Link],
    remote: RemoteBoards,
    model: Model | None,
    on_position: OnPosition,
    on_hello: OnHello,
) -> Generator[tuple[Session, Hello], None, None]:
    """Each with its board's greeting. `model` is the one that the host will apply."""
    commentary, warn_at, start_s = Commentary(), dict.fromkeys(links, 1), time.monotonic()
    for link, message in gateways.merged(links):
        faults = link.skips.lost + link.skips.counts.total() + len(link.skips.remarks)
        if faults >= warn_at[link]:
            log.warning("%s so far: %s.", link.port, link.skips)
            warn_at[link] = 10 * faults  # a bad cable must not flood the screen
        match message:
            case "hello", hello:
                _require_use(link, alone=len(links) == 1)
                if not link.is_gateway or "boot" in hello:  # or it greets by radio too
                    commentary.on_hello(hello, link.crash)
                on_hello(hello)
            case "radio", line:
                for row, hello in remote.sessions(line):
                    for each in links:
                        each.period_s = max(each.period_s, number_in(row, "period_s"))
                    yield row, hello
            case "note", note if not link.is_gateway:
                commentary.on_note(note)
            case "position", position:
                commentary.on_position(position)
                on_position(position)
            case "other", row:
                row = Placeholders().in_log(row)
                commentary.on_other_format(link.writer, built_in=not model)
                commentary.on_session(row, model.set_up if model else {})
                if link.hello or "time_s" not in row:  # a note has the tag's time; use one clock
                    row["time_s"] = round(time.monotonic() - start_s, 3)
                yield row if model else next(estimates([row], None)), link.hello
            case "ftm", row:
                set_up = model.set_up if model else setups.of_model_on(link.hello)
                commentary.on_session(row, set_up)
                yield row, link.hello


def _require_use(link: Link, alone: bool) -> None:
    if link.hello.get("role") == RESPONDER and not link.is_gateway:
        introduction = advice.introduction(link.hello)
        raise UserError(f"{link.port} is a responder. {advice.NO_UPLINK} {introduction}.")
    if not (alone or link.is_gateway):  # its sessions would come by cable and by radio
        raise UserError(f"Several ports must all be gateways, and {link.port} is a tag.")


def from_virtual_board(
    rows: Iterable[Session],
    model: Model | None,
    native: bool = True,
    session_s: float = 0,
    locator: Locator | None = None,
    on_position: OnPosition = lambda position: None,
    window_s: float = WINDOW_S,
    track: bool = True,
    motion: str = WALKING,
) -> Sessions:
    """The firmware's answers to `rows`. With no MicroPython, the host's, and a warning says so."""
    site = for_tag(locator).files if locator else None
    try:
        interpreter = find_interpreter()
    except NoInterpreter as reason:
        log.warning("No virtual board: %s. Showing the host reference instead.", reason)
        tag = locator and TagPositions(locator, track, motion)
        for sweep in feed.sweeps(estimates(rows, model, window_s)):
            for row in sweep:
                time.sleep(session_s)
                yield row
                if tag and (found := tag.add(row, ends_sweep=row is sweep[-1])):
                    on_position(_labelled(found, row))
        return
    if not native:
        interpreter = replace(interpreter, arch=None)
    code = f"viper ({interpreter.arch})" if interpreter.arch else "bytecode (no native emitter)"
    commentary = Commentary()
    with VirtualBoard(interpreter, model, site) as board, closing(Link(board.port)) as link:
        board.start(rows, session_s, window_s, motion, track)
        for message in link.messages(board.alive):
            if link.skips.lost or link.skips.counts:
                break  # the answers could no longer be matched to the rows
            match message:
                case "ftm", session:
                    answer = {key: value for key, value in session.items() if key not in _FROM_DATA}
                    fed = without_estimate(board.fed.popleft())
                    row = cast(Session, {"status": "ok", **fed, **answer})
                    yield row
                case "position", position:
                    commentary.on_position(position)
                    on_position(_labelled(position, row))
                case "hello", hello if "boot" in hello:
                    for part in ("model", "site"):
                        if fault := advice.spoken(hello.get(f"{part}_error", "")):
                            raise UserError(f"The virtual board cannot use the {part}: {fault}.")
                    runs_on = f"MicroPython {interpreter.version}, {code}"
                    log.info("%s; %s.", advice.introduction(hello), runs_on)
        if board.crashed or board.fed:
            raise UserError(f"The virtual board failed: {' '.join(link.other_text) or link.skips}")


def _labelled(position: PositionRow, last: Session) -> PositionRow:
    """A replayed sweep's position, with the labels of its last row in place of the board's."""
    found = {name: value for name, value in position.items() if name not in _LABELS}
    return cast(PositionRow, {name: last[name] for name in _LABELS if name in last} | found)

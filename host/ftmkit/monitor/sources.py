"""Where sessions come from: a port, or the virtual board."""

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import Final, cast

from ftmtag.range_filter import WINDOW_S
from ftmtag.settings import RESPONDER

from ..data.messages import Hello, PositionRow
from ..data.scans import Scan
from ..data.table import Session
from ..device import advice, feed
from ..device.interpreter import NoInterpreter, find_interpreter
from ..device.link import Link
from ..device.ports import Port
from ..device.virtual import VirtualBoard
from ..errors import UserError, log
from ..positioning.fixes import row_of
from ..positioning.locate import Locator
from ..positioning.on_tag import for_tag
from ..positioning.readings import as_named
from ..ranging import setups
from ..ranging.filtering import Filter
from ..ranging.model import Model
from ..ranging.predict import estimates, without_estimate
from ..readers.placeholders import Placeholders
from .commentary import Commentary

Sessions = Generator[Session, None, None]
# Called with the tag's own position, after the last session of each sweep.
OnPosition = Callable[[PositionRow], object]
OnHello = Callable[[Hello], object]

# The virtual radio gets placeholders for these, so they are taken from the replayed row.
_FROM_DATA = {"time_s", "scan", "anchor", "anchor_name", "channel", "status"}
_LABELS: Final = ("time_s", "scan", "run", "tag")


def from_port(
    port: Port | str,
    model: Model | None = None,
    send: str | None = None,
    on_position: OnPosition = lambda position: None,
    window_s: float | None = None,
    on_hello: OnHello = lambda hello: None,
) -> Sessions:
    """Yield the sessions of a board as they arrive, until the generator is closed.

    Args:
        port: The serial port, such as "/dev/ttyUSB0".
        model: Estimate on the host with this model, in place of the board's estimate. Without one,
            another firmware's sessions get the built-in estimate.
        send: The command that starts a session, for a firmware that waits for one.
        on_position: Called with each position that the tag finds.
        window_s: Filter on the host over so many seconds, in place of the board's filter.
        on_hello: Called with each of the board's greetings.
    """
    with closing(Link(port, command=send)) as link:
        if model:
            log.info("own_est is computed on the host, by %s, not by the board.", model.name)
        sessions, host_filter = _sessions(link, model, on_position, on_hello), cache(Filter)
        try:
            for row in estimates(sessions, model) if model else sessions:
                if window_s is not None or "own_filtered_m" not in row:
                    row = host_filter(window_of(link.hello, model, window_s)).add(row)
                yield row
        finally:
            if str(link.skips):
                log.warning("%s: %s.", link.port, link.skips)


def window_of(hello: Hello, model: Model | None = None, given_s: float | None = None) -> float:
    """The board's own, unless another is given. An estimate from RSSI is not filtered."""
    if model.rssi_only if model else hello.get("model", "").startswith("rssi-"):
        return 0
    return float(hello.get("window_s", WINDOW_S)) if given_s is None else given_s


def _sessions(
    link: Link, model: Model | None, on_position: OnPosition, on_hello: OnHello
) -> Sessions:
    """`model` is the one that the host will apply."""
    commentary, warn_at, start_s = Commentary(), 1, time.monotonic()
    for message in link.messages():
        faults = link.skips.lost + link.skips.counts.total() + len(link.skips.remarks)
        if faults >= warn_at:
            log.warning("%s so far: %s.", link.port, link.skips)
            warn_at = 10 * faults  # a bad cable must not flood the screen
        match message:
            case "hello", hello:
                if hello.get("role") == RESPONDER:
                    raise UserError(
                        f"{link.port} is a responder, which measures nothing. "
                        f"Monitor the initiator. {advice.introduction(hello)}."
                    )
                commentary.on_hello(hello, link.crash)
                on_hello(hello)
            case "note", note:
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
                yield from [row] if model else estimates([row], None)
            case "ftm", row:
                set_up = model.set_up if model else setups.of_model_on(link.hello)
                commentary.on_session(row, set_up)
                yield row


def from_virtual_board(
    rows: Iterable[Session],
    model: Model | None,
    native: bool = True,
    session_s: float = 0,
    locator: Locator | None = None,
    on_position: OnPosition = lambda position: None,
    window_s: float = WINDOW_S,
) -> Sessions:
    """The firmware's answers to `rows`. With no MicroPython, the host's, and a warning says so."""
    site = for_tag(locator).files if locator else None
    try:
        interpreter = find_interpreter()
    except NoInterpreter as reason:
        log.warning("No virtual board: %s. Showing the host reference instead.", reason)
        for sweep in feed.sweeps(estimates(rows, model, window_s)):
            for row in sweep:
                time.sleep(session_s)
                yield row
            if locator:
                on_position(_hosts_position(sweep, locator))
        return
    if not native:
        interpreter = replace(interpreter, arch=None)
    code = f"viper ({interpreter.arch})" if interpreter.arch else "bytecode (no native emitter)"
    commentary = Commentary()
    with VirtualBoard(interpreter, model, site) as board, closing(Link(board.port)) as link:
        board.start(rows, session_s, window_s)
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


def _hosts_position(sweep: list[Session], locator: Locator) -> PositionRow:
    scan = Scan()
    for row in sweep:
        scan.add({}, locator.reading(as_named(row, locator.macs)))
    fix = locator.locate([scan])[0]._replace(distances_m={})
    return _labelled(row_of(scan, fix), sweep[-1])


def _labelled(position: PositionRow, last: Session) -> PositionRow:
    """A replayed sweep's position, with the labels of its last row in place of the board's."""
    found = {name: value for name, value in position.items() if name not in _LABELS}
    return cast(PositionRow, {name: last[name] for name in _LABELS if name in last} | found)

"""Where sessions come from: a port, or the virtual board."""

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import cache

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
from ..readers.serial_log import OTHER
from .commentary import Commentary

Sessions = Generator[Session, None, None]
# It is told the tag's own position, after the last session of each sweep.
OnPosition = Callable[[Session], object]

# The virtual radio is told stand-ins for these, so the replayed row has the real ones.
_FROM_DATA = ("time_s", "scan", "anchor", "anchor_name", "channel", "status")
_OF_A_POSITION = ("time_s", "scan", "run", "tag")


def from_port(
    port: Port | str,
    model: Model | None = None,
    send: str | None = None,
    on_position: OnPosition = lambda position: None,
    window_s: float | None = None,
    on_hello: Callable[[Session], object] = lambda hello: None,
) -> Sessions:
    """A board's sessions. With `model`, the host's estimate takes the place of the board's.

    It does so too for lines that are not ftmkit's. `send` is the command that starts a session.
    With `window_s`, the host's filter takes the place of the board's.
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
    link: Link, model: Model | None, on_position: OnPosition, on_hello: Callable[[Session], object]
) -> Sessions:
    """`model` is the one that the host will apply."""
    commentary, warn_at, start_s = Commentary(), 1, time.monotonic()
    for kind, fields in link.messages():
        if (
            faults := link.skips.lost + link.skips.counts.total() + len(link.skips.remarks)
        ) >= warn_at:
            log.warning("%s so far: %s.", link.port, link.skips)
            warn_at = 10 * faults  # a bad cable must not flood the screen
        if kind == "hello":
            _require_sessions(link)
            commentary.on_hello(fields, link.crash)
            on_hello(fields)
        elif kind == "note":
            commentary.on_note(fields)
        elif kind == "position":
            commentary.on_position(fields)
            on_position(fields)
        elif kind == OTHER:
            fields = Placeholders().in_log(fields)
            commentary.on_other_format(link.writer, built_in=not model)
            commentary.on_session(fields, model.set_up if model else {})
            if link.hello or "time_s" not in fields:  # a note has the tag's time; keep to one clock
                fields["time_s"] = round(time.monotonic() - start_s, 3)
            yield from [fields] if model else estimates([fields], None)
        else:
            commentary.on_session(fields, model.set_up if model else setups.of_model_on(link.hello))
            yield fields


def _require_sessions(link: Link) -> None:
    if link.hello.get("role") == RESPONDER:
        raise UserError(
            f"{link.port} is a responder, which measures nothing. Monitor the initiator. "
            f"{advice.introduction(link.hello)}."
        )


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
        for kind, fields in link.messages(board.alive):
            for part in ("model", "site"):
                if fault := fields.get(f"{part}_error"):
                    fault = advice.spoken(fault)
                    raise UserError(f"The virtual board cannot use the {part}: {fault}.")
            if link.skips.lost or link.skips.counts:
                break  # the answers could no longer be matched to the rows
            if kind == "ftm":
                answer = {name: fields[name] for name in fields if name not in _FROM_DATA}
                yield (row := {"status": "ok"} | without_estimate(board.fed.popleft()) | answer)
            elif kind == "position":
                commentary.on_position(fields)
                on_position(_of_sweep(row, fields))
            elif "boot" in fields:
                runs_on = f"MicroPython {interpreter.version}, {code}"
                log.info("%s; %s.", advice.introduction(fields), runs_on)
        if board.crashed or board.fed:
            raise UserError(f"The virtual board failed: {' '.join(link.other_text) or link.skips}")


def _hosts_position(sweep: list[Session], locator: Locator) -> Session:
    scan = Scan()
    for row in sweep:
        scan.add({}, locator.reading(as_named(row, locator.macs)))
    fix = locator.locate([scan])[0]._replace(distances_m={})
    return _of_sweep(sweep[-1], row_of(scan, fix))


def _of_sweep(last: Session, position: PositionRow) -> Session:
    """A replayed sweep's position, with the labels of its last row in place of the board's."""
    found = {name: position[name] for name in position if name not in _OF_A_POSITION}
    return {name: last[name] for name in _OF_A_POSITION if name in last} | found

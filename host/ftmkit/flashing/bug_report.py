"""`doctor --report`: the checks and a self-test, as Markdown that names no network and no MAC."""

import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import groupby

from ftmtag import FTM_API, VERSION

from ..device import bundle
from ..device.ports import Port, usb_ports
from ..energy import session_s
from ..errors import UserError, log
from ..text import printable
from . import repl
from .check import Check
from .doctor import BY_RADIO

_TOOLS = ("esptool", "mpremote", "mpy-cross", "pyserial")
_PRIVATE = ("name", "mac", "tag")  # of a greeting's fields
# A port's name may hold a MAC.
_MAC_OR_PORT = re.compile(r"(?i)/dev/[^\s,]*\w|([0-9a-f]{2}:){5}[0-9a-f]{2}")
_COLUMNS = (
    *("anchor", "channel", "anchor_mhz", "session_mhz", "frames", "status", "ms", "expected_ms"),
    *("readings", "dist_est_cm", "least_rtt_ps", "rssi_dbm"),
)


def report_lines(found: Sequence[tuple[str | None, Check]]) -> list[str]:
    lines = ["# ftmkit doctor", ""]
    lines += _listed(
        {"ftmkit": VERSION, "firmware": bundle.digest(), "python": platform.python_version()}
        | {"system": platform.platform()}
        | {tool: version(tool) for tool in _TOOLS}
    )
    for number, (port, group) in enumerate(groupby(found, lambda each: each[0]), 1):
        title = port if port == BY_RADIO else f"Board {number}"
        lines += ["", f"## {title}", "", *_of_board(port, [check for _, check in group])]
    return [_MAC_OR_PORT.sub("...", printable(line)) for line in lines]


def _of_board(port: str | None, checks: Sequence[Check]) -> Iterator[str]:
    for each in usb_ports():
        if each.device == port:
            yield f"- USB: {each.vid:04x}:{each.pid:04x}"
    for check in checks:
        yield f"- {'ok' if check.ok else 'FAIL'}, {check.name}: {check.public or check.text}"
    hello = next((check.hello for check in checks if check.hello), None)
    macs = [mac for check in checks for mac in check.anchors]
    if hello:
        yield from ("", "### Greeting", "")
        yield from _listed({key: value for key, value in hello.items() if key not in _PRIVATE})
    # Only a tag gets the self-test, so that a responder stays on the air.
    if port and hello and hello.get("image") == FTM_API and "tag" in hello:
        log.info("Running the self-test on %s, which restarts the tag ...", port)
        yield from ("", "### Self-test", "")
        try:
            yield from _self_test(Port(port), macs)
        except UserError as error:
            yield from ("", f"It did not finish. {error}")


def _self_test(port: Port, macs: list[str]) -> Iterator[str]:
    with repl.entered(port) as prompt:
        if not prompt:
            raise UserError("The tag does not stop for Ctrl-C.")
        system = repl.inspect(prompt)
        yield from _listed({"revision": system.chip.revision, "frozen": system.frozen})
        prompt.exec(f"import ftm, ftmtag.selftest; findings = ftmtag.selftest.findings({macs!a})")
        yield from _listed(dict(sorted(prompt.eval("next(findings)").items())))
        yield from ("", _row(_COLUMNS), _row(["---"] * len(_COLUMNS)))
        while session := prompt.eval("next(findings, None)"):
            session["expected_ms"] = round(1000 * session_s(session["frames"]))
            yield _row([session[name] for name in _COLUMNS])


def _listed(facts: Mapping[str, object]) -> list[str]:
    return [f"- {key}: {value}" for key, value in facts.items()]


def _row(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"

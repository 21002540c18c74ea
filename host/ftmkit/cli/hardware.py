"""Commands that prepare a real board."""

import json
import sys
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Context, Option

from ..boards import DEFAULT, board_named
from ..errors import UserError, log
from ..text import counted, printable
from .groups import grouped
from .locators import AnchorsFile, Height, SiteFile, locator_of
from .options import BoardName, Json, PortName, SameSite
from .outputs import rendered, reserve, show

if TYPE_CHECKING:
    from ..flashing.flash import Result

_Names = Annotated[
    str | None, Option(metavar="A,B,C", help="Flash several boards in turn, so named.")
]
_Report = Annotated[
    Path | None,
    Option(metavar="FILE", help="Also run a self-test, and write what a bug report needs."),
]
_AnyPort = Annotated[
    str | None, Option("--port", metavar="PORT", help="Default: every USB serial port.")
]
_Forget = Annotated[
    str | None, Option(metavar="NAME|MAC", help="Only take a board off a gateway's list.")
]


def firmware(
    board: BoardName = DEFAULT,
    micropython: Annotated[
        Path, Option(metavar="DIR", help="MicroPython's source, at v1.28.0.")
    ] = Path("micropython"),
    container: Annotated[
        bool, Option("--container", help="Use Espressif's Docker image, not IDF_PATH.")
    ] = False,
) -> None:
    """Build MicroPython with the FTM module and the firmware, as build/ftmkit-BOARD.bin."""
    from ..flashing.build import build

    chosen = board_named(board)
    build(chosen, micropython, container)
    print(f"Wrote {chosen.image}. Next: make flash ROLE=responder")


@dataclass
class _Content:
    model_file: Annotated[
        Path | None, Option(metavar="MODEL.json", help="Default: the model that it has.")
    ] = None
    same_site: SameSite = False
    builtin: Annotated[bool, Option("--builtin", help="Take the model off the board.")] = False
    site: SiteFile = None
    anchors: AnchorsFile = None
    height: Height = None
    no_site: Annotated[
        bool, Option("--no-site", help="Take the site or the anchors off the board.")
    ] = False

    def loaded(self) -> dict[str, Any]:
        """As arguments of a Request."""
        from ..positioning.on_tag import for_tag
        from ..ranging.model import load_model

        located = self.site or self.anchors
        if self.height is not None and not located:
            raise UserError("--height belongs to the anchors. Give --anchors ANCHORS.csv with it.")
        model = load_model(self.model_file) if self.model_file else None
        site = for_tag(locator_of(self.site, self.anchors, self.height)) if located else None
        switches = {"same_site": self.same_site, "builtin": self.builtin, "no_site": self.no_site}
        return {"model": model, "site": site, **switches}


@dataclass
class _Settings:
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting, such as preset=fast."),
    ] = None
    motion: Annotated[
        str | None,
        Option(metavar="still|walking|driving", help="How the tag moves. Default: by its preset."),
    ] = None
    track: Annotated[
        bool | None,
        Option("--track/--no-track", help="A position after each range, or one fix a sweep."),
    ] = None

    def typed(self, role: str | None) -> dict[str, Any]:
        from ..flashing.settings import typed

        named = _given(role=role or None, motion=self.motion, track=self.track)
        return typed([*(self.assignments or []), *(f"{key}={each}" for key, each in named.items())])


@dataclass
class _Installation:
    defaults: Annotated[bool, Option("--defaults", help="Reset the other settings.")] = False
    image: Annotated[
        Path | None, Option(metavar="FILE", help="Write this image, even if the board has one.")
    ] = None
    new_image: Annotated[
        bool, Option("--new-image", help="Write the built or released image in any case.")
    ] = False
    stock: Annotated[bool, Option("--stock", help="Keep stock MicroPython: RSSI only.")] = False
    keep_main: Annotated[
        bool, Option("--keep-main", help="Leave main.py, for a program that imports ftm.")
    ] = False
    new_key: Annotated[
        bool, Option("--new-key", help="Replace the site key, as after losing a board.")
    ] = False
    native: Annotated[
        bool, Option("--native/--bytecode", help="Features and model as machine code or not.")
    ] = True


@grouped
def flash(
    *,
    role: Annotated[
        str | None, Option(metavar="initiator|responder", help="Default: the one that it has.")
    ] = None,
    port: PortName = None,
    names: _Names = None,
    board: Annotated[
        str | None, Option(metavar="NAME", help="A folder of boards/. Default: by the chip.")
    ] = None,
    content: _Content,
    given: _Settings,
    how: _Installation,
    yes: Annotated[bool, Option("--yes", "-y", help="Erase or change the role unasked.")] = False,
    as_json: Json = False,
) -> None:
    """Put the firmware, its settings, a model, and a site or anchors on a board."""
    from ..device.discovery import choose_port
    from ..device.ports import Port
    from ..flashing import flash as flashing
    from ..flashing import settings, sitting

    changes = given.typed(role)
    kind = board_named(board) if board else None
    request = flashing.Request(changes, kind, **content.loaded(), **vars(how))
    confirm = (lambda _: None) if yes else _confirm
    if names is None:
        meant = "initiator" if request.model or request.site else settings.role_meant(changes)
        chosen = Port(port) if port else choose_port(meant)
        return _show_flashed(chosen.name, flashing.flash(chosen, request, confirm), as_json)
    for each, result in sitting.flash_in_turn(
        sitting.names_in(names), port, request, confirm, _wait
    ):
        _show_flashed(each.name, result, as_json)


def _wait(request: str) -> None:
    print(request, file=sys.stderr, flush=True)
    if not sys.stdin.readline():
        raise UserError("The input ended. Use a terminal, or send a line for each board.")


def _show_flashed(port: str, result: "Result", as_json: bool) -> None:
    from ..device import advice
    from ..flashing import settings

    if as_json:
        print(json.dumps({"port": port} | asdict(result)))
    elif result.hello:
        print(printable(f"{port} reports: {advice.introduction(result.hello)}."))
        spelled = settings.spelled(result.settings, result.hello.get("trained_on"))
        print(printable(f"Settings of the {result.hello['role']}: {spelled}"))
        if result.hello.get("radio") == "rssi":
            log.info("%s", advice.STOCK)
    else:
        print(f"{port} has the module ftm, and its main.py is as it was.")
        log.info(
            "The firmware does not run, so nothing is confirmed. Ranger().model_error tells of "
            "the model, and the role and settings apply to ftm.main()."
        )


def _confirm(question: str) -> None:
    if not sys.stdin.isatty():
        raise UserError(f"{question} If so, add --yes (make: ARGS=--yes). Nothing is changed.")
    if not typer.confirm(printable(question), err=True):
        raise UserError("Nothing is changed.")


def doctor(
    context: Context,
    port: _AnyPort = None,
    report: _Report = None,
    forget: _Forget = None,
    as_json: Json = False,
) -> None:
    """Check the ports, the boards and what they hear, and name each remedy."""
    from ..data.outputs import replacing
    from ..flashing import inventory
    from ..flashing.bug_report import report_lines
    from ..flashing.doctor import examine

    if forget is not None:
        return inventory.forget(forget)
    reserve(context, report, "bug report")
    found, shown, heading = [], [], None
    with replacing(report) if report else nullcontext() as file:
        for name, check in examine(port):
            found.append((name, check))
            text = rendered(check.text)
            shown.append({"port": name, "name": check.name, "ok": check.ok, "text": text})
            if not as_json:
                if name != heading:
                    print(printable(heading := name or ""))
                mark = "ok" if check.ok else "FAIL"
                print(f"  {mark:4} {check.name:12} {text}", flush=True)
        if file:
            file.writelines(f"{rendered(line)}\n" for line in report_lines(found))
    if report:
        log.info("Wrote %s. It names no network and no MAC.", report)
    if as_json:
        print(json.dumps(shown))
    if not all(check.ok for _, check in found):
        raise typer.Exit(1)


@dataclass
class _Assumptions:
    anchors: Annotated[
        int | None, Option(min=1, max=16, metavar="N", help="Sessions in a sweep. Default: 4.")
    ] = None
    preset: Annotated[
        str | None, Option(metavar="precise|moving|fast", help="The tag's. Default: moving.")
    ] = None
    frames: Annotated[int | None, Option(metavar="N", help="Default: the preset's.")] = None
    paper: Annotated[bool, Option("--paper", help="The paper's tag, as in its Table II.")] = False
    board: BoardName = DEFAULT
    session: Annotated[
        float | None, Option(metavar="SECONDS", help="A session's length. Default: by its frames.")
    ] = None
    wake: Annotated[
        float | None, Option(metavar="SECONDS", help="What waking up takes. Default: 0.5.")
    ] = None
    sleep_ma: Annotated[float | None, Option(metavar="MA", help="Default: the board's.")] = None
    active_ma: Annotated[float | None, Option(metavar="MA", help="Default: the board's.")] = None


@grouped
def energy(
    period: Annotated[float, Option(metavar="SECONDS", help="From one sweep to the next.")],
    battery: Annotated[float, Option(metavar="MAH", help="The battery's capacity.")],
    given: _Assumptions,
    as_json: Json = False,
) -> None:
    """Give the average current and battery life of a tag in battery mode."""
    from ..energy import Tag, budget, caveats, currents, papers_tag
    from ..flashing.settings import typed

    named = _given(preset=given.preset or None, frames=given.frames)
    chosen = typed([f"{key}={value}" for key, value in named.items()])
    if given.paper and chosen:
        raise UserError("The paper's tag has no --preset or --frames. Leave out those or --paper.")
    board = board_named(given.board)
    power = currents(board, **_given(sleep_ma=given.sleep_ma, active_ma=given.active_ma))
    tag = papers_tag(board) if given.paper else Tag.of(chosen | {"period_s": period})
    tag = replace(tag, **_given(anchors=given.anchors, session_s=given.session, wake_s=given.wake))
    result = budget(power, tag, period, battery)
    remarks = [*map(rendered, caveats(given.paper, wake_given=given.wake is not None))]
    each = f" ({tag.frames} frames and their line)" * (not given.paper and given.session is None)
    text = (
        f"{result.average_ma:.2f} mA on average: {result.days:,.1f} days on {battery:g} mAh.\n"
        f"Awake for {result.awake_s:.3g} s in every {period:g} s: {counted(tag.anchors, 'anchor')} "
        f"at {tag.session_s:g} s{each}, {tag.wake_s:g} s to wake up, and {tag.rescan_s:.2g} s "
        "of rescans.\n"
        f"{power.active_ma:g} mA awake and {power.sleep_ma:g} mA asleep ({power.source})."
    )
    figures = asdict(result) | asdict(power) | asdict(tag) | {"caveats": remarks}
    show(as_json, figures, "\n".join([text, *remarks]))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}

"""Commands that prepare a real board."""

import json
import sys
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Context, Option

from ..boards import DEFAULT, board_named
from ..errors import UserError, log
from ..text import counted, printable
from .locators import AnchorsFile, Height, SiteFile, locator_of
from .options import BoardName, Json, PortName, SameSite
from .outputs import rendered, reserve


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


def flash(
    role: Annotated[
        str | None, Option(metavar="initiator|responder", help="Default: the one that it has.")
    ] = None,
    port: PortName = None,
    board: Annotated[
        str | None, Option(metavar="NAME", help="A folder of boards/. Default: by the chip.")
    ] = None,
    model_file: Annotated[
        Path | None, Option(metavar="MODEL.json", help="Default: the model that it has.")
    ] = None,
    same_site: SameSite = False,
    builtin: Annotated[bool, Option("--builtin", help="Take the model off the board.")] = False,
    site: SiteFile = None,
    anchors: AnchorsFile = None,
    height: Height = None,
    no_site: Annotated[
        bool, Option("--no-site", help="Take the site or the anchors off the board.")
    ] = False,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting, such as preset=fast."),
    ] = None,
    defaults: Annotated[bool, Option("--defaults", help="Reset the other settings.")] = False,
    image: Annotated[
        Path | None, Option(metavar="FILE", help="Write this image, even if the board has one.")
    ] = None,
    new_image: Annotated[
        bool, Option("--new-image", help="Write the built or released image in any case.")
    ] = False,
    stock: Annotated[bool, Option("--stock", help="Keep stock MicroPython: RSSI only.")] = False,
    keep_main: Annotated[
        bool, Option("--keep-main", help="Leave main.py, for a program that imports ftm.")
    ] = False,
    native: Annotated[
        bool, Option("--native/--bytecode", help="Features and model as machine code or not.")
    ] = True,
    yes: Annotated[bool, Option("--yes", "-y", help="Erase or change the role unasked.")] = False,
    as_json: Json = False,
) -> None:
    """Put the firmware, its settings, a model, and a site or anchors on a board."""
    from ..device import advice
    from ..device.discovery import choose_port
    from ..device.ports import Port
    from ..flashing import flash as flashing
    from ..flashing import settings
    from ..positioning.on_tag import for_tag
    from ..ranging.model import load_model

    if model_file and builtin:
        raise UserError("Give only one of --model-file and --builtin.")
    if new_image and stock:
        raise UserError("Give only one of --new-image and --stock.")
    if same_site and not model_file:
        raise UserError("--same-site needs the model again: give --model-file (make: MODEL=).")
    if no_site and (site or anchors):
        raise UserError("Give only one of --site, --anchors and --no-site.")
    if height is not None and not (site or anchors):
        raise UserError("--height belongs to the anchors. Give --anchors ANCHORS.csv with it.")
    changes = settings.typed([*(assignments or []), *([f"role={role}"] if role else [])])
    request = flashing.Request(
        changes=changes,
        board=board_named(board) if board else None,
        image=image,
        new_image=new_image,
        model=load_model(model_file, same_site) if model_file else None,
        builtin=builtin,
        site=for_tag(locator_of(site, anchors, height)) if site or anchors else None,
        no_site=no_site,
        defaults=defaults,
        native=native,
        stock=stock,
        keep_main=keep_main,
    )
    chosen = Port(port) if port else choose_port(settings.role_meant(changes))
    result = flashing.flash(chosen, request, (lambda _: None) if yes else _confirm)
    if as_json:
        print(json.dumps({"port": chosen.name} | asdict(result)))
    elif result.hello:
        print(printable(f"{chosen} reports: {advice.introduction(result.hello)}."))
        spelled = settings.spelled(result.settings, result.hello.get("trained_on"))
        print(printable(f"Settings of the {result.hello['role']}: {spelled}"))
        if result.hello.get("radio") == "rssi":
            log.info("%s", advice.STOCK)
    else:
        print(f"{chosen} has the module ftm, and its main.py is as it was.")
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
    port: Annotated[
        str | None, Option("--port", metavar="PORT", help="Default: every USB serial port.")
    ] = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also run a self-test, and write what a bug report needs."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Check the ports, the boards and what they hear, and name each remedy."""
    from ..data.outputs import replacing
    from ..flashing.bug_report import write_report
    from ..flashing.doctor import examine

    reserve(context, report, "bug report")
    found, heading = [], None
    with replacing(report) if report else nullcontext() as file:
        for name, check in examine(port):
            found.append((name, check))
            if not as_json:
                if name != heading:
                    print(printable(heading := name or ""))
                mark = "ok" if check.ok else "FAIL"
                print(f"  {mark:4} {check.name:12} {rendered(check.text)}", flush=True)
        if file:
            write_report(file, found)
    if report:
        log.info("Wrote %s. It names no network and no MAC.", report)
    if as_json:
        each = [
            {"port": name, "name": c.name, "ok": c.ok, "text": rendered(c.text)}
            for name, c in found
        ]
        print(json.dumps(each))
    if not all(check.ok for _, check in found):
        raise typer.Exit(1)


def energy(
    period: Annotated[float, Option(metavar="SECONDS", help="From one sweep to the next.")],
    battery: Annotated[float, Option(metavar="MAH", help="The battery's capacity.")],
    anchors: Annotated[
        int | None, Option(min=1, max=16, metavar="N", help="Sessions in a sweep. Default: 4.")
    ] = None,
    preset: Annotated[
        str | None, Option(metavar="precise|moving|fast", help="The tag's. Default: moving.")
    ] = None,
    frames: Annotated[int | None, Option(metavar="N", help="Default: the preset's.")] = None,
    paper: Annotated[bool, Option("--paper", help="The paper's tag, as in its Table II.")] = False,
    board: BoardName = DEFAULT,
    session: Annotated[
        float | None, Option(metavar="SECONDS", help="A session's length. Default: by its frames.")
    ] = None,
    wake: Annotated[
        float | None, Option(metavar="SECONDS", help="What waking up takes. Default: 0.5.")
    ] = None,
    sleep_ma: Annotated[float | None, Option(metavar="MA", help="Default: the board's.")] = None,
    active_ma: Annotated[float | None, Option(metavar="MA", help="Default: the board's.")] = None,
    as_json: Json = False,
) -> None:
    """Give the average current and battery life of a tag in battery mode."""
    from ..energy import Tag, budget, caveats, figures, papers_tag
    from ..flashing.settings import typed

    chosen = typed(
        [f"{key}={value}" for key, value in _given(preset=preset or None, frames=frames).items()]
    )
    if paper and chosen:
        raise UserError("The paper's tag has no --preset or --frames. Leave out those or --paper.")
    kind = board_named(board)
    power = figures(kind, **_given(sleep_ma=sleep_ma, active_ma=active_ma))
    tag = papers_tag(kind) if paper else Tag.of(chosen | {"period_s": period})
    tag = replace(tag, **_given(anchors=anchors, session_s=session, wake_s=wake))
    result = budget(power, tag, period, battery)
    remarks = [*map(rendered, caveats(paper, wake_given=wake is not None))]
    if as_json:
        print(json.dumps(asdict(result) | asdict(power) | asdict(tag) | {"caveats": remarks}))
        return
    each = f" ({tag.frames} frames and their line)" * (not paper and session is None)
    print(f"{result.average_ma:.2f} mA on average: {result.days:,.1f} days on {battery:g} mAh.")
    print(
        f"Awake for {result.awake_s:.3g} s in every {period:g} s: {counted(tag.anchors, 'anchor')} "
        f"at {tag.session_s:g} s{each}, {tag.wake_s:g} s to wake up, and {tag.rescan_s:.2g} s "
        "of rescans."
    )
    print(f"{power.active_ma:g} mA awake and {power.sleep_ma:g} mA asleep ({power.source}).")
    print(*remarks, sep="\n")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}

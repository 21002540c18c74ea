"""`ftmkit flash`: the image where it is needed, then the files, and then a check of the result."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path

from ftmtag import FTM_API, KEY_FILE, VERSION, presets
from ftmtag.settings import INITIATOR, RESPONDER

from ..boards import Board, board_of_chip
from ..data.messages import Hello, columns_in
from ..device import advice, bundle
from ..device.link import Link
from ..device.ports import Port
from ..errors import UserError, log
from ..positioning.on_tag import TagSite
from ..ranging import setups
from ..ranging.model import Model
from . import bootloader, inventory, release, repl, settings
from .bootloader import Chip
from .image import Image, read_image
from .install import MAIN, Installed, install, read_installed
from .repl import System
from .settings import Settings
from .site_key import key_id, site_key

START_S = 30  # the first start of an image formats the filesystem
_SMALLEST_FILESYSTEM = 384 * 1024

Confirm = Callable[[str], None]  # raises unless the user agrees to what it is told


@dataclass
class Request:
    """What to put on a board. It keeps whatever is not named here."""

    changes: Settings = field(default_factory=dict)  # of settings, the role among them
    board: Board | None = None
    image: Path | None = None
    new_image: bool = False  # write one even if the board has one
    model: Model | None = None
    same_site: bool = False  # apply the model in full, whichever anchors are heard
    builtin: bool = False  # take the model off
    site: TagSite | None = None
    no_site: bool = False  # take the site off
    defaults: bool = False  # forget the settings, less the role
    native: bool = True
    stock: bool = False  # do without FTM
    keep_main: bool = False
    new_key: bool = False  # replace the site key, on this computer and on this board
    finished: tuple[str, ...] = ()  # the names of boards that are not to be flashed again

    def __post_init__(self) -> None:
        if self.model and self.builtin:
            raise UserError("Give only one of `model` and `builtin`.")
        if self.new_image and self.stock:
            raise UserError("Give only one of `new_image` and `stock`.")
        if self.same_site and not self.model:
            raise UserError("`same_site` needs the model again: give `model` (make: MODEL=).")
        if self.site and self.no_site:
            raise UserError("Give only one of `site`, `anchors` and `no_site`.")
        settings.check(self.changes)
        self.model = self.model.anywhere() if self.model and self.same_site else self.model

    def board_for(self, chip: Chip) -> Board | None:
        return self.board or board_of_chip(chip.name)


@dataclass(frozen=True)
class Result:
    settings: Settings
    wrote_image: bool
    hello: Hello  # empty where the user's own main.py runs


def flash(port: Port, request: Request, confirm: Confirm) -> Result:
    """Install `request` on the board. Refusals and questions come before anything is erased."""
    image = _usable(read_image(request.image), request) if request.image else None
    system, before, chosen, needs_image = None, Installed(), None, True
    with repl.entered(port) as prompt:
        if prompt:
            system = repl.inspect(prompt)
            before = read_installed(prompt) if system.files_at is not None else before
            _require_chip(system.chip, request)
            chosen = _agreed_settings(port, request, before, confirm)
            needs_image = bool(image) or request.new_image or not _can_stay(system, before, request)
            if not needs_image:
                _install(prompt, system, before, chosen, request)
    if needs_image or chosen is None:
        _write_image(port, image, system, request, confirm)
        log.info("Waiting for it to start. If you held BOOT, press RESET now.")
        with repl.entered(port, wait_s=START_S) as prompt:
            if not prompt or (system := repl.inspect(prompt)).files_at is None:
                raise UserError(
                    f"The image is written and verified, but MicroPython is not ready on {port}. "
                    "Press the board's RESET button, and flash again."
                )
            found = read_installed(prompt)
            if chosen is None:  # only now can the board say what it has
                before, chosen = found, _agreed_settings(port, request, found, confirm)
            _install(prompt, system, replace(before, slot=found.slot), chosen, request)
    will_report = before.starts_firmware or not request.keep_main
    hello = _verify(port, chosen, request) if will_report else {}
    inventory.note(hello, key_id() if "uplink" in hello else None)
    return Result(chosen, needs_image, hello)


def _usable(image: Image, request: Request) -> Image:
    if image.api is None and not request.stock:
        raise UserError(
            f"{image.path} is MicroPython without ftmkit's FTM module. `make firmware` builds one "
            "with it. With `stock` it will do, for RSSI only."
        )
    if image.api not in (None, FTM_API):
        raise UserError(f"{image.path} is of another version of ftmkit. Run `make firmware`.")
    if request.board:
        image.require_for(request.board)
    return image


def _require_chip(chip: Chip, request: Request) -> None:
    if request.board and request.board.chip != chip.name:
        raise UserError(
            f"The board has an {chip.name}, and `board` {request.board.name} is for an "
            f"{request.board.chip}. Leave it out, or choose another port."
        )
    board = request.board_for(chip)
    first = board.first_initiator_revision if board else 0
    too_old = chip.revision is not None and chip.revision < first
    if too_old and request.changes.get("role") == INITIATOR and not request.stock:
        raise UserError(
            f"An {chip.name} before revision v{first // 100}.{first % 100} cannot start an FTM "
            "session, and this is one. It can be the responder."
        )


def _agreed_settings(port: Port, request: Request, before: Installed, confirm: Confirm) -> Settings:
    kept = settings.stored(before.settings, only_role=request.defaults)
    if kept.get("name") in request.finished:
        raise UserError(f"The board on {port} is {kept['name']}, which is done. Plug in the next.")
    role = request.changes.get("role") or kept.get("role")
    if not role and not request.keep_main:
        raise UserError(
            f"The board on {port} has no role yet. "
            "Give `role` initiator or `role` responder (make: ROLE=)."
        )
    if role == RESPONDER and request.model:
        raise UserError("A responder runs no model. Flash the model to the initiator.")
    if role == RESPONDER and request.site:
        raise UserError(
            "A responder finds no position. Flash the site or anchors to the initiator."
        )
    if request.model and (names := request.model.anchors_without_mac):
        raise UserError(
            "A board knows anchors by their MAC, so it could not apply the calibration of "
            f"{', '.join(names)}. Put MACs in the table's anchor column, or calibrate with `site`."
        )
    if request.model and (remark := request.model.unrecognisable):
        log.warning("%s", remark)
    if role == RESPONDER and request.stock:
        raise UserError(
            "Stock MicroPython cannot respond to FTM. For RSSI, any router is an anchor."
        )
    if not request.native and bundle.is_native(_kept_model(before, request)):
        raise UserError("`bytecode` needs the model again: give `model` (make: MODEL=).")
    chosen = settings.changed(kept, request.changes)
    if kept.get("role", role) != role:
        confirm(f"The board on {port} is the {kept['role']}. Make it the {role}?")
    has_uplink = chosen.get("uplink", True) and not request.stock
    keeps_key = has_uplink and not request.new_key
    if keeps_key and before.key_digest not in (sha256(site_key()).digest(), None):
        confirm(f"The board on {port} has another site key. Give it this computer's?")
    if clashes := [file for file in before.conflicts if file != MAIN or not request.keep_main]:
        confirm(f"Replace your own {' and '.join(clashes)} on {port}?")
    return chosen


def _kept_model(before: Installed, request: Request) -> bundle.Files:
    return {} if request.model or request.builtin else before.model


def _can_stay(system: System, before: Installed, request: Request) -> bool:
    """Whether the board's MicroPython can stay."""
    if system.files_at is None or not bundle.runs_our_bytecode(system.version, system.mpy):
        return False
    if system.api == FTM_API or request.stock:
        return True
    # A tag on stock MicroPython stays so, until there is an image for it.
    board = request.board_for(system.chip)
    is_stock_tag = before.slot and not system.api and request.changes.get("role") != RESPONDER
    return bool(is_stock_tag) and not (board and board.image.exists())


def _write_image(
    port: Port, image: Image | None, system: System | None, request: Request, confirm: Confirm
) -> None:
    if system:  # the chip is known, so a missing image need not cost a visit to the bootloader
        image = _image_for(system.chip, image, system, request)
    chip = bootloader.identify(port)
    try:
        _require_chip(chip, request)
        image = _image_for(chip, image, system, request)
        if chip.flash_bytes and chip.flash_bytes < image.files_at + _SMALLEST_FILESYSTEM:
            raise UserError(
                f"The board's {chip.flash_bytes >> 20} MB of flash are too few: 4 will do."
            )
        _require_ranges(request, image.api)
        keep = (
            system.files_at == image.files_at if system else bootloader.has_layout_of(port, image)
        )
        if not keep:
            _agree_to_erase(port, chip, system, request, confirm)
        elif not system or not system.api:
            state = "" if system else ", which does not answer,"
            confirm(f"Replace the MicroPython on {port}{state} with {image.path}? Its files stay.")
    except BaseException:
        bootloader.leave(port)
        raise
    log.info("Writing %s to the %s, which takes a minute ...", image.path, chip.name)
    bootloader.write(port, image, erase=not keep)


def _agree_to_erase(
    port: Port, chip: Chip, system: System | None, request: Request, confirm: Confirm
) -> None:
    if request.keep_main:
        raise UserError(
            f"The {chip.name} on {port} must be erased for ftmkit's image, so no main.py can be "
            "kept. Save yours, flash without `keep_main`, and copy it back."
        )
    if not system:
        _agreed_settings(port, request, Installed(), confirm)  # a mistake must not wait till after
    confirm(f"Erase everything on the {chip.name} on {port}, and write ftmkit's image?")


def _require_ranges(request: Request, api: str | None) -> None:
    if request.model and not request.model.rssi_only and api != FTM_API:
        raise UserError(
            f"{request.model.name} needs round-trip times, and stock MicroPython gives only RSSI. "
            "Train one with `ftmkit train --features rssi`."
        )
    if request.site and request.site.needs_ranges and api != FTM_API:
        raise UserError(
            f"{request.site.name} needs ranges, and stock MicroPython gives only RSSI. Survey the "
            "site, and fit it with `ftmkit locate fit --method cascade --inputs rssi`."
        )


def _image_for(chip: Chip, given: Image | None, system: System | None, request: Request) -> Image:
    board = request.board_for(chip)
    if not board or (request.stock and not given):
        lacks = "" if request.stock else f"ftmkit has no FTM image for an {chip.name}. "
        raise UserError(
            f"{lacks}For RSSI only, it needs MicroPython 1.23 or later, from "
            "micropython.org/download, and then `stock`."
        )
    try:
        image = given or _usable(_built_or_released(board), request)
    except UserError as error:
        other_way = "" if system else f" {advice.ASLEEP}"
        if system and not system.api:
            other_way = " With `stock` it keeps its MicroPython, for RSSI only."
        raise UserError(f"{error}{other_way}") from None
    image.require_for(board)
    return image


def _built_or_released(board: Board) -> Image:
    built = read_image(board.image) if board.image.exists() else None
    if not (built and built.api == FTM_API) and (address := release.address()):
        return read_image(release.fetch(board, address))
    if not built:
        raise UserError(
            f"The {board.chip} needs ftmkit's image, and there is no {board.image}. Build it with "
            f"`make firmware BOARD={board.name}`, give one with `image`, or name the address of a "
            f"release in {release.SETTING}."
        )
    return built


def _install(
    prompt: repl.Repl, system: System, before: Installed, chosen: Settings, request: Request
) -> None:
    _require_ranges(request, system.api)
    model_files = _kept_model(before, request)
    # A model that is kept as bytecode shows that the board is to need no executable RAM.
    native = request.native and (not model_files or bundle.is_native(model_files))
    arch = bundle.native_arch(system.mpy) if native else None
    if request.model:
        if request.model.rssi_only and system.api == FTM_API:
            log.warning("%s uses RSSI alone, though this board has FTM.", request.model.name)
        model_files = bundle.model_files(request.model, arch)
    if request.site and not request.site.needs_ranges and system.api == FTM_API:
        log.warning("The site uses RSSI alone, but this board hears only anchors that answer FTM.")
    site_files = request.site.files if request.site else {} if request.no_site else before.site
    frozen = system.frozen == bundle.digest()
    if system.frozen and not frozen:
        log.info("%s", advice.NOT_FROZEN)
    files = (bundle.native_files if frozen else bundle.firmware_files)(arch) | model_files
    files = files if system.api == FTM_API else bundle.for_stock(files)
    files |= site_files | settings.file_of(chosen)
    if request.new_key:
        site_key(new=True)
        log.info("Now flash each of your other boards, without `new_key`.")
    if chosen.get("uplink", True) and system.api == FTM_API:
        files[KEY_FILE] = site_key()
    log.info("Installing firmware %s (%d KB) ...", VERSION, sum(map(len, files.values())) // 1000)
    install(prompt, files, before.slot, with_main=not request.keep_main)


def _verify(port: Port, chosen: Settings, request: Request) -> Hello:
    with closing(Link(port, wait_s=START_S, quiet=True)) as link:
        hello = link.greeting(START_S)
    if not hello:
        said = f" It last said: {link.other_text[-1][:200]}" if link.other_text else ""
        raise UserError(
            f"The files are installed, but the firmware does not answer on {port}. Press the "
            f"board's RESET button. {advice.OWN_BOOT}{said}"
        )
    faults = advice.faults(hello)
    given = {"model": request.model, "site": request.site}
    for kept in [key for key in given if not given[key] and key in faults]:
        log.warning("%s", faults.pop(kept))
    if faults:
        raise UserError(" ".join(faults.values()))
    if mismatch := setups.mismatch(setups.of_model_on(hello), setups.of_rows([columns_in(hello)])):
        log.warning("%s", mismatch)
    usual, _ = presets.PRESETS[hello.get("preset", presets.DEFAULT)]
    used = hello.get("frames_requested")
    if used not in (None, usual) and "frames" not in chosen:
        log.warning(
            "The tag keeps the %d frames that its model was made with. For the preset's %d, "
            "give `set` frames=%d, and then collect and calibrate or train again.",
            *(used, usual, usual),
        )
    expected = {"role": chosen.get("role", INITIATOR)}
    expected |= {key: each.name for key, each in given.items() if each}
    for key, value in expected.items():
        if hello.get(key) != value:
            raise UserError(
                f"The board reports the {key} {hello.get(key)}, not {value}. Flash again."
            )
    return hello

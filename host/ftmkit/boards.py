"""The boards that `boards/` describes."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from .errors import UserError

_PACKAGE = Path(__file__).parent

# None where ftmkit is installed as a package, which then holds those two folders itself.
CHECKOUT = None if (_PACKAGE / "_boards").is_dir() else _PACKAGE.parents[1]
FOLDER = CHECKOUT / "boards" if CHECKOUT else _PACKAGE / "_boards"
C_MODULE = CHECKOUT / "firmware/cmodule" if CHECKOUT else _PACKAGE / "_cmodule"

DEFAULT = "esp32s2"


@dataclass(frozen=True)
class Power:
    source: str
    sleep_ma: float
    active_ma: float
    session_s: float | None = None  # of the paper's tag


@dataclass(frozen=True)
class Board:
    name: str
    chip: str
    arch: str  # as mpy-cross names it
    chip_id: int  # in the header of an image
    bootloader_offset: int
    first_initiator_revision: int = 0  # 100 * major + minor
    power: Power | None = None

    @property
    def image(self) -> Path:
        """Where `firmware` writes its image, and `flash` looks for it."""
        return Path("build", f"ftmkit-{self.name}.bin")


def all_boards() -> list[Board]:
    return [_read(file) for file in sorted(FOLDER.glob("*/board.toml"))]


def board_named(name: str) -> Board:
    if found := board_of_chip(name):
        return found
    names = ", ".join(board.name for board in all_boards())
    raise UserError(f"There is no board {name!r}. Choose from: {names}.")


def board_of_chip(chip: str) -> Board | None:
    """The board that is named after the chip, if there is one."""
    return next((board for board in all_boards() if _key(board.name) == _key(chip)), None)


def _key(name: str) -> str:
    return name.lower().replace("-", "")


def _read(file: Path) -> Board:
    try:
        fields = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        if "power" in fields:
            fields["power"] = Power(**fields["power"])
        return Board(file.parent.name, **fields)
    except (ValueError, TypeError) as error:
        raise UserError(f"{file} does not describe a board: {error}.") from None

"""The boards that `boards/` describes."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from .errors import UserError

_PACKAGED = Path(__file__).with_name("_boards")
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "boards"

DEFAULT = "esp32s2"


@dataclass(frozen=True)
class Board:
    name: str
    chip: str
    arch: str  # as mpy-cross names it


def board_named(name: str) -> Board:
    files = {file.parent.name: file for file in sorted(FOLDER.glob("*/board.toml"))}
    key = name.lower().replace("-", "")
    if key not in files:
        raise UserError(f"There is no board {name!r}. Choose from: {', '.join(files)}.")
    return Board(key, **tomllib.loads(files[key].read_text(encoding="utf-8")))

"""The firmware and a model, compiled into the files of a board's `ftmtag` folder."""

import hashlib
import re
from binascii import crc32
from functools import cache
from io import BytesIO
from pathlib import Path

import ftmtag
from ftmtag import features
from ftmtag.model_loading import CHECKSUM_FILE, FILE, checksum
from sk2mpy import cross_compile

from ..ranging.model import Model

Files = dict[str, bytes]

DIGEST_MODULE = "_ftm_frozen"  # in an image, beside the frozen firmware

_FIRMWARE = Path(ftmtag.__file__).parent
_VIPER = "\n@micropython.viper\n"
_OLDEST = (1, 23, 0)  # the first with .mpy format 6.3
_MPY_FORMAT = 0x306
_ARCHS = {1: "x86", 2: "x64", 10: "xtensawin", 11: "rv32imc"}


def runs_our_bytecode(version: tuple[int, ...], mpy: int) -> bool:
    """`mpy` is what MicroPython calls sys.implementation._mpy."""
    return version >= _OLDEST and mpy & 0xFF == _MPY_FORMAT & 0xFF


def native_arch(mpy: int) -> str | None:
    """None where it runs no machine code of ours."""
    return _ARCHS.get(mpy >> 10 & 15) if mpy & 0x3FF == _MPY_FORMAT else None


def is_native(model: Files) -> bool:
    """Whether a model's files hold machine code. A .mpy's third byte has the architecture."""
    return model.get(FILE, b"")[2:3] >= b"\x04"


@cache
def firmware_files(arch: str | None) -> Files:
    """All as bytecode, and with an `arch` the kernels as machine code too."""
    files = {
        f"{name}.mpy": cross_compile(source, f"{name}.py", None)
        for name, source in _sources().items()
    }
    return files | native_files(arch)


def native_files(arch: str | None) -> Files:
    """What a board needs of the firmware beside a frozen one."""
    source = _for_a_board(_FIRMWARE / "kernels.py")
    return {f"{_native_name()}.mpy": cross_compile(source, "kernels.py", arch)} if arch else {}


def _native_name() -> str:
    """After their content, so that a new image cannot take an older firmware's for its own."""
    return f"kernels_{crc32(_for_a_board(_FIRMWARE / 'kernels.py').encode()):08x}"


def digest() -> str:
    """What tells this firmware from any other, of the same version too."""
    return "ftmtag-" + hashlib.sha256(ascii(_sources()).encode()).hexdigest()[:16]


def write_sources(folder: Path) -> None:
    """For MicroPython's build to freeze."""
    (folder / "ftmtag").mkdir(parents=True)
    for name, source in _sources().items():
        (folder / "ftmtag" / f"{name}.py").write_text(source, encoding="utf-8")
    (folder / f"{DIGEST_MODULE}.py").write_text(f"DIGEST = {digest()!r}\n")


def _sources() -> dict[str, str]:
    files = [file for file in sorted(_FIRMWARE.glob("*.py")) if file.stem != "native"]
    sources = {file.stem: _for_a_board(file).replace(_VIPER, "\n\n") for file in files}
    return sources | {"features": sources["features"].replace("kernels_native", _native_name())}


def _for_a_board(file: Path) -> str:
    """The source less what only CPython and mypy need, which would take heap. No line moves.

    MicroPython folds only a module's own constants, so each `f.NAME` becomes its number here.
    """
    source = file.read_text(encoding="utf-8").replace("\nif TYPE_CHECKING:\n", "\nif False:\n")
    source = re.sub(r"(?m)^(TYPE_CHECKING = False|from \.native import .*)$", "", source)
    return re.sub(r"\bf\.([A-Z_0-9]+)\b", lambda name: repr(getattr(features, name[1])), source)


def model_files(model: Model, arch: str | None) -> Files:
    if arch:
        return checked(model.built("viper", arch, floats=False).files()["model.mpy"])
    source = model.built("python", floats=False).files()["model.py"].decode()
    return checked(cross_compile(source, "model.py", None))


def checked(module: bytes) -> Files:
    return {FILE: module, CHECKSUM_FILE: checksum(BytesIO(module))}


def write_bundle(
    folder: Path, model: Model | None, arch: str | None, site: Files | None = None
) -> None:
    package = folder / "ftmtag"
    package.mkdir(parents=True)
    files = firmware_files(arch) | (model_files(model, arch) if model else {}) | (site or {})
    for name, content in files.items():
        (package / name).write_bytes(content)

"""The firmware and a model, compiled into the files of a board's `ftmtag` folder."""

from functools import cache
from io import BytesIO
from pathlib import Path

import ftmtag
from ftmtag.model import CHECKSUM_FILE, FILE, checksum
from sk2mpy.mpycross import cross_compile

from ..ranging.model import Model

Files = dict[str, bytes]

_OLDEST = (1, 23, 0)  # the first with .mpy format 6.3
_MPY_FORMAT = 0x306
_ARCHS = {1: "x86", 2: "x64", 10: "xtensawin", 11: "rv32imc"}


def runs_our_bytecode(version: tuple[int, ...], mpy: int) -> bool:
    """`mpy` is what MicroPython calls sys.implementation._mpy."""
    return version >= _OLDEST and mpy & 0xFF == _MPY_FORMAT & 0xFF


def native_arch(mpy: int) -> str | None:
    """None where it runs no machine code of ours."""
    return _ARCHS.get(mpy >> 10 & 15) if mpy & 0x3FF == _MPY_FORMAT else None


@cache
def firmware_files(arch: str | None) -> Files:
    """With no `arch`, the same integer code is compiled as bytecode."""
    files = {}
    for file in sorted(Path(ftmtag.__file__).parent.glob("*.py")):
        source = file.read_text(encoding="utf-8")
        source = source.replace("\nif TYPE_CHECKING:\n", "\nif False:\n")  # compiles to nothing
        if arch is None:
            source = source.replace("\n@micropython.viper\n", "\n\n")
        files[f"{file.stem}.mpy"] = cross_compile(source, file.name, arch)
    return files


def model_files(model: Model, arch: str | None) -> Files:
    if arch:
        return checked(model.built("viper", arch).files()["model.mpy"])
    source = model.built("python").files()["model.py"].decode()
    return checked(cross_compile(source, "model.py", None))


def checked(module: bytes) -> Files:
    return {FILE: module, CHECKSUM_FILE: checksum(BytesIO(module))}


def write_bundle(folder: Path, model: Model | None, arch: str | None) -> None:
    package = folder / "ftmtag"
    package.mkdir(parents=True)
    files = firmware_files(arch) | (model_files(model, arch) if model else {})
    for name, content in files.items():
        (package / name).write_bytes(content)

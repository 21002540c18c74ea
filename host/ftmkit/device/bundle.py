"""The firmware and a model, compiled into the files of a board's `ftmtag` folder."""

import ast
import hashlib
import re
from binascii import crc32
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import ftmtag
from ftmtag import features, kalman_layout
from ftmtag.model_loading import CHECKSUM_FILE, FILE, checksum
from sk2mpy import cross_compile

from ..files import cache_folder
from ..ranging.model import Model

Files = dict[str, bytes]

DIGEST_MODULE = "_ftm_frozen"  # in an image, beside the frozen firmware

_FIRMWARE = Path(ftmtag.__file__).parent
_HOST_ONLY = ("kalman_layout", "native", "standalone")
_LAYOUTS = {"f": features, "k": kalman_layout}
# Stock MicroPython has no cipher for the uplink, and no ranges to track by.
_NOT_FOR_STOCK = re.compile(
    "anchor_ranging|backlog|packets|records|relay|uplink|"
    "api_track|constellation|intervals|kalman.*|locator_by_geometry|tracker"
)
_OLDEST = (1, 23, 0)  # the first with .mpy format 6.3
_MPY_FORMAT = 0x306
_ARCHS = {1: "x86", 2: "x64", 10: "xtensawin", 11: "rv32imc"}


def runs_our_bytecode(micropython: tuple[int, ...], mpy: int) -> bool:
    """`mpy` is what MicroPython calls sys.implementation._mpy."""
    return micropython >= _OLDEST and mpy & 0xFF == _MPY_FORMAT & 0xFF


def native_arch(mpy: int) -> str | None:
    """None where it runs no machine code of ours."""
    return _ARCHS.get(mpy >> 10 & 15) if mpy & 0x3FF == _MPY_FORMAT else None


def is_native(model: Files) -> bool:
    """Whether a model's files hold machine code. A .mpy's third byte has the architecture."""
    return model.get(FILE, b"")[2:3] >= b"\x04"


@cache
def firmware_files(arch: str | None) -> Files:
    """All as bytecode, and with an `arch` the kernels as machine code too. Cached on disk."""
    inputs = [file.read_bytes() for file in (*sorted(_FIRMWARE.glob("*.py")), Path(__file__))]
    key = hashlib.sha256(b"".join(inputs) + f"{arch} {version('mpy-cross')}".encode())
    cached = cache_folder() / "firmware" / f"{key.hexdigest()[:32]}.zip"
    with suppress(OSError, BadZipFile), ZipFile(cached) as archive:  # which has checksums
        return {name: archive.read(name) for name in archive.namelist()}
    files = {f"{n}.mpy": cross_compile(source, f"{n}.py", None) for n, source in _sources().items()}
    files |= native_files(arch)
    with ZipFile(packed := BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        cached.write_bytes(packed.getvalue())
    return files


def for_stock(files: Files) -> Files:
    """Each file takes 4 KB of the flash."""
    return {n: each for n, each in files.items() if not _NOT_FOR_STOCK.fullmatch(Path(n).stem)}


def native_files(arch: str | None) -> Files:
    """What a board needs of the firmware beside a frozen one."""
    if not arch:
        return {}
    modules = ["kernels"] + ["kalman"] * (arch != "x64")  # whose viper reads words as unsigned
    return {f"{_native_name(each)}.mpy": machine_code(each, arch) for each in modules}


def machine_code(module: str, arch: str) -> bytes:
    return cross_compile(_for_a_board(_FIRMWARE / f"{module}.py"), f"{module}.py", arch)


def _native_name(module: str) -> str:
    """It holds the checksum, so that a new image never loads an older firmware's machine code."""
    return f"{module}_{crc32(_for_a_board(_FIRMWARE / f'{module}.py').encode()):08x}"


def digest() -> str:
    """A hash of the firmware, which distinguishes edited copies of one version too."""
    return "ftmtag-" + hashlib.sha256(ascii(_sources()).encode()).hexdigest()[:16]


def write_sources(folder: Path) -> None:
    """For MicroPython's build to freeze."""
    (folder / "ftmtag").mkdir(parents=True)
    for name, source in _sources().items():
        (folder / "ftmtag" / f"{name}.py").write_text(source, encoding="utf-8")
    (folder / f"{DIGEST_MODULE}.py").write_text(f"DIGEST = {digest()!r}\n")


@cache
def _sources() -> dict[str, str]:
    files = [file for file in sorted(_FIRMWARE.glob("*.py")) if file.stem not in _HOST_ONLY]
    return {file.stem: _for_a_board(file, viper=False) for file in files}


def _for_a_board(file: Path, viper: bool = True) -> str:
    """The source as a board gets it. No line moves, since a board's tracebacks cite them."""
    source = file.read_text(encoding="utf-8")
    lines = bytearray(source.encode()).split(b"\n")  # a node's columns count bytes
    nodes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt | ast.expr)]
    for node in sorted(nodes, key=lambda node: -node.col_offset):
        if (text := _replacement(node, viper)) == "":
            for number in range(node.lineno - 1, node.end_lineno or node.lineno):
                lines[number].clear()
        elif text:
            lines[node.lineno - 1][node.col_offset : node.end_col_offset] = text.encode()
    return b"\n".join(lines).decode()


def _replacement(node: ast.AST, viper: bool) -> str | None:
    """An empty one blanks the node's lines. What only CPython and mypy need would take heap."""
    match node:
        case ast.Assign([ast.Name("TYPE_CHECKING")]) | ast.ImportFrom("native", col_offset=0):
            return ""
        case ast.ImportFrom(None, [ast.alias("kalman_layout")]):
            return ""
        case ast.Assign([ast.Name(name)], ast.Constant(int(value)), col_offset=0) if name[0] == "_":
            return f"{name} = const({value})"  # whose name then takes no room
        case ast.Name("TYPE_CHECKING", ast.Load()):
            return "False"
        case ast.Attribute(ast.Name("micropython"), "viper") if not viper:
            return ""
        case ast.Attribute(ast.Name("f" | "k" as module), name) if name.isupper():
            return repr(getattr(_LAYOUTS[module], name))  # MicroPython folds only its own constants
        case ast.Constant("kernels_native" | "kalman_native" as name):
            return f'"{_native_name(name.removesuffix("_native"))}"'
    return None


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

"""Building a board's image from the user's MicroPython source and ESP-IDF."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .. import boards
from ..device import bundle
from ..errors import UserError, log
from .image import read_image

MICROPYTHON = "1.28.0"
IDF = "5.5.3"  # earlier ones corrupt the heap when a session ends as the standard says
CONTAINER = f"espressif/idf:v{IDF}"

# Inside the MicroPython tree, whose git ignores build-*. The container then needs only one folder.
_STAGE = "ports/esp32/build-ftmkit"
_GET_MICROPYTHON = (
    f"git clone --depth 1 --branch v{MICROPYTHON} https://github.com/micropython/micropython"
)
_GET_IDF = (
    f"git clone --depth 1 --recursive --branch v{IDF} https://github.com/espressif/esp-idf && "
    "esp-idf/install.sh && export IDF_PATH=$PWD/esp-idf"
)
# `make firmware BOARD=...` would hand these on to MicroPython's own Makefile.
_MAKES_OWN = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "BOARD", "BUILD", "PORT")


def build(board: boards.Board, tree: Path, container: bool) -> None:
    tree = tree.expanduser().resolve()
    idf = os.environ.get("IDF_PATH")
    lacks = [_tree_lacks(tree), _container_lacks() if container else _idf_lacks(idf)]
    if any(lacks):
        raise UserError("The image cannot be built yet.", *filter(None, lacks))

    shutil.rmtree(tree / _STAGE, ignore_errors=True)
    shutil.copytree(boards.FOLDER, tree / _STAGE / "boards")
    shutil.copytree(boards.C_MODULE, tree / _STAGE / "cmodule")
    bundle.write_sources(tree / _STAGE / "frozen")
    folder = f"build-ftmkit-{board.name}{'-container' * container}"
    command = ["bash", f"{_STAGE}/boards/build.sh", board.name, folder]
    if container:
        user = ["--user", f"{os.getuid()}:{os.getgid()}"] if hasattr(os, "getuid") else []
        options = ["--env", "HOME=/tmp", "--volume", f"{tree}:/micropython"]
        options += ["--workdir", "/micropython"]
        command = ["docker", "run", "--rm", *user, *options, CONTAINER, *command]
    log.info("Building for the %s. The first time takes several minutes.", board.chip)
    environment = {key: value for key, value in os.environ.items() if key not in _MAKES_OWN}
    if idf:
        environment["IDF_PATH"] = str(Path(idf).expanduser().resolve())
    if subprocess.run(command, cwd=tree, env=environment, stdout=sys.stderr).returncode:
        raise UserError("The build failed. The first error above says why.")

    built = read_image(tree / "ports/esp32" / folder / "firmware.bin")
    built.require_for(board)
    if not built.api or built.frozen != bundle.digest():
        part = "this firmware" if built.api else "the FTM module"
        raise UserError(f"{built.path} lacks {part}. Delete its folder, and build again.")
    board.image.parent.mkdir(exist_ok=True)
    shutil.copyfile(built.path, board.image)


def _tree_lacks(tree: Path) -> str | None:
    parts = ("MAJOR", "MINOR", "MICRO", "PRERELEASE")
    version = _version(tree / "py/mpconfig.h", "MICROPY_VERSION", parts)
    if not version or not (tree / "ports/esp32").is_dir():
        problem = f"MicroPython's source is not in {tree}"
    elif version != f"{MICROPYTHON}.0":
        found, _, prerelease = version.rpartition(".")
        problem = (
            f"{tree} is MicroPython {found}{'-preview' * (prerelease != '0')}, not {MICROPYTHON}"
        )
    elif not (tree / ".git").exists() and not (tree / "lib/micropython-lib/README.md").exists():
        problem = f"{tree} is no git clone, so its submodules cannot be fetched"
    elif " " in str(tree):
        return f"MicroPython cannot be built in a path with a space. Move {tree}."
    else:
        return None
    return (
        f"{problem}. Name it with `micropython` (make: MICROPYTHON=), or get it: {_GET_MICROPYTHON}"
    )


def _idf_lacks(idf: str | None) -> str | None:
    otherwise = "Or let Docker supply it: `container` (make: CONTAINER=1)."
    if os.name == "nt":
        return f"On Windows, MicroPython builds only in WSL. {otherwise}"
    header = Path(idf or "").expanduser() / "components/esp_common/include/esp_idf_version.h"
    version = _version(header, "ESP_IDF_VERSION", ("MAJOR", "MINOR", "PATCH"))
    if not idf:
        problem = "IDF_PATH is not set"
    elif not _is_supported(version):
        problem = f"IDF_PATH names {idf}, which is {version or 'no ESP-IDF'}"
    elif missing := [tool for tool in ("bash", "cc", "git", "make") if not shutil.which(tool)]:
        return (
            f"The build needs {', '.join(missing)}: install your system's build tools. {otherwise}"
        )
    else:
        if version != IDF:
            log.warning("ESP-IDF %s is untried. If the build fails, use %s.", version, IDF)
        return None
    return f"ESP-IDF {IDF} is needed, and {problem}. {otherwise} To install it: {_GET_IDF}"


def _is_supported(version: str | None) -> bool:
    """IDF itself, or a later release of its series."""
    (series, _, patch), (wanted, _, first) = (each.rpartition(".") for each in (version or "", IDF))
    return series == wanted and int(patch) >= int(first)


def _container_lacks() -> str | None:
    if not shutil.which("docker"):
        return "Docker is not installed: see https://docs.docker.com/get-docker/"
    if subprocess.run(["docker", "info"], capture_output=True).returncode:
        return "Docker does not answer. Start it; on Linux, also join the group docker."
    return None


def _version(header: Path, prefix: str, parts: tuple[str, ...]) -> str | None:
    text = header.read_text(encoding="utf-8", errors="replace") if header.is_file() else ""
    found = [re.search(rf"#define {prefix}_{part}\s+\(?(\d+)", text) for part in parts]
    return ".".join(match[1] for match in found if match) if all(found) else None

"""Image files, and `firmware` with MicroPython's real build files over a stub of ESP-IDF."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ftmkit import boards
from ftmkit.device import bundle
from ftmkit.errors import UserError
from ftmkit.flashing.image import read_image
from ftmtag import FTM_API
from support import ROOT, images, lacking


@pytest.mark.parametrize("board", boards.all_boards(), ids=lambda board: board.name)
def test_an_image_that_esptool_merged_is_read(board, tmp_path):
    def esptool(*arguments):
        command = [sys.executable, "-m", "esptool", "--chip", board.name, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    (tmp_path / "app.bin").write_bytes(images.program(board.chip_id, b"content"))
    info = esptool("image-info", "app.bin")
    assert f"({board.chip})" in info
    assert re.search(r"Validation hash: \w+ \(valid\)", info)

    (tmp_path / "firmware.bin").write_bytes(images.image(board.name))
    esptool("merge-bin", "-o", "merged.bin", str(board.bootloader_offset), "firmware.bin")
    for name, offset in (("firmware.bin", board.bootloader_offset), ("merged.bin", 0)):
        image = read_image(tmp_path / name)
        image.require_for(board)
        assert (image.offset, image.api, image.files_at) == (offset, FTM_API, 0x200000)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no partition table"),
        (images.program(2, bytes(99_000)), "not micropython.bin"),
        (images.image()[:-1], "cut short or damaged"),
        (images.image()[:0x7010], "cut short or damaged"),
        (images.image().replace(b"ftmkit", b"ftmkiT"), "cut short or damaged"),
        (images.image().replace(b"bootloader", b"bootloadeR"), "cut short or damaged"),
        (images.image(marks="Arduino"), "not MicroPython"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_sound_image_is_refused(content, message, tmp_path):
    (tmp_path / "image.bin").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_image(tmp_path / "image.bin")


IDF_PY = """#!/bin/sh
# Configures as idf.py does, and puts a ready-made image in the place of the compiled one.
set -e
[ "$1" = --version ] && exit
for last; do :; done
set -- $(echo "$@" | sed "s/ $last$//")
cmake -S . "$@"
"""
PROJECT_CMAKE = """
macro(idf_build_set_property)
endmacro()
macro(project)
    _project(${ARGV} NONE)
    include(${CMAKE_SOURCE_DIR}/../../py/usermod.cmake)
    file(WRITE ${CMAKE_BINARY_DIR}/found
        "${IDF_TARGET} ${MICROPY_SOURCE_USERMOD} ${MICROPY_FROZEN_MANIFEST}")
endmacro()
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def tools(source, tmp_path):
    """A MicroPython tree that passes for 1.28.0, and the environment of the stub ESP-IDF."""
    if not shutil.which("cmake"):
        lacking("cmake is missing: make test-tools")
    tree, idf = tmp_path / "micropython", tmp_path / "idf"
    for part in ("py", "ports/esp32"):
        shutil.copytree(source / part, tree / part)
    header = tree / "py/mpconfig.h"
    header.write_text(re.sub(r"(VERSION_MINOR) \d+", r"\1 28", header.read_text()))
    write(tree / "mpy-cross/Makefile", 'all:\n\ttest -z "$(BOARD)$(USER_C_MODULES)"\n')
    write(tree / "lib/micropython-lib/README.md", "")
    write(
        tree / "ports/esp32/makeimg.py",
        f"import shutil, sys\nshutil.copy('{tmp_path}/made.bin', sys.argv[5])",
    )
    numbers = zip(("MAJOR", "MINOR", "PATCH"), "553", strict=True)
    version = "".join(f"#define ESP_IDF_VERSION_{name}   {n}\n" for name, n in numbers)
    write(idf / "components/esp_common/include/esp_idf_version.h", version)
    write(idf / "export.sh", 'test $# = 0 && export PATH="$IDF_PATH/tools:$PATH"')
    write(idf / "tools/idf.py", IDF_PY)
    write(idf / "tools/cmake/project.cmake", PROJECT_CMAKE)
    return {"IDF_PATH": str(idf), "MAKEFLAGS": "-- BOARD=leaked", "BOARD": "leaked"}


@pytest.mark.parametrize("board", boards.all_boards(), ids=lambda board: board.name)
def test_each_board_configures_as_the_generic_one_with_ftm(board, tools, cli, tmp_path):
    (tmp_path / "made.bin").write_bytes(images.image(board.name))
    cli("firmware", "--board", board.name, **tools)
    assert (tmp_path / board.image).read_bytes() == images.image(board.name)

    port = tmp_path / "micropython/ports/esp32"
    build = port / f"build-ftmkit-{board.name}"
    target, module, manifest = (build / "found").read_text().split()
    assert target == board.chip.replace("-", "").lower()
    assert (build / module).read_text() == (ROOT / "firmware/cmodule/modftm.c").read_text()
    assert (Path(manifest).parent / "../frozen/ftmtag/tag.py").exists()
    options = (build / "sdkconfig.combined").read_text().splitlines()
    assert {"CONFIG_ESP_WIFI_FTM_ENABLE=y", "CONFIG_ESP_SYSTEM_MEMPROT_FEATURE=n"} <= {*options}
    assert [each for each in options if "CONFIG_BT_ENABLED" in each][-1].endswith("=n")
    header = boards.FOLDER / board.name / "mpconfigboard.h"
    twice = ["gcc", "-Werror", "-dM", "-E", "-I", port, "-include", header, header]
    macros = subprocess.check_output(twice, text=True)
    assert "MICROPY_PY_BLUETOOTH (0)" in macros
    assert f'BOARD_NAME "ftmkit-{board.name}"' in macros
    assert f'MCU_NAME "{target.upper()}"' in macros


def test_the_container_runs_the_same_script_on_the_mounted_tree(tools, cli, tmp_path):
    docker = f'''#!/bin/sh
echo "$@" >> {tmp_path}/docker.log
[ "$1" = info ] && exit
while [ "$1" != espressif/idf:v5.5.3 ]; do shift; done
shift; IDF_PATH={tools["IDF_PATH"]} exec "$@"'''
    write(tmp_path / "bin/docker", docker)
    (tmp_path / "made.bin").write_bytes(images.image())
    cli("firmware", "--container", PATH=f"{tmp_path}/bin:{os.environ['PATH']}", IDF_PATH="")
    assert f"--volume {tmp_path}/micropython:/micropython" in (tmp_path / "docker.log").read_text()
    assert (tmp_path / "build/ftmkit-esp32s2.bin").exists()


def test_micropythons_own_tool_finds_the_firmware_by_the_manifest(source, tmp_path):
    shutil.copytree(boards.FOLDER, tmp_path / "boards")
    bundle.write_sources(tmp_path / "frozen")
    write(tmp_path / "port/boards/manifest.py", 'module("own.py")')
    write(tmp_path / "port/boards/own.py", "")
    program = f"""from manifestfile import MODE_FREEZE, ManifestFile
manifest = ManifestFile(MODE_FREEZE, dict(PORT_DIR="{tmp_path}/port", MPY_LIB_DIR="{source}"))
manifest.execute("{tmp_path}/boards/manifest.py")
print(*(file.target_path[:-3] for file in manifest.files()))"""
    found = subprocess.check_output(
        [sys.executable, "-Bc", program], cwd=source / "tools", text=True
    )
    firmware = {f"ftmtag/{name[:-4]}" for name in bundle.firmware_files(None)}
    assert {*found.split()} == firmware | {"own", bundle.DIGEST_MODULE}


def test_a_later_release_of_the_series_is_taken_with_a_note(tools, cli, tmp_path):
    (tmp_path / "made.bin").write_bytes(images.image())
    header = tmp_path / "idf/components/esp_common/include/esp_idf_version.h"
    header.write_text(header.read_text().replace("PATCH   3", "PATCH   10"))
    assert "ESP-IDF 5.5.10 is untried" in cli("firmware", **tools).stderr
    header.write_text(header.read_text().replace("MAJOR   5", "MAJOR   6"))
    assert "which is 6.5.10" in cli("firmware", ok=False, **tools).stderr


@pytest.mark.parametrize(("marks", "lack"), [("", "the FTM module"), (FTM_API, "this firmware")])
def test_an_incomplete_image_is_not_handed_on(marks, lack, tools, cli, tmp_path):
    (tmp_path / "made.bin").write_bytes(images.image(marks=f"MicroPython {marks}"))
    assert f"lacks {lack}" in cli("firmware", ok=False, **tools).stderr
    assert not (tmp_path / "build").exists()


def test_it_names_all_that_is_missing_and_how_to_get_it(cli, source, tools, tmp_path):
    said = cli("firmware", "--micropython", "none", ok=False, IDF_PATH="").stderr
    assert re.search(
        r"\n- .*git clone .*v1.28.0.*\n- .*IDF_PATH is not set.*CONTAINER=1.*v5.5.3", said
    )
    header = tmp_path / "idf/components/esp_common/include/esp_idf_version.h"
    header.write_text(header.read_text().replace("PATCH   3", "PATCH   2"))
    said = cli("firmware", "--micropython", source, ok=False, **tools).stderr
    assert re.search(r"is MicroPython 1\.2\d\.\d, not 1.28.0.*\n.*which is 5.5.2", said)
    header.write_text(header.read_text().replace("PATCH   2", "PATCH   3"))
    (tmp_path / "idf/export.sh").write_text("true")
    assert "tools are not installed" in cli("firmware", ok=False, **tools).stderr
    assert "Docker is not installed" in cli("firmware", "--container", ok=False, PATH="").stderr


def test_adding_a_board_is_adding_a_folder(tmp_path, monkeypatch):
    shutil.copytree(boards.FOLDER / "esp32s3", tmp_path / "My-Tag")
    monkeypatch.setattr(boards, "FOLDER", tmp_path)
    assert boards.board_named("my-tag").image.name == "ftmkit-My-Tag.bin"
    (tmp_path / "My-Tag/board.toml").write_text("chip = 'ESP32-S3'")
    with pytest.raises(UserError, match=r"board.toml does not describe a board: .*'arch'"):
        boards.board_named("my-tag")

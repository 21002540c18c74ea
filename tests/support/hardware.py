"""Fixtures for the test board and the mock bootloader."""

import fcntl
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import mpy_cross
import pytest
import serial
from serial.tools.list_ports_common import ListPortInfo

from emulator import MICROPYTHON_SOURCE
from ftmkit.device import bundle, ports
from ftmkit.flashing import install, repl, settings
from ftmtag import KEY_FILE

from . import ROOT, lacking
from .air import Air
from .board import Board

BUILD = ROOT / "build" / "test-board"
KEY = bytes(range(100, 116))
KEYED = {KEY_FILE: KEY}  # the files that give a board its uplink


def make_board(source, *arguments):
    command = ["make", "-s", "-j2", "-C", ROOT / "tests/board", f"TOP={source}", f"BUILD={BUILD}"]
    environment = {key: os.environ[key] for key in ("PATH", "HOME") if key in os.environ}
    environment["MICROPY_MPYCROSS"] = mpy_cross.mpy_cross
    result = subprocess.run([*command, *arguments], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]


@pytest.fixture(scope="session")
def source():
    """MicroPython's source tree."""
    if not MICROPYTHON_SOURCE.is_dir() or not shutil.which("gcc"):
        lacking("The test board needs gcc and MicroPython's source: make test-tools")
    return MICROPYTHON_SOURCE


def built_program():
    BUILD.mkdir(exist_ok=True)
    with (BUILD / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # one of pytest's workers builds, and the others wait
        frozen, digest = BUILD / "frozen", bundle.digest()
        if not (frozen / digest).exists():
            shutil.rmtree(frozen, ignore_errors=True)
            bundle.write_sources(frozen / digest)
            (frozen / "manifest.py").write_text(f"freeze({digest!r})")
        make_board(MICROPYTHON_SOURCE)
    return BUILD / "board"


@contextmanager
def started_with(files, air, **options):
    """For the benchmarks, which have no fixtures."""
    with TemporaryDirectory() as folder:
        board = Board(built_program(), Path(folder), air, SPEED=10**5, **options).start()
        try:
            with board.prompt() as prompt:
                install.install(prompt, files, None, True)
            yield board
        finally:
            board.stop()


@pytest.fixture(scope="session")
def program(source):
    return built_program()


@pytest.fixture
def air():
    return Air()


@pytest.fixture
def new_board(program, air, tmp_path):
    """Start a board. With no `files` it has MicroPython and an empty filesystem."""
    numbers = count()
    with ExitStack() as stack:

        def start(files=None, **options):
            board = Board(program, tmp_path / f"board{next(numbers)}", air, files, **options)
            stack.callback(board.start().stop)
            return board

        yield start


@pytest.fixture(scope="session")
def files_with(program, tmp_path_factory):
    """A flash with the firmware installed, and these settings and other files of its folder."""

    def on_a_board(files, action):
        board = Board(program, tmp_path_factory.mktemp("board"), Air(), files).start()
        try:
            with mock.patch.object(repl, "_restart"), board.prompt() as prompt:
                action(prompt)
                return board.files
        finally:
            board.stop()

    @cache
    def installed(frozen):
        firmware = (bundle.native_files if frozen else bundle.firmware_files)("x86")
        return on_a_board(None, lambda prompt: install.install(prompt, firmware, None, True))

    def files_with(more=None, frozen=True, **chosen):
        def write(prompt):
            for name, content in (settings.file_of({"role": "initiator"} | chosen) | more).items():
                path = name if name[0] == "/" else f"/ftmkit-a/ftmtag/{name}"
                prompt.fs_writefile(path, content)

        more = more or {}
        return on_a_board(installed(frozen), write)

    return files_with


@pytest.fixture
def tag(new_board, files_with):
    """Start a board that has the firmware. Capitals are the board's settings, the rest ftmkit's.

    It runs the image's frozen firmware, but files with `frozen=False` or on another IMAGE.
    """

    def start(more=None, **options):
        chosen = {key: options.pop(key) for key in list(options) if key.islower()}
        chosen.setdefault("frozen", "IMAGE" not in options)
        return new_board(files_with(more, **chosen), **options)

    return start


@pytest.fixture
def mock_bootloader():
    """Start the mock of a chip's ROM on loopback, and return its TCP port."""
    with ExitStack() as stack:

        def start(chip):
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            program = Path(sys.executable).with_name("esp32-mock-bootloader")
            command = [program, "run", "--chip", chip, "--port", str(port)]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.terminate)
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        return port
                time.sleep(0.05)
            raise AssertionError("The mock bootloader has ended.")

        yield start


@pytest.fixture
def reset_circuit(monkeypatch):
    """Give a board's port DTR and RTS, which a pseudo-terminal lacks, wired as on a dev board.

    It returns the states that the lines go through. Linux raises both at once on opening.
    """

    def wire(board):
        states, plain_open = [], serial.Serial.open

        def opened(port):
            states.append({"dtr": True, "rts": True})
            plain_open(port)

        def setter(line):
            def update(port):
                states.append(states[-1] | {line: getattr(port, line)})
                if states[-1] == {"dtr": False, "rts": True}:
                    board.reset()

            return update

        monkeypatch.setattr(serial.Serial, "open", opened)
        for line in ("dtr", "rts"):
            monkeypatch.setattr(serial.Serial, f"_update_{line}_state", setter(line))
        return states

    return wire


@pytest.fixture(autouse=True)
def usb(monkeypatch):
    """The boards on the computer's USB, by socket. No test sees the computer's real ports."""
    plugged = {}

    def comports():
        infos = []
        for location, board in list(plugged.items()):
            infos.append(info := ListPortInfo(board.port, skip_link_detection=True))
            info.vid, info.pid, info.serial_number = getattr(board, "usb", (0x10C4, 0xEA60, "0001"))
            info.location, info.description = location, "CP2102"
        return infos

    monkeypatch.setattr(ports, "comports", comports)
    return plugged

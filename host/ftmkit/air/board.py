"""A simulated board: the firmware under a real MicroPython, which runs only when it is its turn."""

import os
import shutil
import struct
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ftmtag import KEY_FILE

from ..anchors import Position
from ..device.bundle import write_bundle
from ..device.interpreter import Interpreter
from ..flashing import settings
from ..ranging.model import Model

POWER_ON, DEEP_SLEEP = 1, 4
_MODULES = Path(__file__).parent / "modules"
_HEAP = "256K"


@dataclass(eq=False)
class Board:
    """`mac` is its station's, and `place` gives its position at a time in seconds."""

    mac: str
    settings: settings.Settings
    place: Callable[[float], Position]
    key: bytes | None
    on_line: Callable[[str], object] = lambda line: None
    is_powered: bool = True
    powered_ms: float = 0  # when its clock began
    awake_ms: list[float] = field(default_factory=list)  # before each deep sleep
    rtc_memory: bytes = b""
    _process: subprocess.Popen[bytes] | None = None

    @property
    def name(self) -> str:
        return str(self.settings["name"])

    @property
    def ap_mac(self) -> str:
        return f"{self.mac[:-2]}{int(self.mac[-2:], 16) + 1:02x}"

    def type(self, data: bytes) -> None:
        if self._process and self._process.stdin:
            os.write(self._process.stdin.fileno(), data)

    def install(self, folder: Path, interpreter: Interpreter, model: Model | None) -> None:
        self._folder, self._interpreter = folder, interpreter
        files = settings.file_of(self.settings) | ({KEY_FILE: self.key} if self.key else {})
        write_bundle(folder, model, interpreter.arch, files)
        for file in _MODULES.glob("*.py"):
            shutil.copy(file, folder)

    @contextmanager
    def running(self, cause: int) -> Iterator[tuple[IO[bytes], Callable[[int, bytes], object]]]:
        """Its output, and a function that answers its request at a time of its own clock."""
        board_end, own_end = os.pipe()
        arguments = [str(board_end), self.mac.replace(":", ""), str(cause)]
        with (
            open(own_end, "wb", buffering=0) as answers,
            subprocess.Popen(
                [self._interpreter.path, "-X", f"heapsize={_HEAP}", "main.py", *arguments],
                cwd=self._folder,
                env={"MICROPYPATH": ""},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[board_end],
                start_new_session=True,  # Ctrl-C is for the monitor
            ) as process,
        ):
            os.close(board_end)
            assert process.stdout

            def answer(ticks_ms: int, data: bytes) -> None:
                answers.write(struct.pack("<IH", ticks_ms, len(data)) + data)

            try:
                self._process = process
                yield process.stdout, answer
            finally:
                self._process = None
                process.kill()

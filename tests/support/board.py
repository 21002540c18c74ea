"""The test board's surroundings: its power, its flash, its cable, and its ROM bootloader."""

import os
import select
import socket
import subprocess
import threading
import time
import tty
from collections import namedtuple
from contextlib import contextmanager, suppress
from itertools import count

from ftmkit.data.skips import Skips
from ftmkit.device import ports
from ftmkit.flashing import repl
from ftmkit.readers.firmware_log import Decoder

POWER_ON, HARD_RESET, WATCHDOG, DEEP_SLEEP = 1, 2, 3, 4
_CAUSE_OF_EXIT = {70: HARD_RESET, 71: WATCHDOG, 72: DEEP_SLEEP}
_SYNC, _ERASE, _WRITE = b"\xc0\x00\x08\x24\x00", b"\xc0\x00\xd0", (b"\xc0\x00\x10", b"\xc0\x00\x02")
_FLASH_BYTES = 96 * 4096
_PATIENCE_S = 60
_FREQUENT = ("channel", "now_receive", "now_send")
_macs = count(0x7CDFA1000000, 4)

Request = namedtuple("Request", ("time_ms", "name", "words"))


class Board:
    """It runs from `start` to `stop`. `settings` reach the chip at its next reset.

    IMAGE is ftmkit, stock, other_api or blank. With a BOOTLOADER (the mock's TCP port), esptool's
    first packet puts it in download mode, as DTR and RTS would, until the port is closed.
    """

    def __init__(self, program, folder, air, files=None, **settings):
        mac = next(_macs)
        self.mac, self.ap_mac = ((mac + i).to_bytes(6).hex(":") for i in (0, 1))
        self.settings = {
            "IMAGE": "ftmkit",
            "CHIP": "ESP32S2",
            "REVISION": 100,
            "MAC": f"{mac:x}",
            "FILES_AT": 0x200000,
            "HEAP_BYTES": 64 * 1024,  # what an S2 starts with
            "HEAP_GROWS": 1,
            "IDF_HEAP_BYTES": 89 * 1024,  # so that Wi-Fi leaves 40 KB, as on an S2 without PSRAM
            "ADC_MV": 1950,
            "CODE_BYTES": 8000,
            "FIRST_TICK_MS": 0,
            "SPEED": 100,
        } | settings
        self.skips, self.lines = Skips(), []
        self.messages, self.text = [], []  # its lines: those in ftmkit's format, and the others
        self.starts, self.requests = [], []  # the cause of each start; all that the driver asked
        self.bytes_to_cut = None  # the power fails after so many more bytes from the host
        self.bytes_received = 0
        self.written_image = {"IMAGE": "ftmkit", "FILES_AT": 0x200000}
        self.erased = False
        self.panics = 0  # a test that expects some sets this back
        self.folder, self._program, self._air = folder, program, air
        self._bootloader = settings.get("BOOTLOADER")
        folder.mkdir(exist_ok=True)
        (folder / "flash").write_bytes(files or b"\xff" * _FLASH_BYTES)
        (folder / "rtc").write_bytes(bytes(2050))
        self._decoder, self._pending = Decoder(self.skips), b""
        self._process = self._rom = self._cable = self._wake_at = None
        self._lock, self._stopped = threading.RLock(), False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.plug_in()

    def start(self):
        self._boot(POWER_ON)
        self._thread.start()
        return self

    def stop(self):
        """Also checks that no sanitizer, and none of the fake driver's rules, has spoken."""
        self._stopped = True
        self._thread.join()
        self._halt()
        self.unplug()
        assert ((self.folder / "stderr").read_text(), self.panics) == ("", 0)

    def reset(self):
        with self._lock:
            self._halt()
            self._boot(POWER_ON)

    def plug_in(self):
        with self._lock:
            self._cable, port_end = os.openpty()
            tty.setraw(port_end)
            self.port = os.ttyname(port_end)
            os.close(port_end)
            os.set_blocking(self._cable, False)

    def unplug(self):
        with self._lock:
            if self._cable is not None:
                os.close(self._cable)
            self._cable = None

    def type(self, data):
        with self._lock:
            self._console.sendall(data)

    @property
    def files(self):
        return (self.folder / "flash").read_bytes()

    @property
    def rtc_memory(self):
        content = (self.folder / "rtc").read_bytes()
        return content[2 : 2 + int.from_bytes(content[:2], "little")]

    @rtc_memory.setter
    def rtc_memory(self, content):
        (self.folder / "rtc").write_bytes(
            (len(content).to_bytes(2, "little") + content).ljust(2050)
        )

    def paused(self):
        return self._lock

    @property
    def asleep(self):
        return self._wake_at is not None

    @contextmanager
    def prompt(self):
        """Its raw REPL. After the block it restarts, with what it said before forgotten."""
        with repl.entered(ports.Port(self.port)) as prompt:
            self.forget()
            yield prompt

    def forget(self):
        with self._lock:
            del self.messages[:], self.text[:], self.starts[:], self.requests[:]

    def said(self, kind, **wanted):
        found = [fields for each, fields in self.messages[:] if each == kind]
        return [fields for fields in found if wanted.items() <= fields.items()]

    def asked(self, name):
        return [request for request in self.requests[:] if request.name == name]

    def wait(self, kind, count=1, **wanted):
        """The first `count` such messages, once it has said them."""
        self.until(lambda: len(self.said(kind, **wanted)) >= count)
        return self.said(kind, **wanted)[:count]

    def until(self, condition, patience_s=_PATIENCE_S):
        deadline = time.monotonic() + patience_s
        while not (result := condition()):
            assert time.monotonic() < deadline, (
                self.starts[-9:],
                self.text[-9:],
                self.messages[-5:],
            )
            time.sleep(0.01)
        return result

    def _boot(self, cause):
        self._wake_at = None
        self.starts.append(cause)
        self._console, console = socket.socketpair()
        self._radio, radio = socket.socketpair()
        self._requests = self._radio.makefile()
        settings = self.settings | {"RESET_CAUSE": cause, "AIR": radio.fileno()}
        # A crash is to be a panic, as on a chip.
        settings["ASAN_OPTIONS"] = "handle_segv=0:quarantine_size_mb=4"
        with console, radio, (self.folder / "stderr").open("a") as stderr:
            if settings["IMAGE"] != "blank":
                self._process = subprocess.Popen(
                    [self._program.with_name("stock" if settings["IMAGE"] == "stock" else "board")],
                    cwd=self.folder,
                    env={key: str(value) for key, value in settings.items()},
                    stdin=console,
                    stdout=console,
                    stderr=stderr,
                    pass_fds=[radio.fileno()],
                )

    def _halt(self):
        if self._process:
            self._process.kill()
            self._process.wait()
        for each in (self._console, self._requests, self._radio):
            each.close()
        self._process, self._pending = None, b""
        self._air.power_off(self)

    def _run(self):
        while not self._stopped:
            with self._lock:
                busy = self._step()
            time.sleep(0 if busy else 0.001)

    def _step(self):
        if self.asleep and time.monotonic() >= self._wake_at:
            self._boot(DEEP_SLEEP)
        is_open = self._port_is_open()
        if self._rom and not is_open:
            self._leave_bootloader()
        sources = {self._cable: self._from_host} if self._cable is not None and is_open else {}
        if self._rom:
            sources[self._rom] = lambda: self._to_host(self._rom.recv(65536))
        elif self._process:
            sources |= {self._console: self._from_console, self._radio: self._from_driver}
        ready = select.select(sources, [], [], 0.001)[0]
        for source in ready:
            if sources[source]():  # the chip has stopped, and the others are closed
                break
        return bool(ready)

    def _port_is_open(self):
        if self._cable is None:
            return False
        poll = select.poll()
        poll.register(self._cable, select.POLLIN)
        events = sum(event for _, event in poll.poll(0))
        return bool(events & select.POLLIN or not events & select.POLLHUP)

    def _from_host(self):
        try:
            data = os.read(self._cable, 65536)
        except OSError:
            return False
        self.bytes_received += len(data)
        if self._bootloader and not self._rom and _SYNC in data:
            self._halt()
            self._rom, self._wake_at = (
                socket.create_connection(("127.0.0.1", self._bootloader)),
                None,
            )
        if self._rom:
            if data.startswith(_ERASE):
                self.erased = True
                (self.folder / "flash").write_bytes(b"\xff" * _FLASH_BYTES)
            if data.startswith(_WRITE):
                self.settings |= self.written_image
            self._rom.sendall(data)
            return True
        if self.bytes_to_cut is not None:
            self.bytes_to_cut -= len(data)
            if self.bytes_to_cut < 0:
                self.bytes_to_cut = None
                self.unplug()
                self.reset()
                return True
        if self._process:
            with suppress(OSError):
                self._console.sendall(data)
        return False

    def _leave_bootloader(self):
        self._rom.close()
        self._rom = None
        self._boot(POWER_ON)

    def _from_console(self):
        try:
            data = self._console.recv(65536)
        except OSError:
            data = b""
        if not data:
            cause = _CAUSE_OF_EXIT.get(self._process.wait(), HARD_RESET)
            self.panics += self._process.returncode not in _CAUSE_OF_EXIT
            self._halt()
            if cause == DEEP_SLEEP:
                sleep_ms = int(self.requests[-1].words[0])
                self._wake_at = time.monotonic() + sleep_ms / 1000 / self.settings["SPEED"]
            else:
                self._boot(cause)
            return True
        *lines, self._pending = (self._pending + data).split(b"\n")
        for line in (line.decode(errors="replace") for line in lines):
            self.lines.append(line)
            if message := self._decoder.decode(line):
                self.messages.append(message)
            else:
                self.text.append(line)
        self._to_host(data)
        return False

    def _to_host(self, data):
        """A UART sends whether or not anyone listens. A host that does is given a little time."""
        while data and self._port_is_open() and select.select([], [self._cable], [], 1)[1]:
            with suppress(BlockingIOError):
                data = data[os.write(self._cable, data) :]

    def _from_driver(self):
        with suppress(OSError):
            if line := self._requests.readline():
                time_ms, name, *words = line.split()
                request = Request(int(time_ms), name, words)
                if name not in _FREQUENT:
                    self.requests.append(request)
                self._radio.sendall(self._air.answer(self, request).encode())
        return False

"""32-bit, single-precision MicroPython under QEMU, and what code costs there.

Counts are instructions, not cycles. On Xtensa, an overflow or underflow of the register windows
counts as one, and both floats and the high half of a product are computed in software.
Native code is kept apart from the heap on ARM too, although ARM's boards take it from the heap.
"""

import fcntl
import os
import signal
import subprocess
import sys
from bisect import bisect_left
from pathlib import Path

ARCHS = ("xtensawin", "rv32imc")
ARM_ARCHS = ("armv6m", "armv7m", "armv7emsp")

_HERE = Path(__file__).resolve().parent
_BUILD = _HERE.parents[1] / "build"
MICROPYTHON_SOURCE = _BUILD / "micropython-source"

_QEMU = {"xtensawin": ("qemu-xtensa", "-cpu", "dc233c"), "rv32imc": ("qemu-riscv32",)}
# Whole boards, with a Cortex-M0, M3 and M4F: QEMU 7.2's user mode aborts on any Cortex-M.
_BOARDS = {
    "armv6m": ("microbit", "-global", "nrf51-soc.sram-size=0x2000000"),
    "armv7m": ("mps2-an385",),
    "armv7emsp": ("mps2-an386",),
}
_HEAP_BYTES = 4_000_000
_BLOCK_BYTES = 16
_PATIENCE_S = 300
# The ballast takes the room in which the script itself was compiled.
_IMPORT = """import chip, gc
ballast = bytearray(4000)
gc.collect()
free = gc.mem_free()
import {}
del ballast
print(free, chip.code_bytes())
"""


class Failure(Exception):
    """A build or a run failed. The message holds its output."""


class Chip:
    """`user_c_modules` holds a folder for each module, and receives the build that links them."""

    def __init__(self, arch: str, user_c_modules: Path | None = None) -> None:
        self.arch = arch
        self.cross = f"{_HERE / arch}-"
        build = _BUILD / "emulator" / arch
        self._runtime = build / "lib"
        self._make("runtime", self._runtime)
        settings = [f"RUNTIME={self._runtime}"]
        if user_c_modules:
            build = user_c_modules.resolve() / f"build-{arch}"
            settings.append(f"USER_C_MODULES={build.parent}")
        self._make("port", build, *settings)
        self._micropython = build / "micropython"

    def run(self, folder: Path, script: str, heap_bytes: int = _HEAP_BYTES) -> str:
        """What the script prints. It is saved as script.py in `folder`, and imports from there."""
        return self._interpret(folder, script, heap_bytes).stdout.decode()

    def instructions(self, folder: Path, script: str, heap_bytes: int = _HEAP_BYTES) -> list[int]:
        """The instructions between each call of `chip.mark()` and the next."""
        plugin = "-plugin", self._runtime / "counter.so"
        lines = self._interpret(folder, script, heap_bytes, *plugin).stderr.splitlines()
        return [int(line) for line in lines if line.isdigit()][1:]

    def import_cost(self, folder: Path, module: str) -> tuple[int, int]:
        """The least free heap with which the import succeeds, and its executable RAM, in bytes."""
        script = _IMPORT.format(module)
        free, code = self.run(folder, script, self._least_heap(folder, script)).split()
        return int(free), int(code)

    def run_c(self, folder: Path, *arguments: str | Path, stdin: bytes = b"") -> bytes:
        """Build a C program from gcc's `arguments` and run it. Its I/O is in runtime/system.h."""
        gcc = [f"{self.cross}gcc", "-nostdlib", "-Wl,--no-relax", f"-I{_HERE / 'runtime'}"]
        libraries = self._runtime / "system.o", "-lm", "-lc", "-lgcc"
        if self.arch in ARM_ARCHS:
            gcc += f"-T{_HERE / 'runtime/cortex_m.ld'}", f"-L{self._runtime}"
        _call(folder, *gcc, *arguments, *libraries, "-o", "program")
        return _call(folder, *self._qemu("program"), stdin=stdin).stdout

    def _least_heap(self, folder: Path, script: str) -> int:
        def suffices(heap_bytes: int) -> bool:
            try:
                self.run(folder, script, heap_bytes)
            except Failure:
                return False
            return True

        enough = 1024
        while enough < _HEAP_BYTES and not suffices(enough):
            enough *= 2
        sizes = range(enough // 2, enough + 1, _BLOCK_BYTES)
        return sizes[bisect_left(sizes, True, key=suffices)]

    def _interpret(
        self, folder: Path, script: str, heap_bytes: int, *options: str | Path
    ) -> subprocess.CompletedProcess[bytes]:
        (folder / "script.py").write_text(script, encoding="utf-8")
        qemu, *rest = self._qemu(self._micropython, "script.py", str(heap_bytes))
        return _call(folder, qemu, *options, *rest)

    def _qemu(self, program: str | Path, *arguments: str) -> tuple[str | Path, ...]:
        if self.arch in _QEMU:
            return *_QEMU[self.arch], program, *arguments
        board = "-M", *_BOARDS[self.arch], "-nodefaults", "-nic", "none", "-display", "none"
        host = ",arg=".join(["enable=on", "program", *arguments])
        return "qemu-system-arm", *board, "-semihosting-config", host, "-kernel", program

    def _make(self, part: str, build: Path, *settings: str) -> None:
        build.mkdir(parents=True, exist_ok=True)
        # Without -B, Python would leave its caches in MicroPython's source.
        tools = f"TOP={MICROPYTHON_SOURCE}", f"PYTHON={sys.executable} -B"
        target = f"ARCH={self.arch}", f"BUILD={build}"
        with (build / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            _call(_HERE / part, "make", "-s", f"-j{os.cpu_count()}", *tools, *target, *settings)


def _call(
    folder: Path, *command: str | Path, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    result = subprocess.run(
        command, cwd=folder, input=stdin, capture_output=True, timeout=_PATIENCE_S
    )
    if status := result.returncode:
        end = signal.Signals(-status).name if status < 0 else f"status {status}"
        output = (result.stdout + result.stderr).decode(errors="replace")
        raise Failure(f"{command[0]} ended with {end}:\n{output}")
    return result

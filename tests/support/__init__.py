import os
import subprocess
from array import array
from binascii import crc32
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UINT32_MAX = 2**32 - 1


def lacking(reason):
    """A missing tool or data set skips a test, but fails it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def row_of(rtt_ps, rssi_dbm=-55, **columns):
    """A session with these frames, all at one RSSI unless a list is given."""
    rssis = [rssi_dbm] * len(rtt_ps) if isinstance(rssi_dbm, int) else rssi_dbm
    return {"frame_rtt_ps": array("I", rtt_ps), "frame_rssi_dbm": array("b", rssis)} | columns


def signed(body):
    """A firmware line with its checksum."""
    return f"{body} *{crc32(body.encode()):08x}\r\n"


def run_micropython(interpreter, folder, script, heap="2M"):
    (folder / "script.py").write_text(script)
    command = [interpreter.path, "-X", f"heapsize={heap}", "script.py"]
    result = subprocess.run(command, cwd=folder, input="", capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout

"""The speed of `ftmkit import`, for docs/measurements.md: `make bench DATA=... ONLY=importing`.

The logs are made up, so the folder is not read. A second argument sets their size in MB.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from binascii import crc32
from collections.abc import Callable
from itertools import count
from pathlib import Path

MAC = "02:00:00:00:00:01"
FRAMES = 30
RANDOM = random.Random(0)


def frames(number: int) -> list[tuple[int, ...]]:
    """RTT, RSSI and the four time stamps of each."""
    made: list[tuple[int, ...]] = []
    for i in range(FRAMES):
        rtt_ps, t1_ps = RANDOM.randrange(30_000, 90_000), (100 + number) * 10**11 + i * 3 * 10**9
        stamps_ps = (t1_ps, t1_ps + 7000, t1_ps + 10**8, t1_ps + 10**8 - 7000 + rtt_ps)
        made.append((rtt_ps, RANDOM.randrange(-70, -50), *stamps_ps))
    return made


def own_line(number: int, with_frames: bool = True) -> str:
    body = f"ftm seq={number % 10**6} time_s={number / 2:.3f} scan={number} anchor={MAC} channel=1"
    if with_frames:
        rtts, rssis, *_ = (",".join(map(str, each)) for each in zip(*frames(number), strict=True))
        body += " dist_est_m=9.00 own_est_m=5.402 rssi_dbm=-60.00 rtt_raw_ns=60 rtt_est_ns=60"
        body += f" frame_rtt_ps={rtts} frame_rssi_dbm={rssis}"
    else:
        body += f" own_flag=no_rtt rssi_dbm={RANDOM.randrange(-90, -40)}.00"
    return f"{body} *{crc32(body.encode()):08x}\r\n"


def idf_driver(number: int) -> str:
    records = [
        f"Starting FTM session with {MAC} in 50 mSec",
        f"FTM session ends with {FRAMES} valid readings out of {FRAMES} readings received, "
        f"Avg raw RTT: 60.{RANDOM.randrange(1000)} nSec, Avg RSSI: -60",
    ]
    return "".join(f"\x1b[0;33mW ({2000 * number}) wifi:{text}\x1b[0m\r\n" for text in records)


def idf_example(number: int, with_stamps: bool = True) -> str:
    records = [f"| Diag |   RTT   |{'  T1  |  T2  |  T3  |  T4  |' * with_stamps}  RSSI  |"]
    for token, (rtt_ps, rssi_dbm, *stamps_ps) in enumerate(frames(number)):
        cells = "".join(f"{ps:14}  |" for ps in stamps_ps) * with_stamps
        records.append(f"|{token:6}|{rtt_ps:7}  |{cells}{rssi_dbm:6}  |")
    records.append("Estimated RTT - 60 nSec, Estimated Distance - 9.00 meters")
    return idf_driver(number) + "".join(f"I ({2000 * number}) ftm_station: {r}\n" for r in records)


def arduino(_: int) -> str:
    rtt_ns = RANDOM.randrange(20, 300)
    return f"FTM Estimate: Distance: {0.15 * rtt_ns:.2f} m, Return Time: {rtt_ns} ns\n"


def paper(number: int, own_est: str = "") -> str:
    values = ",".join(str(value) for frame in frames(number) for value in frame)
    return f"{MAC},60,60,900,{own_est}{FRAMES},{values}\r\n"


def frame_lines(number: int) -> str:
    return "".join(
        f"{number}, {token}, {rtt_ps}, {', '.join(map(str, stamps_ps))}, {rssi_dbm}, 60, 60, 900\n"
        for token, (rtt_ps, rssi_dbm, *stamps_ps) in enumerate(frames(number))
    )


def phone(number: int) -> str:
    header = "Time (ms),Phone,AP,Status,Range (mm),Spread (mm),Tape (mm)\n" * (number == 0)
    range_mm, spread_mm = RANDOM.randrange(2000, 30_000), RANDOM.randrange(900)
    return f"{header}{200 * number},a made-up phone,{MAC},0,{range_mm},{spread_mm},9000\n"


PHONE_COLUMNS = ["time_s=Time (ms)", "anchor=AP", "dist_est_m=Range (mm)", "true_m=Tape (mm)"]
INPUTS: dict[str, Callable[[int], str]] = {
    "ftmkit's firmware": own_line,
    "ftmkit's firmware, RSSI only": lambda number: own_line(number, with_frames=False),
    "ESP-IDF's example": idf_example,
    "ESP-IDF's example, no time stamps": lambda number: idf_example(number, with_stamps=False),
    "ESP-IDF's driver alone": idf_driver,
    "Arduino's example": arduino,
    "The paper's tag": paper,
    "The paper's tag, with `own_est`": lambda number: paper(number, "540,"),
    "A line a frame": frame_lines,
    "A phone's CSV, with `--column`": phone,
    "No known format": lambda number: f"I ({number}) app: free heap {RANDOM.randrange(10**6)}\n",
}


def write(path: Path, session: Callable[[int], str], size_bytes: float) -> None:
    with path.open("wb") as file:
        for number in count():
            file.write(session(number).encode())
            if file.tell() >= size_bytes:
                return


def imported(path: Path, columns: list[str]) -> list[str]:
    """The sessions read, the seconds on the clock and of the CPU, and the peak memory."""
    table = path.with_name("table.csv")
    command = [sys.executable, "-m", "ftmkit", "import", str(path), "-o", str(table)]
    start_s = time.monotonic()
    with subprocess.Popen(
        command + [f"--column={column}" for column in columns],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        usage = os.wait4(process.pid, 0)[2]
        clock_s, said = time.monotonic() - start_s, process.communicate()[0]
    table.unlink(missing_ok=True)
    sessions = said.partition(".csv: ")[2].partition(" ")[0] or "refused"
    peak_mb = usage.ru_maxrss / (10**6 if sys.platform == "darwin" else 1000)
    return [sessions, f"{clock_s:.1f}", f"{usage.ru_utime + usage.ru_stime:.1f}", f"{peak_mb:.0f}"]


def main(size_mb: float) -> None:
    print(f"| {size_mb:g} MB of | Sessions | Clock, s | CPU, s | Memory, MB |\n{'|---' * 5}|")
    with tempfile.TemporaryDirectory() as folder:
        for title, session in INPUTS.items():
            write(path := Path(folder, "made-up.log"), session, size_mb * 10**6)
            figures = imported(path, PHONE_COLUMNS if session is phone else [])
            print("|", " | ".join([title, *figures]), "|", flush=True)


if __name__ == "__main__":
    main(float(sys.argv[2]) if sys.argv[2:] else 100)

"""What a campaign has in its table, and what to do with it."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path

from ..data.table import Session
from ..text import counted, printable
from .point_recording import PointRecording, Quality

_MOST_TO_CALIBRATE = 5  # distances


@dataclass(frozen=True)
class Summary:
    table: Path
    run: str
    takes: list[PointRecording]
    recorded: int  # sessions, this time
    distances: int  # with a good session, in the whole table
    simulated: bool
    trouble: str | None  # why points are unfinished, unless the user chose that

    @property
    def next_command(self) -> str | None:
        if not self.distances:
            return None
        command = "calibrate" if self.distances <= _MOST_TO_CALIBRATE else "train"
        return f"ftmkit {command} {self._quoted} -o model.json"

    @property
    def _quoted(self) -> str:
        return f'"{self.table}"' if re.search(r"[^\w./\\:-]", str(self.table)) else str(self.table)

    def figures(self) -> Session:
        points = [
            take.point.columns
            | {"state": _state(take), "anchors": [asdict(each) for each in take.qualities()]}
            for take in self.takes
        ]
        facts = {name: getattr(self, name) for name in ("run", "recorded", "simulated")}
        return {"table": str(self.table)} | facts | {"points": points, "next": self.next_command}

    def __str__(self) -> str:
        finished = sum(take.whole for take in self.takes)
        kind = "simulated session" if self.simulated else "session"
        lines = [
            f"{self.table}, run {self.run}: {finished} of {counted(len(self.takes), 'point')} "
            f"finished, {counted(self.recorded, kind)} recorded now."
        ]
        for take in self.takes:
            lines += [f"{take.point}: {_state(take)}", *(lines_of(take) if take.begun else [])]
        if finished < len(self.takes):
            lines.append("The same command goes on with the unfinished points.")
        if self.next_command:
            lines.append(f"Next: {self.next_command}")
        if any(take.begun and "x_m" in take.point.columns for take in self.takes):
            lines.append(f"For positions: ftmkit locate fit {self._quoted} -o site.json")
        return "\n".join(map(printable, lines))


def lines_of(take: PointRecording) -> list[str]:
    """One for each anchor."""
    return [_line(quality, take.wanted) for quality in take.qualities()]


def _line(quality: Quality, wanted: int) -> str:
    forms = {
        "dist_est_m": "dist_est {:.2f} m",
        "own_est_m": "own_est {:.2f} m",
        "spread_m": "spread {:.2f} m",
        "rssi_dbm": "{:.0f} dBm",
    }
    values = asdict(quality)
    close = f" ({quality.too_close} too close)" if quality.too_close else ""
    words = [f"{quality.good}/{wanted} good", f"{quality.failed} failed{close}"]
    words += [form.format(values[name]) for name, form in forms.items() if values[name] is not None]
    return f"  {quality.anchor or 'anchor'}: {', '.join(words)}"


def _state(take: PointRecording) -> str:
    return "finished" if take.whole else "partial" if take.begun else "not measured"

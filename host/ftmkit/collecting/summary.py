"""What a campaign has in its table, and what to do with it."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path

from ..text import counted, printable
from .point_recording import PointRecording, Quality

_MOST_TO_CALIBRATE = 5  # distances


@dataclass(frozen=True)
class Summary:
    table: Path
    run: str
    recordings: list[PointRecording]
    recorded: int  # sessions, this time
    distances: int  # with a good session, in the whole table
    simulated: bool
    trouble: str | None  # why points are unfinished, unless the user chose that

    @property
    def next_command(self) -> str | None:
        if not any(recording.point.truths_m for recording in self.recordings):
            begun = any(recording.begun for recording in self.recordings)
            return f"ftmkit locate fit {self._quoted} -o site.json" if begun else None
        if not self.distances:
            return None
        command = "calibrate" if self.distances <= _MOST_TO_CALIBRATE else "train"
        return f"ftmkit {command} {self._quoted} -o model.json"

    @property
    def _quoted(self) -> str:
        return f'"{self.table}"' if re.search(r"[^\w./\\:-]", str(self.table)) else str(self.table)

    def figures(self) -> dict[str, object]:
        points = [
            recording.point.columns
            | {
                "state": _state(recording),
                "anchors": [asdict(each) for each in recording.qualities()],
            }
            for recording in self.recordings
        ]
        facts = {name: getattr(self, name) for name in ("run", "recorded", "simulated")}
        return {"table": str(self.table), **facts, "points": points, "next": self.next_command}

    def __str__(self) -> str:
        finished = sum(recording.is_complete for recording in self.recordings)
        kind = "simulated session" if self.simulated else "session"
        lines = [
            f"{self.table}, run {self.run}: {finished} of {counted(len(self.recordings), 'point')} "
            f"finished, {counted(self.recorded, kind)} recorded now."
        ]
        for recording in self.recordings:
            lines += [
                f"{recording.point}: {_state(recording)}",
                *(lines_of(recording) if recording.begun else []),
            ]
        if finished < len(self.recordings):
            lines.append("The same command goes on with the unfinished points.")
        if self.next_command:
            lines.append(f"Next: {self.next_command}")
        if any(
            recording.begun and recording.point.truths_m and "x_m" in recording.point.columns
            for recording in self.recordings
        ):
            lines.append(f"For positions: ftmkit locate fit {self._quoted} -o site.json")
        return "\n".join(map(printable, lines))


def lines_of(recording: PointRecording) -> list[str]:
    """One for each anchor."""
    return [_line(quality, recording.wanted) for quality in recording.qualities()]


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


def _state(recording: PointRecording) -> str:
    return "finished" if recording.is_complete else "partial" if recording.begun else "not measured"

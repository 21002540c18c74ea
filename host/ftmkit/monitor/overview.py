"""The live table of a gateway: one tag's dashboard, or a line for each of several tags."""

import time
from dataclasses import dataclass, field

from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from ..data.messages import PositionRow
from ..data.table import Session, number_in, succeeded
from ..text import counted, printable
from .dashboard import Dashboard

_SILENT_S = 10
_CELL = len(" 12.3/12.3")


@dataclass
class _Tag:
    dashboard: Dashboard = field(default_factory=Dashboard)
    latest: dict[str, Session] = field(default_factory=dict)  # by anchor
    last: Session = field(default_factory=Session)
    heard_s: float = 0

    def state(self, now_s: float) -> str:
        age_s, period_s = now_s - self.heard_s, number_in(self.last, "period_s")
        words = [f"{self.last['battery_v']} V"] if "battery_v" in self.last else []
        if age_s > _SILENT_S + period_s:
            words.append(f"silent {age_s:.0f} s")
        elif age_s > _SILENT_S:
            words.append(f"due in {max(0, period_s - age_s):.0f} s")
        return ", ".join(words)


class Overview:
    """A rich renderable. The sessions between anchors are only counted."""

    def __init__(self) -> None:
        self._tags: dict[str, _Tag] = {}
        self._anchors: dict[str, str] = {}  # their titles
        self._between_anchors = 0

    def add(self, row: Session) -> None:
        if "from_anchor" in row:
            self._between_anchors += 1
            return
        tag = self._tags.get(row["tag"]) or _Tag()
        tag.dashboard.add(row)
        tag.latest[row["anchor"]] = tag.last = row
        tag.heard_s = time.monotonic() - number_in(row, "delay_s")
        self._anchors[row["anchor"]] = row.get("anchor_name", row["anchor"][-8:])
        self._tags[row["tag"]] = tag

    def add_position(self, position: PositionRow) -> None:
        if tag := self._tags.get(position["tag"]):
            tag.dashboard.add_position(position)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        tags, now_s = sorted(self._tags.copy().items()), time.monotonic()  # in another thread
        if len(tags) == 1:
            [(name, tag)] = tags
            yield Text(printable(f"{name}  {tag.state(now_s)}"), "bold")
            yield tag.dashboard
        elif tags:
            yield from self._table(tags, now_s, options)
        if self._between_anchors:
            yield Text(f"{counted(self._between_anchors, 'session')} between anchors.", "dim")

    def _table(
        self, tags: list[tuple[str, _Tag]], now_s: float, options: ConsoleOptions
    ) -> RenderResult:
        shown = tags[: max(options.size.height - 7, 1)]
        states = [tag.state(now_s) for _, tag in shown]
        room = options.max_width - max(len(name) for name, _ in shown) - max(map(len, states)) - 2
        known = sorted(self._anchors.copy().items(), key=lambda each: each[1])
        anchors = known[: max(1, room // _CELL)]
        table = Table("tag", box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        for _, title in anchors:
            table.add_column(Text(printable(title)), no_wrap=True, width=_CELL - 1)
        table.add_column("", no_wrap=True)
        for (name, tag), state in zip(shown, states, strict=True):
            cells = (_cell(tag.latest.get(mac)) for mac, _ in anchors)
            style = "dim" if "silent" in state else None
            table.add_row(Text(printable(name)), *cells, Text(state), style=style)
        yield table
        hidden = len(tags) - len(shown) + len(known) - len(anchors)
        more = f" {hidden} more tags or anchors do not fit." * bool(hidden)
        yield Text(f"Metres, as filtered/dist_est. --tag NAME shows one tag in full.{more}", "dim")


def _cell(row: Session | None) -> Text:
    if row and not succeeded(row):
        return Text("failed", "red")
    if not row or "own_filtered_m" not in row:
        return Text("-")
    style, chip = "yellow" if "own_flag" in row else "bold", f"/{row.get('dist_est_m', 0):.1f}"
    return Text.assemble((f"{row['own_filtered_m']:4.1f}", style), (chip, "dim"))

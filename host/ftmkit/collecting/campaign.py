"""The walk from point to point."""

import re
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from enum import Enum, auto
from functools import partial
from pathlib import Path

from ftmtag.estimator import TOO_CLOSE
from ftmtag.range_filter import WINDOW_S

from ..data.outputs import claim
from ..data.table import Session
from ..errors import UserError, log
from ..live.loop import Sink, Stream, follow
from ..live.reader import Reader
from ..text import counted
from .anchor_choice import listen, with_anchor
from .campaign_table import SIMULATED, CampaignTable
from .dialogue import Dialogue
from .one_tag import of_one_tag
from .point_recording import PointRecording, is_good
from .points import InRoom, Point, anchor_of
from .summary import Summary, lines_of

_BAD_IN_A_ROW = 15  # for each anchor
_REMIND_S = 10
_SHIFT = "Turn the tag, or shift it by a few centimetres, now and then: that varies the multipath."
_ROAM = "Walk slowly through all of the room, with the tag as it is usually carried."


class _Step(Enum):
    START = auto()
    SKIP = auto()
    QUIT = auto()
    AGAIN = auto()  # the list of points to do has changed
    COMPLETE = auto()
    STALLED = auto()


def collect(
    source: Generator[Session, None, None],
    points: Sequence[Point],
    table: Path,
    *,
    sessions: int = 20,
    run: str | None = None,
    redo: bool = False,
    yes: bool = False,
    patience_s: float = 60,
    dialogue: Dialogue | None = None,
    on_placed: Callable[[Point], None] = lambda point: None,
    window_s: Callable[[], float] = lambda: WINDOW_S,
) -> Summary:
    """Guide the user over `points`, and add `sessions` good ones from each to `table`.

    Args:
        source: A board's sessions, as `ftmkit.monitor.sources.from_port` gives them.
        points: From `at_distances`, `at_positions` or `in_rooms`.
        table: The measurement table to add to.
        sessions: The good sessions that each anchor must give at a point.
        run: The campaign's name. The default is the table's.
        redo: Measure again the points that `run` has finished, in place of skipping them.
        yes: The tag is at the first point already.
        patience_s: A point is given up after so long without a good session.
        dialogue: Where questions go. The default is the terminal.
        on_placed: It is told each point that the user confirms.
        window_s: Gives the range filter's window, which a board states only once it is heard.
    """
    if not points:
        raise UserError("There is no point to measure.")
    dialogue = dialogue or Dialogue()
    with ExitStack() as stack:
        stack.enter_context(claim(table, "recording", [table]))
        stored = CampaignTable(table, (run or "").strip() or table.stem.strip(), window_s)
        reader = stack.enter_context(closing(Reader(_endless(source))))
        dialogue.say("Listening for anchors.")
        heard = listen(reader, points[0], patience_s)
        stored.check_chip(sample := next(iter(heard.values())))
        points = with_anchor(points, heard, dialogue)
        walk = _Walk(points, reader, stored, dialogue, sessions, patience_s, on_placed)
        with suppress(KeyboardInterrupt):
            walk.run(redo, yes)
    for point in filter(stored.is_redoing, points):
        log.warning("The new recording at %s is unfinished, so the table keeps the old one.", point)
    return Summary(
        table,
        stored.run,
        [PointRecording(point, sessions, stored.kept(point)) for point in points],
        walk.recorded,
        distances=len({row["true_m"] for row in stored.rows if "true_m" in row and is_good(row)}),
        simulated=sample.get("chip") == SIMULATED,
        trouble=" ".join(walk.troubles.values()) or None,
    )


def _endless(source: Generator[Session, None, None]) -> Stream:
    yield from of_one_tag(source)
    raise UserError("The board has stopped. Run the command again to go on.")


class _Walk:
    def __init__(
        self,
        points: list[Point],
        reader: Reader,
        table: CampaignTable,
        dialogue: Dialogue,
        sessions: int,
        patience_s: float,
        on_placed: Callable[[Point], None],
    ) -> None:
        self.recorded = 0
        self.troubles: dict[Point, str] = {}
        self._points, self._reader, self._table, self._dialogue = points, reader, table, dialogue
        self._sessions, self._patience_s, self._on_placed = sessions, patience_s, on_placed
        self._to_do: list[Point] = []
        self._anew: set[Point] = set()  # those whose next recording starts from nothing
        self._last: Point | None = None  # the one measured last
        self._warned: set[str] = set()

    def run(self, redo: bool, yes: bool) -> None:
        self._plan(redo)
        placed = yes and self._to_do[:1] == self._points[:1]
        while self._to_do or (self._last and not yes and self._offer_redo()):
            point = self._to_do[0]
            if placed:
                self._dialogue.say(f"Measuring at {point}.")
                placed, step = False, _Step.START
            else:
                step = self._ask(point)
            if step is _Step.START:
                step = self._measure(point)
            if step is _Step.QUIT:
                return
            if step is _Step.SKIP:
                self._table.drop_redo(point)
                self.troubles.pop(point, None)
            # Only a person can put a stalled point right, so only a person is asked again.
            if step is not _Step.AGAIN and not (step is _Step.STALLED and self._attended):
                self._to_do.remove(point)

    @property
    def _attended(self) -> bool:
        return self._dialogue.at_terminal

    def _plan(self, redo: bool) -> None:
        for point in self._points:
            if self._recording(point).is_complete:
                self._table.finish_redo(point)
        self._anew = set(self._points if redo else ())
        self._to_do = [p for p in self._points if redo or not self._recording(p).is_complete]
        if finished := [str(point) for point in self._points if point not in self._to_do]:
            self._dialogue.say(
                f"Run {self._table.run} of {self._table.path} has {', '.join(finished)} already. "
                "To measure again, add `run` NAME to keep both recordings, or `redo` to replace."
            )

    def _recording(self, point: Point) -> PointRecording:
        return PointRecording(point, self._sessions, self._table.current(point))

    def _ask(self, point: Point) -> _Step:
        begun = point not in self._anew and self._recording(point).begun
        again = bool(self._table.kept(point)) and (
            point in self._anew or self._table.is_redoing(point)
        )
        remark = ", again" * again + ", continued" * begun
        redoable = point if begun else self._last
        answer = self._dialogue.ask(
            f"Point {self._points.index(point) + 1} of {len(self._points)}{remark}. "
            f"{point.instruction} and press Enter "
            f"(s: skip, {f'r: redo {redoable}, ' if redoable else ''}q: quit)."
        )
        if answer is None and not self._attended:
            if len(self._points) == 1 and not self._last:
                return _Step.START
            self.troubles[point] = (
                f"The input ended before {point} was confirmed. Use a terminal, send a line for "
                "each point, or give one point at a time."
            )
        if answer is None:
            return _Step.QUIT
        if answer in ("", "y", "yes"):
            return _Step.START
        return self._command(answer, redoable) or self._refuse(answer)

    def _offer_redo(self) -> bool:
        """Whether there is a point to do again."""
        question = f"That was the last point. Press Enter to finish (r: redo {self._last})."
        while self._attended and not self._to_do:
            if (answer := self._dialogue.ask(question)) in (None, "", "q", "quit"):
                break
            if not self._command(answer or "", self._last):
                self._refuse(answer or "")
        return bool(self._to_do)

    def _command(self, answer: str, redoable: Point | None) -> _Step | None:
        if answer in ("s", "skip"):
            return _Step.SKIP
        if answer in ("q", "quit"):
            return _Step.QUIT
        if not (redo := re.fullmatch(r"r(?:edo)? *(\d*)", answer)):
            return None
        numbered = {str(number): point for number, point in enumerate(self._points, 1)}
        if not (point := numbered.get(redo[1]) if redo[1] else redoable):
            return None
        self._anew.add(point)
        self._to_do = [point, *(other for other in self._to_do if other != point)]
        return _Step.AGAIN

    def _refuse(self, answer: str) -> _Step:
        text = f"{answer[:40]!r} is no answer here. Give Enter, s, q, or r and a point's number."
        if not self._attended:  # the lines after it would confirm the wrong points
            raise UserError(text)
        self._dialogue.say(text)
        return _Step.AGAIN

    def _measure(self, point: Point) -> _Step:
        if point in self._anew:
            self._anew.remove(point)
            self._table.begin_redo(point)
        self._last = point
        self.troubles.pop(point, None)
        self._on_placed(point)
        self._table.begin_recording()
        self._dialogue.say(_ROAM if isinstance(point, InRoom) else _SHIFT)
        recording = self._recording(point)
        with self._dialogue.progress() as show:
            step = self._fill(recording, show)
        if step is _Step.COMPLETE:
            self._table.finish_redo(point)
            named = recording.qualities() if point.truths_m else []  # others may be far away
            for short in (each for each in named if each.good < recording.wanted):
                log.warning("%s gave %s at %s.", short.anchor, _good(short.good), point)
        elif step is _Step.STALLED:
            close = any(each.too_close for each in recording.qualities())
            advice = "Skip it, and measure further apart" if close else "Check anchor and cable"
            self.troubles[point] = f"No good sessions arrive at {point}. {advice}."
            if self._attended or self._to_do[1:]:
                log.warning("%s", self.troubles[point])
        return step

    def _fill(self, recording: PointRecording, show: Callable[[list[str], int], None]) -> _Step:
        bad, reminders, good_at = 0, 0, time.monotonic()
        point, typed_step = recording.point, None

        def labelled() -> Stream:
            nonlocal typed_step
            for heard in self._reader.fresh():
                # Before the row is stored: whoever types a command may be moving the tag already.
                typed = self._dialogue.typed()
                if typed_step := self._command(typed, point) if typed else None:
                    return
                yield heard and point.labelled(heard)

        for row in follow(labelled(), [Sink(partial(self._record, point))]):
            if row and recording.add(row):
                show(lines_of(recording), recording.anchors.index(anchor_of(point, row) or ""))
                if recording.is_complete:
                    return _Step.COMPLETE
                bad += 1
                if is_good(row):
                    bad, reminders, good_at = 0, 0, time.monotonic()
            waited_s = time.monotonic() - good_at
            if waited_s > self._patience_s or bad >= _BAD_IN_A_ROW * max(len(recording.anchors), 1):
                break
            if waited_s > _REMIND_S * (reminders + 1):
                reminders += 1
                log.warning("No good session for %.0f s. Ctrl-C stops.", waited_s)
        return typed_step or _Step.STALLED

    def _record(self, point: Point, row: Session) -> None:
        anchor = row.get("anchor", "an unnamed anchor")
        self._table.add(point, row)
        self.recorded += 1
        if not point.truths_m:
            return
        if "true_m" not in row:
            self._warn_once(f"{anchor} is not in the anchors file, so its rows have no true_m.")
        elif row.get("own_flag") == TOO_CLOSE:
            self._warn_once(
                f"At {point}, the tag is too close to {anchor} to be measured. If that lasts, "
                "skip the point, move the boards apart, and measure that distance instead."
            )

    def _warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            log.warning("%s", text)


def _good(count: int) -> str:
    return f"only {counted(count, 'good session')}" if count else "no good session"

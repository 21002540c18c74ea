"""A sweep: range each anchor in turn, and write a line for each session and for the position."""

from . import model_loading, unload
from .console import Console
from .estimator import Estimator
from .lines import SEQ_MODULUS, decimal, session_fields, word
from .range_filter import TIME_MASK, RangeFilter, new_history
from .session import OK, STATUSES, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    from .lines import Fields
    from .locator import Locator
    from .settings import Settings

    class Radio(Protocol):
        can_skip: bool  # whether an anchor that is due may go unranged

        def due(self) -> list[Any]:
            """The anchors of the next sweep, each with a mac and a channel.

            One that gives round-trip times has a history too.
            """

        def measure(self, anchor: Any, session: Session) -> None:
            """Run one session and fill `session` with its result or its failure."""


class Initiator:
    def __init__(
        self,
        console: Console,
        estimator: Estimator,
        model_error: str | None,
        settings: "Settings",
    ) -> None:
        self.sweeps = 0
        self.last_sweep: dict[str, object] = {}
        self.locator: Locator | None = None
        self.battery_v: str | None = None
        self.console = console
        self.estimator = estimator
        self._filter = RangeFilter(estimator.features.kernels, settings["window_s"])
        self._settings = settings
        self._session = Session(settings["timestamps"] or settings["format"] != "ftmkit")
        console.facts["model"] = estimator.model.name if estimator.model else "builtin"
        console.facts["trained_on"] = estimator.model and estimator.model.trained_on
        console.facts["model_error"] = model_error and word(model_error)
        console.facts["features"] = "native" if estimator.features.native else "bytecode"

    def load_site(self, has_ranges: bool = True, refusal: str | None = None) -> None:
        names = model_loading.SITE_FILES[:2]
        if any(model_loading.read(name, model_loading.checksum) for name in names):
            from . import site_loading  # only now, to spare the heap

            site_loading.load(self, self._settings, has_ranges, refusal)
            unload("site_loading")

    def sweep(self, radio: "Radio") -> bool:
        """Whether any session succeeded."""
        answered, good, trouble = [], 0, None
        session, locator, anchors = self._session, self.locator, radio.due()
        self.estimator.check_site(macs := [anchor.mac for anchor in anchors])
        if locator:
            if shared := locator.begin(anchors):
                self.console.note("shared_name", name=shared)
            if radio.can_skip:
                anchors = locator.chosen(anchors, self.sweeps)
        for anchor in anchors:
            radio.measure(anchor, session)
            self.estimator.update(session, anchor.mac)
            self.console.wait(0)
            self._write(anchor, now_ms := self.console.clock.now_ms())
            if locator:
                locator.add(anchor, session.status, self.estimator, now_ms)
                if locator.tracks:
                    locator.write(self.console, self.sweeps, now_ms)
            if session.status != OK:
                trouble = STATUSES[session.status]
                continue
            answered.append(anchor.mac)
            if self.estimator.own_est_mm is None and session.rtt_count:  # not for RSSI alone
                trouble = self.estimator.flag
            else:
                good += 1
        self.estimator.check_site(macs, answered)
        self.last_sweep = (
            {"sessions": len(anchors), "good": good, "trouble": trouble} if macs else {}
        )
        if locator and not (locator.tracks and anchors):
            locator.write(self.console, self.sweeps, self.console.clock.now_ms())
        self.sweeps = (self.sweeps + 1) % SEQ_MODULUS
        return bool(answered)

    def _write(self, anchor: "Any", now_ms: int) -> None:
        fields, line_format = self._fields(anchor, now_ms), self._settings["format"]
        if self.console.uplink:  # first, so that its reply comes while the line is written
            self.console.uplink.report_session(fields + [("name", anchor.name)])
        if line_format == "ftmkit":
            self.console.write("ftm", fields)
        else:
            from . import lines_paper  # only now, to spare the heap

            with_own_est = line_format == "paper_own_est"
            lines_paper.write(self.console, anchor.mac, self._session, self.estimator, with_own_est)

    def _fields(self, anchor: "Any", now_ms: int) -> "Fields":
        estimator = self.estimator
        if estimator.own_est_mm is not None:
            history = None
            if estimator.is_time_of_flight:
                history = anchor.history = anchor.history or new_history()
            self._filter.update(history, now_ms & TIME_MASK, estimator)
        where: Fields = [
            ("time_s", decimal(now_ms, 3)),
            ("scan", self.sweeps),
            ("anchor", anchor.mac),
            ("anchor_name", self.locator and self.locator.name_of(anchor)),
            ("channel", anchor.channel),
            ("bandwidth_mhz", self._session.bandwidth_mhz),
            ("battery_v", self.battery_v),
        ]
        return where + session_fields(self._session, estimator, self._filter.result_mm)

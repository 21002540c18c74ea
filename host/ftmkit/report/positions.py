"""Positions beside the truth: their figures, tables and page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from ftmtag.locator import NO_ANCHORS

from .. import __version__
from ..anchors import Position
from ..data.messages import PositionRow
from ..data.table import is_synthetic
from ..learning import Floats
from ..learning.metrics import error_figures
from ..positioning.survey import KINDS, Channel
from ..rooms import Room
from ..text import counted, printable
from .rooms import RoomCounts
from .table import Table

if TYPE_CHECKING:
    from ..positioning.fit import Fitted
    from .page import Plot

_DIGITS = {"scan": 2, "capture": 3}
_MOST_RUNS = 10

Anchors = Mapping[str, Position]


class Located(NamedTuple):
    """x and y of each scan that has an estimate. What is not known is NaN."""

    estimates: Floats
    truths: Floats
    uncertainties_m: Floats
    lost: Floats  # the true x and y of each scan that has none

    @classmethod
    def of_rows(cls, positions: Sequence[PositionRow]) -> Self:
        names = ("est_x_m", "est_y_m", "x_m", "y_m", "uncertainty_m")
        found = [[row.get(name, np.nan) for name in names] for row in positions if "est_x_m" in row]
        table = np.array(found, dtype=float).reshape(-1, len(names))
        table[["error_m" not in row for row in positions if "est_x_m" in row], 2:4] = np.nan
        lost = np.array([_truth_of(row) for row in positions if row.get("flag") == NO_ANCHORS])
        return cls(table[:, :2], table[:, 2:4], table[:, 4], lost.reshape(-1, 2))

    @classmethod
    def of_arrays(cls, estimates: Floats, truths: Floats) -> Self:
        return cls(estimates[:, :2], truths[:, :2], np.full(len(truths), np.nan), np.empty((0, 2)))

    @property
    def errors_m(self) -> Floats:
        """Of the scans whose true position is known."""
        errors_m = np.linalg.norm(self.estimates - self.truths, axis=1)
        return np.asarray(errors_m[~np.isnan(errors_m)])

    @property
    def lost_truths(self) -> Floats:
        """Those that are known."""
        return np.asarray(self.lost[~np.isnan(self.lost).any(axis=1)])

    def figures(self) -> dict[str, Any]:
        """A scan with no position has no error, but counts against the coverage."""
        counts = {"no_position": len(self.lost), "compared": len(errors_m := self.errors_m)}
        if not len(errors_m):
            return counts
        radii_m = self.uncertainties_m[~np.isnan(self.truths).any(axis=1)]
        share = float(np.sum(errors_m <= radii_m)) / (len(errors_m) + len(self.lost_truths))
        coverage = None if np.isnan(radii_m).any() else share
        return {**counts, **error_figures(errors_m), "coverage": coverage}


def _truth_of(row: PositionRow) -> tuple[float, float]:
    is_known = "x_m" in row and "y_m" in row and not is_synthetic(row)
    return (row["x_m"], row["y_m"]) if is_known else (np.nan, np.nan)


class Summary(NamedTuple):
    """What a command shows of its positions: as text, as JSON and as a page."""

    about: str
    figures: dict[str, Any]
    tables: list[Table]
    found: Mapping[str, Located]  # the map shows the last
    anchors: Anchors
    noun: str
    rooms: RoomCounts | None = None
    outlines: Sequence[Room] = ()
    verdict: str | None = None  # what the page opens with

    @classmethod
    def of_positions(
        cls,
        rows: Sequence[PositionRow],
        method: str,
        anchors: Anchors,
        noun: str,
        outlines: Sequence[Room] = (),
    ) -> Self:
        found, flags = by_run(rows), Counter(row["flag"] for row in rows if row.get("flag"))
        figures = {f"{noun}s": len(rows), "flags": flags} | found["all"].figures()
        tables = [table_of("Position error in metres", found, noun)] if figures["compared"] else []
        about = f"{counted(len(rows), noun)}, by {method}."
        if lost := len(found["all"].lost):
            about += f" {lost:,} of them ({_percent(lost / len(rows))}) got no position."
        verdict = _verdict(figures, noun)
        summary = cls(about, figures, tables, found, anchors, noun, None, outlines, verdict)
        pairs = [(row.get("room"), row["est_room"]) for row in rows if "est_room" in row]
        return summary._with_rooms(RoomCounts.of(pairs), "Rooms")

    @classmethod
    def of_held_out(
        cls, found: Mapping[str, Located], about: str, remark: str, anchors: Anchors, noun: str
    ) -> Self:
        table = table_of("Position error in metres at held-out places", found, noun, remark)
        figures = {"held_out": {name: each.figures() for name, each in found.items()}}
        return cls(about, figures, [table], found, anchors, noun)

    @classmethod
    def of_fit(cls, fitted: "Fitted") -> Self:
        site, counts = fitted.site, RoomCounts.of(fitted.held_out_rooms)
        if not site.rooms:
            return cls._of_positions_fit(fitted)
        learned = counted(len(site.rooms.fingerprints), "room")
        learned += f" from {counted(site.rooms.scans, 'scan')}"
        if site.shares:
            summary = cls._of_positions_fit(fitted)
            summary = summary._replace(about=f"{summary.about} Also {learned}.")
        else:
            about = f"{site.method}: {learned}, with {_inputs(site.all_channels)}."
            summary = cls(about, {"scans": site.rooms.scans, "held_out": {}}, [], {}, {}, "scan")
        remark = "Each scan is judged alone. Another day, or another spot, may do worse."
        return summary._with_rooms(counts, "Rooms in held-out blocks of scans", remark)

    @classmethod
    def _of_positions_fit(cls, fitted: "Fitted") -> Self:
        site, truths, held_out, synthesis, _ = fitted
        found = {name: Located.of_arrays(each, truths) for name, each in held_out.items()}
        survey = f"{counted(site.survey.scans, 'scan')} at {counted(site.survey.places, 'place')}"
        about = f"{site.method}, from {survey}: {_inputs(site.channels)}."
        remark = "Hyperparameters were chosen on these places, so the figures are a little low."
        summary = cls.of_held_out(found, about, remark, site.anchors, "scan")
        figures = {"shares": site.shares, **summary.figures, "synthesis": synthesis}
        tables = [_synthesis_table(fitted), *summary.tables] if synthesis else summary.tables
        return summary._replace(figures=site.survey.model_dump() | figures, tables=tables)

    def _with_rooms(self, counts: RoomCounts, title: str, *remarks: str) -> Self:
        if not counts.pairs:
            return self
        tables = [*self.tables, counts.table(title, *remarks)]
        figures = self.figures | {"rooms": counts.figures()}
        return self._replace(figures=figures, tables=tables, rooms=counts)

    def page(self, facts: Mapping[str, str] | None = None, warnings: Sequence[str] = ()) -> str:
        """`facts` say what the positions were found from, each under its title."""
        from .page import page  # matplotlib
        from .position_plots import draw_distribution, draw_map

        plots: dict[str, Plot] = {}
        if not self.rooms or any(len(each.estimates) for each in self.found.values()):
            last = [*self.found.values()][-1]
            plots["Map"] = partial(draw_map, last, self.anchors, self.outlines, self.noun)
            plots["Distribution of the errors"] = partial(draw_distribution, self.found, self.noun)
        if self.rooms:
            plots["Rooms"] = self.rooms.draw
        about = f"By {self.about}" if "held_out" in self.figures else self.about
        about += f" Computed on the host by ftmkit {__version__}."
        more = {"verdict": self.verdict, "facts": facts, "cautions": warnings}
        return page("ftmkit positions", about, self.tables, plots, **more)


def _verdict(figures: Mapping[str, Any], noun: str) -> str | None:
    if not figures["compared"]:
        return None
    mean, most = (f"{figures[key]:.{_DIGITS[noun]}f} m" for key in ("mean_m", "p90_m"))
    if lost := figures["no_position"]:
        share = _percent(lost / figures[f"{noun}s"])
        return f"{share} of the {noun}s got no position. The others have a mean error of {mean}."
    return f"The mean error is {mean}, and 90% of the {noun}s are within {most}."


def _percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _inputs(channels: Sequence[Channel]) -> str:
    kinds = " and ".join(KINDS[kind] for kind in sorted({kind for _, kind in channels}))
    return f"{kinds} of {counted(len(dict(channels)), 'anchor')}"


def by_run(positions: Sequence[PositionRow]) -> dict[str, Located]:
    """Each run, where there are a few, and then all together."""
    runs = [*dict.fromkeys(row.get("run", "") for row in positions)]
    each = {
        f"run {run}": Located.of_rows([row for row in positions if row.get("run", "") == run])
        for run in (runs if 1 < len(runs) <= _MOST_RUNS else ())
    }
    return each | {"all": Located.of_rows(positions)}


def table_of(title: str, found: Mapping[str, Located], noun: str, *remarks: str) -> Table:
    """Of the scans whose true position is known."""
    header, lines = ["", f"{noun}s", "mean", "median", "90%"], []
    has_lost = any(len(each.lost_truths) for each in found.values())
    has_radii = not any(np.isnan(each.uncertainties_m).any() for each in found.values())
    for name, each in found.items():
        figures, lost = each.figures(), len(each.lost_truths)
        if count := figures["compared"] + lost:
            lengths = [
                f"{figures[key]:.{_DIGITS[noun]}f}" if key in figures else "-"
                for key in ("mean_m", "median_m", "p90_m")
            ]
            lines.append([printable(name), f"{count:,}", *lengths])
            lines[-1] += [_percent(figures.get("coverage") or 0)] * has_radii
            lines[-1] += [f"{lost:,} ({_percent(lost / count)})"] * has_lost
    header += ["covered"] * has_radii + ["no position"] * has_lost
    notes = ["covered: the truth lay within uncertainty_m."] * has_radii
    notes += [f"A {noun} with no position has no error, and is not covered."] * has_lost
    return Table(title, header, lines, [*notes, *remarks])


def _synthesis_table(fitted: "Fitted") -> Table:
    sources, errors_m = fitted.site.survey.synthetic, fitted.synthesis
    used = {"auto": next(iter(sources.values()), "neither")}
    used |= {name: sources.get(name, "neither") for name in fitted.site.shares}
    lines = [
        [name, *(f"{error_m:.2f}" for error_m in each.values()), used.get(name, "-")]
        for name, each in errors_m.items()
    ]
    rule = "Synthetic scans are used only if the whole site gains more than one standard error."
    unused = ["-: the site does without this method."] * bool(errors_m.keys() - used.keys())
    title = "Mean error in metres at held-out real places, by the source of synthetic scans"
    return Table(title, ["", *next(iter(errors_m.values())), "used"], lines, [rule, *unused])

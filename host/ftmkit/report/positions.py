"""Positions beside the truth: figures, a table, a map and the errors' distribution."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from .. import __version__
from ..anchors import Position
from ..data.messages import PositionRow
from ..learning import Floats
from ..learning.metrics import error_figures
from ..positioning.survey import KINDS, Channel
from ..rooms import Room
from ..text import counted, printable
from .rooms import RoomCounts, draw_outlines
from .table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..positioning.fit import Fitted

_DIGITS = {"scan": 2, "capture": 3}
_MOST_POINTS = 1500
_FEW_POINTS = 200
_MOST_NAMES = 24
_MOST_RUNS = 10
_COLOURS = ["#0060a8", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#5d3a9b", "#e69f00", "#402000"]

Anchors = Mapping[str, Position]


class Located(NamedTuple):
    """x and y of each scan that has an estimate. What is not known is NaN."""

    estimates: Floats
    truths: Floats
    uncertainties_m: Floats

    @classmethod
    def of_rows(cls, positions: Sequence[PositionRow]) -> Self:
        names = ("est_x_m", "est_y_m", "x_m", "y_m", "uncertainty_m")
        found = [[row.get(name, np.nan) for name in names] for row in positions if "est_x_m" in row]
        table = np.array(found, dtype=float).reshape(-1, len(names))
        table[["error_m" not in row for row in positions if "est_x_m" in row], 2:4] = np.nan
        return cls(table[:, :2], table[:, 2:4], table[:, 4])

    @classmethod
    def of_arrays(cls, estimates: Floats, truths: Floats) -> Self:
        return cls(estimates[:, :2], truths[:, :2], np.full(len(truths), np.nan))

    @property
    def errors_m(self) -> Floats:
        """Of the scans whose true position is known."""
        errors_m = np.linalg.norm(self.estimates - self.truths, axis=1)
        return np.asarray(errors_m[~np.isnan(errors_m)])

    def figures(self) -> dict[str, Any]:
        if not len(errors_m := self.errors_m):
            return {"compared": 0}
        radii_m = self.uncertainties_m[~np.isnan(self.truths).any(axis=1)]
        coverage = None if np.isnan(radii_m).any() else float(np.mean(errors_m <= radii_m))
        return {"compared": len(errors_m), **error_figures(errors_m), "coverage": coverage}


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
        summary = cls(about, figures, tables, found, anchors, noun, outlines=outlines)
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

    def page(self) -> str:
        from .page import page  # matplotlib

        plots: dict[str, Callable[[Axes], str]] = {
            "Map": partial(_map, self),
            "Distribution of the errors": partial(_ecdf, self),
        }
        if self.rooms and not any(len(each.estimates) for each in self.found.values()):
            plots = {}
        if self.rooms:
            plots["Rooms"] = self.rooms.draw
        about = f"By {self.about}" if "held_out" in self.figures else self.about
        about += f" Computed on the host by ftmkit {__version__}."
        return page("ftmkit positions", about, self.tables, plots)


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
    lines, digits = [], _DIGITS[noun]
    for name, each in found.items():
        if (figures := each.figures())["compared"]:
            lengths = [f"{figures[key]:.{digits}f}" for key in ("mean_m", "median_m", "p90_m")]
            covered = [] if figures["coverage"] is None else [f"{figures['coverage']:.0%}"]
            lines.append([printable(name), f"{figures['compared']:,}", *lengths, *covered])
    header = ["", f"{noun}s", "mean", "median", "90%", "covered"][: len(lines[0])]
    covered = ["covered: the truth lay within uncertainty_m."] * ("covered" in header)
    return Table(title, header, lines, [*covered, *remarks])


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


def _map(summary: Summary, axes: "Axes") -> str:
    from matplotlib.collections import LineCollection

    located, anchors, noun = [*summary.found.values()][-1], summary.anchors, summary.noun
    some = np.random.default_rng(0).permutation(len(located.truths))[:_MOST_POINTS]
    estimates, truths = located.estimates[some], located.truths[some]
    size = 3 if len(some) > _FEW_POINTS else 8
    axes.plot(*estimates.T, ".", ms=size, alpha=0.6, mew=0, color=_COLOURS[0], label="estimate")
    if compared := len(located.errors_m):
        joins = [*np.stack([estimates, truths], axis=1)]
        lines = LineCollection(joins, colors="#a0a4aa", lw=size / 10, alpha=0.6, zorder=1)
        axes.add_collection(lines)
        axes.plot(*truths.T, ".", ms=size, mew=0, color="black", label="truth")
    draw_outlines(summary.outlines, axes)
    if anchors:
        places = np.array([at[:2] for at in anchors.values()])
        axes.plot(*places.T, "^", color=_COLOURS[1], label="anchor")
    for name, (x, y, *_) in anchors.items() if len(anchors) <= _MOST_NAMES else ():
        text = printable(name)[:20]
        axes.annotate(text, (x, y), (0, 6), textcoords="offset points", ha="center", size=7)
    axes.set(xlabel="x, m", ylabel="y, m")
    axes.set_aspect("equal", "datalim")
    axes.margins(0.08)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    sample = f" A sample of {len(some):,} is shown." * (len(some) < len(located.truths))
    return f"A dot for each {noun}{', joined to its true place' * bool(compared)}.{sample}"


def _ecdf(summary: Summary, axes: "Axes") -> str:
    from .page import Absent

    found, noun = summary.found, summary.noun
    errors_m = {name: each.errors_m for name, each in found.items() if len(each.errors_m)}
    if not errors_m:
        raise Absent("The data have no true positions, in x_m and y_m.")
    shares = np.linspace(0, 1, 201)
    for number, (name, each) in enumerate(reversed(errors_m.items())):
        colour, width = _COLOURS[number % len(_COLOURS)], 1.2 if number else 3
        axes.plot(np.quantile(each, shares), shares, c=colour, lw=width, label=printable(name)[:40])
    widest_m = max(1.4 * np.quantile(each, 0.9) for each in errors_m.values())
    axes.set(xlabel="Position error, m", ylabel=f"Share of the {noun}s", ylim=(0, 1))
    axes.set_xlim(0, max(widest_m, 0.01))
    axes.legend(loc="lower right")
    return f"The share of {noun}s within each error. Further left is better."

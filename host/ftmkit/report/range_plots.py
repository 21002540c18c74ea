"""The page of an evaluation. Each plot draws, and says in a sentence what is to be seen."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .. import __version__
from ..ranging import setups
from ..ranging.evaluate import PAPER_MODELS
from ..ranging.families import FAMILIES
from ..ranging.filtering import link_of
from ..ranging.held_out import Predictions
from ..ranging.outcomes import Evaluation
from ..ranging.selection import AUTO
from ..ranging.splits import HOLD_OUTS
from ..text import printable
from .page import Absent, page
from .range_tables import tables_of, title_of, verdict_of
from .segments import segments_of

_MOST_POINTS = 3000
_MOST_RUNS = 8
_MOST_SESSIONS = 300  # in a row
_COLOURS = {"chip": "#d55e00", "raw_rtt": "#402000", "builtin": "#009e73", "paper_tree": "#cc79a7"}
_OURS = ["#0060a8", "#56b4e9", "#000000", "#e69f00", "#5d3a9b"]
_GREY = "#a0a4aa"


def page_of(found: Evaluation) -> str:
    set_up = setups.described(found.examples.set_up)
    about = f"Measured with {set_up}. " * bool(set_up)
    about += f"Estimates were computed on the host by ftmkit {__version__}, "
    about += "in the firmware's integers."
    plots = {"Distribution of the error": partial(ecdf, found=found)}
    if found.beside and found.outcomes.keys() >= {*PAPER_MODELS}:  # the paper splits by row
        other = replace(found, hold_out=found.beside, outcomes=found.outcomes_beside, window_s=0)
        plots[f"The same on {HOLD_OUTS[found.beside]}"] = partial(ecdf, found=other)
    plots |= {title: partial(plot, found=found) for title, plot in PLOTS.items()}
    more = {"verdict": verdict_of(found).replace("`", ""), "chosen": title_of(found.recommended)}
    cautions = [*filter(None, [setups.mixture(found.examples.set_up)])]
    return page("ftmkit evaluation", about, tables_of(found), plots, cautions=cautions, **more)


def ecdf(axes: Axes, found: Evaluation) -> str:
    shares, colours, others = np.linspace(0, 1, 201), _colours(found), "other families"
    for name, outcome in found.outcomes.items():
        errors_m = np.quantile(outcome.predictions.errors_m, shares)
        if name in colours:
            style = ":" if name == "raw_rtt" else "-"
            width = 5 if name == "chip" else 2  # so that it shows where the built-in one equals it
            axes.plot(errors_m, shares, style, color=colours[name], lw=width, label=title_of(name))
        else:
            axes.plot(errors_m, shares, color=_GREY, lw=0.8, zorder=1, label=others)
            others = ""
    if ours := _filtered(found):
        errors_m = np.quantile(Predictions.joined(found.outcomes[ours].filtered).errors_m, shares)
        axes.plot(errors_m, shares, "--", color=colours[ours], label=f"{title_of(ours)}, filtered")
    widest_m = max(1.3 * figures["p90_m"] for figures in found.figures.values())
    axes.set(xlabel="Absolute error, m", ylabel="Share of the sessions", ylim=(0, 1))
    axes.set_xlim(0, max(widest_m, 0.01))
    axes.legend(loc="lower right")
    where = f", on {HOLD_OUTS[found.hold_out]}" if found.hold_out else ""
    return f"The share of sessions within each error{where}. Further left is better."


def against_truth(axes: Axes, found: Evaluation) -> str:
    colours = _colours(found)
    for name in [each for each in ["chip", *_ours(found)] if each in colours]:
        answers = found.outcomes[name].repeats[0]
        some = _some(len(answers.own_m))
        _dots(axes, answers.true_m[some], answers.own_m[some], colours[name], title_of(name))
    axes.axline((0, 0), slope=1, color="black", lw=0.8, label="no error")
    axes.set(xlabel="True distance, m", ylabel="Estimate, m")
    axes.legend(loc="upper left")
    return "A dot for each tested session. One above the line reads long."


def over_time(axes: Axes, found: Evaluation) -> str:
    if not (name := _filtered(found)):
        raise Absent("The filter needs round-trip times with their time_s, and a window.")
    outcome = found.outcomes[name]
    own, filtered = outcome.repeats[0], outcome.filtered[0]
    order = np.argsort(own.row)  # which is that of found.rows
    links = [*map(link_of, found.rows)]
    [(link, _)] = Counter(filter(None, links)).most_common(1)
    some = order[[each == link for each in links]][:_MOST_SESSIONS]
    x, colour = np.arange(1, len(some) + 1), _colours(found)[name]
    band = filtered.low_m[some], filtered.high_m[some]
    axes.fill_between(x, *band, color=colour, alpha=0.15, lw=0, label="its 90% interval")
    _dots(axes, x, own.own_m[some], _GREY, "own_est")
    axes.plot(x, filtered.own_m[some], color=colour, label="filtered")
    axes.plot(x, own.true_m[some], "k", lw=0.8, label="truth")
    axes.set(xlabel="Session", ylabel="Distance, m", ylim=(0, None))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
    return f"Sessions in a row with one anchor, by {title_of(name)}. Window: {found.window_s:g} s."


def rssi(axes: Axes, found: Evaluation) -> str:
    rows = [row for row in found.rows if "rssi_dbm" in row and row["true_m"] > 0]
    if len({row["true_m"] for row in rows}) < 2:
        raise Absent("The data have no RSSI at two distances or more.")
    true_m, rssi_dbm = np.array([(row["true_m"], row["rssi_dbm"]) for row in rows]).T
    runs, some = np.array([row.get("run", "") for row in rows]), _some(len(rows))
    names = np.unique(runs)
    if len(names) > _MOST_RUNS:
        runs, names = np.full(len(rows), ""), np.array([""])
    for i, name in enumerate(names):
        own = some[runs[some] == name]
        _dots(axes, true_m[own], rssi_dbm[own], f"C{i}", name and f"run {printable(name)[:40]}")
    slope, at_1_m = np.polyfit(10 * np.log10(true_m), rssi_dbm, 1)
    line_m = np.geomspace(true_m.min(), true_m.max(), 100)
    axes.plot(line_m, at_1_m + slope * 10 * np.log10(line_m), "k", lw=1, label="log-distance fit")
    axes.set(xlabel="True distance, m", ylabel="RSSI, dBm")
    axes.legend(loc="upper right")
    return f"The fit has {at_1_m:.0f} dBm at 1 m, and a path-loss exponent of {-slope:.1f}."


def chip_correction(axes: Axes, found: Evaluation) -> str:
    pairs = [(r["rtt_raw_ns"], r["rtt_est_ns"]) for r in found.rows if r.keys() >= _RTTS]
    if not pairs:
        raise Absent("The data do not have both rtt_raw_ns and rtt_est_ns.")
    raw_ns, est_ns = np.array(pairs, dtype=float)[_some(len(pairs))].T
    _dots(axes, raw_ns, raw_ns - est_ns, _OURS[1], "sessions")
    for i, (start, end, slope, intercept) in enumerate(segments_of(raw_ns, raw_ns - est_ns)):
        line = f"{slope + 0:.3f} x {intercept + 0:+.1f}"
        ends = np.array([start, end])
        label = f"{start:.0f} to {end:.0f} ns: {line}"
        axes.plot(ends, slope * ends + intercept, color=f"C{i + 1}", lw=2, label=label)
    axes.set(xlabel="rtt_raw, ns", ylabel="rtt_raw - rtt_est, ns")
    axes.legend()
    if (np.abs(raw_ns - est_ns) < 1).all():
        axes.set_ylim(-2, 2)
        return "This driver passes its raw time on. The paper's corrected it in three pieces."
    return "What the driver takes off its raw time, with up to three fitted pieces."


def size(axes: Axes, found: Evaluation) -> str:
    colours, figures = _colours(found), found.figures
    sized = [name for name in figures if figures[name]["ram_bytes"]]
    if not sized:
        raise Absent("No model was trained or given.")
    for i, name in enumerate(sized):
        point = figures[name]["ram_bytes"] / 1000, figures[name]["mean_m"]
        marker = "*" if name == AUTO else "osD^vPXh"[i % 8]
        area, colour = 200 if name == AUTO else 50, colours.get(name, "#555a60")
        axes.scatter(*point, s=area, marker=marker, color=colour, alpha=0.8, label=title_of(name))
    for name in [each for each in ("chip", "builtin") if each in figures]:
        axes.axhline(figures[name]["mean_m"], color=colours[name], ls="--", label=title_of(name))
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()
    axes.set(xlabel="RAM on the board, kB", ylabel="Mean error, m", ylim=(0, None), xlim=(0, None))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return "As viper code for an ESP32-S2, the largest where there are folds. Lower left is better."


_RTTS = {"rtt_raw_ns", "rtt_est_ns"}

PLOTS: dict[str, Callable[..., str]] = {
    "Estimate against truth": against_truth,
    "The filtered range": over_time,
    "RSSI against distance": rssi,
    "The chip's own correction": chip_correction,
    "Size against accuracy": size,
}


def _colours(found: Evaluation) -> dict[str, str]:
    """Of the estimators that stand out: the untrained ones, and the user's or the chosen one."""
    lesser = {*FAMILIES} - {found.recommended} if AUTO in found.outcomes else set()
    ours = [name for name in found.outcomes if name not in lesser and name not in _COLOURS]
    fixed = {name: colour for name, colour in _COLOURS.items() if name in found.outcomes}
    return fixed | {name: _OURS[i % len(_OURS)] for i, name in enumerate(ours)}


def _ours(found: Evaluation) -> list[str]:
    """The recommended estimator first, unless that is an untrained one."""
    ours = [name for name in _colours(found) if name not in _COLOURS]
    return sorted(ours, key=found.recommended.__ne__)[:2] or ["builtin"]


def _filtered(found: Evaluation) -> str | None:
    """The first of ours that has a filtered range, or else the built-in estimate."""
    names = [name for name in (*_ours(found), "builtin") if name in found.outcomes]
    return next((name for name in names if found.outcomes[name].filtered), None)


def _some(count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).permutation(count)[:_MOST_POINTS]


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray, colour: str, label: str) -> None:
    few = len(x) < 500
    axes.scatter(x, y, 16 if few else 6, colour, alpha=0.6 if few else 0.35, lw=0, label=label)

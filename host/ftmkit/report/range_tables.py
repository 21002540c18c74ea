"""An evaluation's figures as tables of text."""

from typing import Any

from ..ranging.builtin import BUILTIN
from ..ranging.custom import CUSTOM
from ..ranging.evaluate import PAPER_MODELS
from ..ranging.families import FAMILIES
from ..ranging.outcomes import Evaluation
from ..ranging.selection import AUTO, WORTHWHILE
from ..ranging.splits import HOLD_OUTS
from ..text import counted, printable
from .table import Table

_TITLES = {"raw_rtt": "raw RTT", BUILTIN: "built-in", "paper_tree": "paper's tree"}
_TITLES |= {f"paper_{name}": f"paper's {name.upper()}" for name in ("svr", "gp", "mlp")}
_SUBJECTS = {BUILTIN: "the built-in estimate", AUTO: "auto, the choice of `ftmkit train`"}
_SUBJECTS |= {name: f"the family {name}" for name in FAMILIES}
_SUBJECTS |= {name: f"the {_TITLES[name]}, though it has no guards" for name in PAPER_MODELS}
_MOST_RUNS = 10


def title_of(estimator: str) -> str:
    return printable(_TITLES.get(estimator, estimator))


def tables_of(found: Evaluation) -> list[Table]:
    runs = [*next(iter(found.figures.values()))["runs"]]
    return [_errors(found)] + [_by_run(found, runs)] * (1 < len(runs) <= _MOST_RUNS)


def as_text(found: Evaluation) -> str:
    return "\n\n".join(map(str, [verdict_of(found), *tables_of(found)]))


def verdict_of(found: Evaluation) -> str:
    """One sentence: which estimator to use, its error, and why a lower figure was passed over."""
    outcomes, name = found.trusted, found.recommended
    what = _SUBJECTS.get(
        name, "your estimator " * (CUSTOM in outcomes[name].chosen) + title_of(name)
    )
    off = f"{outcomes[name].mean_m:.2f} m off"
    chip = f", and the chip {outcomes['chip'].mean_m:.2f} m" if "chip" in outcomes else ""
    if split := found.beside if found.hold_out == "random" else found.hold_out:
        text = f"Use {what}: on average it is {off} on {HOLD_OUTS[split]}{chip}"
    else:  # a model file may have been trained on these very sessions
        unseen = " only if it was made without these sessions" * bool(outcomes[name].ram_bytes)
        text = f"Use {what}{unseen}: on average it is {off} here{chip}"
    lowest = min(outcomes, key=lambda each: outcomes[each].mean_m)
    if round(lowest_m := outcomes[lowest].mean_m, 2) < round(outcomes[name].mean_m, 2):
        small = lowest_m >= (1 - WORTHWHILE) * outcomes[name].mean_m
        reason = f"gains under {WORTHWHILE:.0%}" if small else "that gain may well be chance"
        if outcomes[lowest].is_column:
            reason = "ftmkit cannot tell whether it was made without these sessions"
        text += f"; {title_of(lowest)} has {lowest_m:.2f} m, but {reason}"
    return text + "."


def _errors(found: Evaluation) -> Table:
    header = ["", "mean", "median", "75%", "90%", "covered", "flagged"]
    header += ["random split" if found.beside == "random" else "unseen"] * bool(found.beside)
    header += ["filtered", "covered"] * found.is_filtered
    lines = [
        [title_of(name), *_cells(figures), *_filtered_cells(figures) * found.is_filtered]
        for name, figures in found.figures.items()
    ]
    where = f" on {HOLD_OUTS[found.hold_out]}" if found.hold_out else ""
    distances = counted(len({row["true_m"] for row in found.rows}), "distance")
    title = f"Absolute error in metres{where} ({counted(len(found.rows), 'session')}, {distances})"
    return Table(title, header, lines, _remarks(found))


def _cells(figures: dict[str, Any]) -> list[str]:
    spread = f" ± {figures['spread_m']:.2f}" if (figures["spread_m"] or 0) >= 0.005 else ""
    has_interval = figures["coverage"] is not None
    return [
        f"{figures['mean_m']:.2f}{spread}",
        *(f"{figures[key]:.2f}" for key in ("median_m", "p75_m", "p90_m")),
        *(f"{figures[key]:.0%}" if has_interval else "-" for key in ("coverage", "flagged")),
        *([] if figures["beside_mean_m"] is None else [f"{figures['beside_mean_m']:.2f}"]),
    ]


def _filtered_cells(figures: dict[str, Any]) -> list[str]:
    if figures["filtered_mean_m"] is None:
        return ["-", "-"]
    return [f"{figures['filtered_mean_m']:.2f}", f"{figures['filtered_coverage']:.0%}"]


def _remarks(found: Evaluation) -> list[str]:
    remarks = ["covered: the truth lay within the 90% interval. flagged: the model fell back."]
    if found.is_filtered:
        remarks.append(
            f"filtered: the mean of own_filtered_m, with a window of {found.window_s:g} s."
        )
    if not found.hold_out:
        return [
            *remarks,
            "Nothing was held out, so a model made from these data looks too good.",
        ]
    remarks.append(
        "random split: the mean on each third of the rows, whose near copies were trained on."
        if found.beside == "random"
        else "unseen: the mean on unseen distances. Trust it: a split by row leaks near copies."
    )
    if any(figures["spread_m"] for figures in found.figures.values()):
        remarks.append("±: the standard deviation between repeats of the cross-validation.")
    if AUTO in found.outcomes:
        chosen = found.outcomes[AUTO].chosen.most_common()
        choices = ", ".join(f"{title_of(name)} in {counted(n, 'fold')}" for name, n in chosen)
        remarks.append(f"auto: what ftmkit train does. It chose {choices}.")
    return remarks


def _by_run(found: Evaluation, runs: list[str]) -> Table:
    lines = [
        [title_of(name), *(f"{figures['runs'][run]:.2f}" for run in runs)]
        for name, figures in found.figures.items()
    ]
    return Table("The mean in each run", ["", *(printable(run) or "-" for run in runs)], lines, [])

"""From rows to the arrays that training works on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftmtag import estimator, features

from ..data.identity import mac_of
from ..data.table import Session, is_synthetic, succeeded
from ..errors import UserError, log
from ..learning import Floats, Ints
from ..text import counted
from . import setups
from .plausibility import require_possible
from .predict import columns_in
from .sessions import RSSI_COLUMNS, RTT_COLUMNS, session_of

FEATURE_SETS = {
    "frames": ("rtt_edge_ps", "rssi_range", "rtt_spread_ps"),
    "edge": ("rtt_edge_ps", "rssi_range"),
    "paper": ("rtt_raw_ns", "rssi_cdbm"),
    "rssi": ("rssi_range",),
}
_COMMON = 0.9  # a feature that this share of the sessions has is worth losing the rest for


@dataclass(frozen=True)
class Examples:
    """The sessions that can be learnt from. Each has every feature of every set."""

    feature_sets: list[tuple[str, ...]]
    values: Ints  # a column for each of features.NAMES
    frames_mm: Ints  # the built-in estimate
    chip_mm: Ints
    true_m: Floats
    row: Ints  # the index of the row that it comes from
    run: Ints  # a number for each of `runs`
    runs: list[str]
    anchor: Ints  # a number for each of `anchors`
    anchors: list[str]
    set_up: setups.SetUp
    rssi_only: bool  # with no estimate to correct, a model predicts the distance directly

    def __len__(self) -> int:
        return len(self.true_m)

    def __getitem__(self, which: NDArray[Any]) -> "Examples":
        arrays: dict[str, Any] = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **{name: array[which] for name, array in arrays.items()})

    def at_most(self, count: int) -> "Examples":
        """A seeded random sample, in their order."""
        if len(self) <= count:
            return self
        return self[np.sort(np.random.default_rng(0).permutation(len(self))[:count])]

    def with_less_fading(self) -> "Examples":
        """Each session is replaced by the one before it at its placement, if that is shorter."""
        order = np.lexsort((self.row, self.true_m, self.anchor, self.run))
        now, before = order[1:], order[:-1]
        placement = np.column_stack([self.run, self.anchor, self.true_m])
        yields = (placement[now] == placement[before]).all(axis=1)
        yields &= self.frames_mm[before] < self.frames_mm[now]
        taken = np.arange(len(self))
        taken[now[yields]] = before[yields]
        return self[taken]

    def inputs(self, names: Sequence[str]) -> Ints:
        return self.values[:, [features.NAMES.index(name) for name in names]]

    def base_mm(self, names: Sequence[str]) -> Ints:
        """What the firmware adds a correction on these inputs to."""
        if self.rssi_only:
            return np.zeros_like(self.chip_mm)
        return self.frames_mm if features.need_frames(names) else self.chip_mm


def examples_of(
    rows: Sequence[Session], feature_choice: str = "auto", added_m: float = 0
) -> Examples:
    """`feature_choice` is auto, a key of FEATURE_SETS, or feature names between commas.

    `added_m` is what the readings are known to lack.
    """
    if not any("true_m" in row for row in rows):
        raise UserError(
            "This needs true distances, and the data have none. Add a true_m column, name "
            "each log after its distance (05m.log), or import it with `distance_m` METRES."
        )
    columns = columns_in(rows)
    rssi_only = feature_choice == "rssi" or not columns & RTT_COLUMNS
    if columns and not columns & (RTT_COLUMNS | RSSI_COLUMNS):
        raise UserError(
            "The data hold no round-trip times and no RSSI. "
            "Training needs the column frame_rtt_ps, rtt_raw_ns, dist_est_m or rssi_dbm."
        )
    if not rssi_only:
        require_possible(rows, added_m)
    left_out: Counter[str] = Counter()
    extractor = features.Features()
    vectors, bases_mm, used = [], [], []
    for index, row in enumerate(rows):
        extractor.update(session_of(row))
        values = extractor.values
        if reason := _unusable(row) or estimator.rejection(values, rssi_only):
            left_out[reason] += 1
            continue
        vectors.append(values[:])
        bases_mm.append((estimator.builtin_mm(values), estimator.builtin_mm(values, False)))
        used.append(index)
    if not vectors:
        raise UserError(f"No session can be used ({_listed(left_out)}).")

    matrix = np.array(vectors, dtype=np.int64)
    known = dict(zip(features.NAMES, (matrix != features.MISSING).T, strict=True))
    common = {name for name in known if known[name].mean() >= _COMMON}
    sets = _feature_sets(
        "rssi" if rssi_only and feature_choice == "auto" else feature_choice, common
    )
    needed = [*sets, () if rssi_only else ("dist_est_cm",)]
    keep = np.all([known[name] for names in needed for name in names], axis=0)
    left_out += Counter({"without a feature that the others have": int((~keep).sum())})
    if left_out:
        log.warning("Left out %s (%s).", counted(left_out.total(), "session"), _listed(left_out))
    frames_mm, chip_mm = np.array(bases_mm)[keep].T
    kept = [rows[index] for index in compress(used, keep)]
    runs = {run: i for i, run in enumerate(sorted({row.get("run", "") for row in kept}))}
    macs = [mac_of(row.get("anchor", "")) for row in kept]
    _, first, anchor = np.unique(macs, return_index=True, return_inverse=True)
    return Examples(
        sets,
        matrix[keep],
        frames_mm,
        chip_mm,
        true_m=np.array([row["true_m"] for row in kept], dtype=float),
        row=np.array(used)[keep],
        run=np.array([runs[row.get("run", "")] for row in kept]),
        runs=list(runs),
        anchor=anchor,
        anchors=[kept[index].get("anchor", "") for index in first],
        set_up=setups.of_rows(kept),
        rssi_only=rssi_only,
    )


def _unusable(row: Session) -> str | None:
    if not succeeded(row):
        return "failed"
    if is_synthetic(row):
        return "synthetic"
    return None if "true_m" in row else "without a true distance"


def _listed(reasons: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())


def _feature_sets(choice: str, common: set[str]) -> list[tuple[str, ...]]:
    if choice == "auto":  # a set may lose its RSSI, but not its time of flight, which comes first
        usable = [
            FEATURE_SETS[key]
            for key in ("edge", "frames", "paper")
            if FEATURE_SETS[key][0] in common
        ]
        return [*dict.fromkeys(tuple(name for name in each if name in common) for each in usable)]
    names = FEATURE_SETS.get(choice) or tuple(dict.fromkeys(map(str.strip, choice.split(","))))
    if unknown := [name for name in names if name not in features.NAMES]:
        raise UserError(
            f"There is no feature {unknown[0]!r}. Give auto, {', '.join(FEATURE_SETS)}, "
            f"or some of these between commas: {', '.join(features.NAMES)}."
        )
    if lacking := [name for name in names if name not in common]:
        column = "rssi_dbm" if lacking[0].startswith("rssi") else "frame_rtt_ps"
        raise UserError(
            f"The feature {lacking[0]} needs the column {column}, which the data lack or leave "
            "empty too often. Train on other features."
        )
    return [names]

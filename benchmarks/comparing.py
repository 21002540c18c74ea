"""One model as sk2mpy and its peers build it, with every figure taken from the emulator."""

import os
import sys
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.base import is_classifier
from sklearn.tree import BaseDecisionTree

import calling
import sk2mpy
from building import Unsupported, bytecode
from compiling_cases import Case
from emulator import MICROPYTHON_SOURCE, Chip
from paper_data import Floats
from peers import FORESTS, PEERS

TARGETS = "c", "viper", "python"
CODES = *TARGETS, *PEERS

# An answer is from a wrong leaf if it is off by more than this share of the leaves' span. That is
# several times the rounding of a 16-bit leaf.
_WRONG_LEAF = 1e-4


@dataclass(frozen=True)
class Figures:
    code: str  # one of CODES, or "default" for ours without a budget
    title: str
    instructions: int
    mpy_bytes: int
    heap_bytes: int
    executable_bytes: int
    rows: int  # how many held-out rows it answered
    error: float  # against the truth: the mean one, or the share of wrong labels
    deviation: float | None = None  # a regressor's largest, from scikit-learn
    wrong_leaves: int | None = None
    same_labels: float | None = None  # as a share
    score_instructions: int | None = None  # m2cgen's own entry, without scaler or argmax
    form: str = ""  # what sk2mpy made of the model
    compile_s: float = 0.0


def compare(case: Case, chip: Chip, codes: Collection[str] = CODES) -> list[Figures]:
    """What cannot be built is left out, with a line on standard error."""
    os.environ |= {"MPY_DIR": str(MICROPYTHON_SOURCE), "CROSS": chip.cross}
    found: list[Figures] = []
    for code in codes:
        if code in TARGETS:
            found += _ours(case, chip, code, case.budget)
            if code == "c" and case.name.startswith(("tree", "forest")):
                found += _ours(case, chip, code, None)
        elif not case.cut:
            found += _theirs(case, chip, code)
    return found


def error_of(case: Case, answers: Floats) -> float:
    misses = answers - case.data.held_out_y[: len(answers)]
    return float(np.mean(misses != 0 if is_classifier(case.pipeline) else np.abs(misses)))


def _ours(case: Case, chip: Chip, target: str, budget: int | None) -> Iterator[Figures]:
    start = time.perf_counter()
    try:
        built = sk2mpy.compile(case.pipeline, case.data.train_x, target, chip.arch, budget=budget)
        with TemporaryDirectory() as folder:
            file = built.write(folder)
            mpy = bytecode(file.read_text("utf-8")) if file.suffix == ".py" else file.read_bytes()
    except (sk2mpy.CompileError, Unsupported) as reason:
        _skip(case, target, reason)
        return
    seconds = time.perf_counter() - start
    count = calling.instructions(chip, mpy, case.data.held_out_x)
    code, title = (target, f"`{target}`") if budget else ("default", f"`{target}`, no budget")
    figures = _measured(case, chip, code, title, mpy, count)
    yield replace(figures, form=built.program.summary, compile_s=seconds)


def _theirs(case: Case, chip: Chip, peer: str) -> Iterator[Figures]:
    """Its fastest build, and its smallest if that is another."""
    builds: dict[bytes, str] = {}
    try:
        for title, mpy in PEERS[peer](case.pipeline, chip):
            builds[mpy] = title
    except Unsupported as reason:
        _skip(case, peer + " in one of its forms" * bool(builds), reason)
    if not builds:
        return
    rows = case.data.held_out_x
    counts = {mpy: calling.instructions(chip, mpy, rows) for mpy in builds}
    fastest = min(builds, key=lambda mpy: (counts[mpy], len(mpy)))
    smallest = min(builds, key=lambda mpy: (len(mpy), counts[mpy]))
    for mpy in dict.fromkeys([fastest, smallest]):
        figures = _measured(case, chip, peer, builds[mpy], mpy, counts[mpy])
        if peer == "m2cgen":
            scaled = case.pipeline[0].transform(rows) if len(case.pipeline) > 1 else rows
            score = calling.instructions(chip, mpy, scaled, "score")
            figures = replace(figures, score_instructions=score)
        yield figures


def _measured(case: Case, chip: Chip, code: str, title: str, mpy: bytes, count: int) -> Figures:
    answers = calling.answers(chip, mpy, case.data.held_out_x, count)
    exact = case.pipeline.predict(case.data.held_out_x)[: len(answers)]
    misses = np.nan_to_num(np.abs(answers - exact), nan=np.inf)
    sizes = len(mpy), *calling.import_cost(chip, mpy)
    figures = Figures(code, title, count, *sizes, len(answers), error_of(case, answers))
    if is_classifier(case.pipeline):
        return replace(figures, same_labels=float(np.mean(misses == 0)))
    estimator = case.pipeline[-1]
    if isinstance(estimator, (BaseDecisionTree, *FORESTS)) and not case.cut:
        trees = getattr(estimator, "estimators_", [estimator])
        span = np.ptp(np.concatenate([each.tree_.value for each in trees]))
        figures = replace(figures, wrong_leaves=int(np.sum(misses > _WRONG_LEAF * span)))
    return replace(figures, deviation=float(misses.max()))


def _skip(case: Case, code: str, reason: Exception) -> None:
    print(f"Skipped {case.name}, {code}: {' '.join(str(reason).split())}", file=sys.stderr)

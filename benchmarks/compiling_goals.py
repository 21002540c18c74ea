"""The goals for compiled models, and whether the figures of a set meet them."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from comparing import TARGETS, Figures
from peers import PEERS

Results = Mapping[str, list[Figures]]  # by the model's name

# Our own earlier figures, which nothing may exceed that has no goal of its own.
BASELINE = Path(__file__).with_name("compiling_baseline.csv")
_COSTS = "instructions", "mpy_bytes", "ram_bytes"
_OWN_GOAL = {("forest", "c"), *(("tree", target) for target in TARGETS)}


class Verdict(NamedTuple):
    goal: str
    found: str
    met: bool


def verdicts(set_name: str, results: Results) -> Iterator[Verdict]:
    """Against the best of a peer's builds, in speed and in size separately."""
    for model, figures in results.items():
        if model in ("tree", "forest"):
            yield _beside_emlearn(model, figures)
        if model == "tree":
            yield _beside_m2cgen(figures, "viper", 3)
            yield _beside_m2cgen(figures, "python", 1)
        if model.endswith("-classifier"):
            yield _classifier(model, figures)
    yield from _beside_baseline(set_name, results)


def record(results: Mapping[str, Results]) -> None:
    """Make the figures of these sets the baseline."""
    with BASELINE.open("w", encoding="utf-8") as file:
        print("set", "model", "target", *_COSTS, sep=",", file=file)
        for set_name, models in results.items():
            for model, figures in models.items():
                for each in _of(figures, *TARGETS):
                    if (model, each.code) not in _OWN_GOAL:
                        print(set_name, model, each.code, *_costs(each), sep=",", file=file)


def _beside_emlearn(model: str, figures: list[Figures]) -> Verdict:
    goal = f"{model}, `c`: 1/2 of emlearn's, in 1/3 of its bytes, no wrong leaf"
    ours, theirs = _of(figures, "c"), _of(figures, "emlearn")
    if not (ours and theirs):
        return _undecided(goal)
    speed, size, wrong = _speed(ours, theirs), _size(ours, theirs), ours[0].wrong_leaves
    ram = _costs(ours[0])[2] / min(_costs(each)[2] for each in theirs)
    found = (
        f"{speed:.2f}{_by_default(figures, theirs)}; bytes {size:.2f}; RAM {ram:.2f}; {wrong} wrong"
    )
    return Verdict(goal, found, speed <= 1 / 2 and size <= 1 / 3 and not wrong)


def _beside_m2cgen(figures: list[Figures], target: str, times: int) -> Verdict:
    goal = f"tree, `{target}`: {f'1/{times} of' if times > 1 else 'no more than'} m2cgen's"
    ours, theirs = _of(figures, target), _of(figures, "m2cgen")
    if not (ours and theirs):
        return _undecided(goal)
    speed = _speed(ours, theirs)
    bare = ours[0].instructions / min(each.score_instructions or 1 for each in theirs)
    found = f"{speed:.2f} ({bare:.2f} of `score`); bytes {_size(ours, theirs):.2f}"
    return Verdict(goal, found, speed <= 1 / times)


def _classifier(model: str, figures: list[Figures]) -> Verdict:
    """The speed is that of `c`. The labels are our worst, of targets that ran on as many rows."""
    single = model == "tree-classifier"
    goal = f"{model}: " + ("all labels" if single else "1/2 of the fastest peer's, 99.5% of labels")
    ours, theirs = _of(figures, "c"), _of(figures, *PEERS)
    if not (ours and theirs):
        return _undecided(goal)
    speed = _speed(ours, theirs)
    whole = (each for each in _of(figures, *TARGETS) if each.rows >= ours[0].rows)
    labels = min(each.same_labels or 0.0 for each in whole)
    met = labels == 1 if single else speed <= 1 / 2 and labels >= 0.995
    return Verdict(goal, f"{speed:.2f}{_by_default(figures, theirs)}; labels {labels:.2%}", met)


def _beside_baseline(set_name: str, results: Results) -> Iterator[Verdict]:
    goal = "The rest: no slower or larger than the baseline"
    with BASELINE.open(encoding="utf-8") as file:
        rows = [r for r in csv.DictReader(file) if r["set"] == set_name and r["model"] in results]
    ratios, missed = [], []
    for row in rows:
        name = f"{row['model']} `{row['target']}`"
        if ours := _of(results[row["model"]], row["target"]):
            ratios.append([c / int(row[k]) for k, c in zip(_COSTS, _costs(ours[0]), strict=True)])
            missed += [name] * (max(ratios[-1]) > 1)
        else:
            missed.append(f"{name} (not measured)")
    if ratios:
        worst = "At most {:.3f}; bytes {:.3f}; RAM {:.3f}".format(
            *map(max, zip(*ratios, strict=True))
        )
        yield Verdict(goal, worst + f". Over: {', '.join(missed)}" * bool(missed), not missed)
    elif rows:
        yield _undecided(goal)


def _by_default(figures: list[Figures], theirs: list[Figures]) -> str:
    default = _of(figures, "default")
    return f" ({_speed(default, theirs):.2f} with no budget)" if default else ""


def _undecided(goal: str) -> Verdict:
    return Verdict(goal, "Not measured", False)


def _of(figures: list[Figures], *codes: str) -> list[Figures]:
    return [each for each in figures if each.code in codes]


def _speed(ours: list[Figures], theirs: list[Figures]) -> float:
    return ours[0].instructions / min(each.instructions for each in theirs)


def _size(ours: list[Figures], theirs: list[Figures]) -> float:
    return ours[0].mpy_bytes / min(each.mpy_bytes for each in theirs)


def _costs(figures: Figures) -> tuple[int, int, int]:
    return figures.instructions, figures.mpy_bytes, figures.heap_bytes + figures.executable_bytes

"""The figures of docs/measurements.md: short surveys with synthetic scans and without."""

import logging
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from threadpoolctl import threadpool_limits

from ftmkit.datasets import anchors_of, rows_of
from ftmkit.positioning import selection, synthesis
from ftmkit.positioning.generators import GENERATORS
from ftmkit.positioning.site import Method, blended
from ftmkit.positioning.survey import Survey, survey_of
from ftmkit.positioning.synthesis import NEITHER
from ftmkit.positioning.trend import with_all_anchors

_SOURCES = (NEITHER, *GENERATORS)
_TESTED = 3000  # single scans


class Split(NamedTuple):
    surveyed: Survey
    means: Survey  # of the other points
    scans: Survey  # some of theirs


def random_split(survey: Survey, seed: int, side_m: float) -> Split:
    """A random quarter of the squares with this side is surveyed."""
    squares = np.unique(np.round(survey.positions / side_m), axis=0, return_inverse=True)[1].ravel()
    random = np.random.default_rng(seed)
    order = random.permutation(squares.max() + 1)
    visited = order[squares] < round(len(order) / 4)
    others, points = survey[~visited], np.unique(squares[~visited], return_inverse=True)[1]
    some = others[random.permutation(len(others))[:_TESTED]]
    return Split(survey[visited], others.means(points), some)


def rssi_errors_db(split: Split) -> dict[str, float]:
    surveyed, means, _ = split
    errors = {"constant": abs(np.nanmean(surveyed.values, axis=0) - means.values)}
    errors |= {name: synthesis.mean_errors(surveyed, means, name) for name in GENERATORS}
    is_rssi = [kind == "rssi_dbm" for _, kind in means.channels]
    return {name: float(np.nanmean(each[:, is_rssi])) for name, each in errors.items()}


def position_errors_m(split: Split) -> Iterator[tuple[str, str, str, list[float]]]:
    """With each source forced, and as `locate fit` chooses. Both see only the surveyed points."""
    surveyed, *tests = split
    tested, found = selection.cross_validate(
        surveyed, get_args(Method), [*GENERATORS], 0, lambda _: None
    )
    augmented = {each: synthesis.filled(with_all_anchors(surveyed), each, 0) for each in _SOURCES}

    @cache
    def part(method: Method, source: str, hyperparameter: Any) -> Any:
        return selection.fit_method(method, augmented[source], 0, hyperparameter)

    for method in ("neighbours", "cascade", "auto"):
        some = {name: each for name, each in found.items() if method in ("auto", name)}
        blends = {"fit": selection.choose(selection.best_blends(some, tested), tested)}
        for source in _SOURCES:
            forced = {n: {NEITHER: each.get(source, each[NEITHER])} for n, each in some.items()}
            blends[source] = selection.best_blends(forced, tested)[NEITHER]
        for column, (best, shares, _) in blends.items():
            parts = {n: part(n, best[n].source, best[n].hyperparameter) for n in shares}
            errors_m = []
            for test in tests:
                estimates = {n: p.predict(test.values, test.channels) for n, p in parts.items()}
                errors_m.append(blended(estimates, shares).mean_error_m(test))
            used = {best[name].source for name in shares} - {NEITHER}
            yield method, column, next(iter(used), NEITHER), errors_m


def report(title: str, repeats: list[Split]) -> None:
    print(f"\n{title}, {len(repeats)} repeats. Error of the mean RSSI:")
    rssi_db = [*map(rssi_errors_db, repeats)]
    for name in rssi_db[0]:
        each = [errors[name] for errors in rssi_db]
        print(f"  {name} {np.mean(each):.2f} dB ({min(each):.2f} to {max(each):.2f})")
    errors_m = defaultdict(list)
    chose: dict[str, list[str]] = defaultdict(list)
    for split in repeats:
        for method, column, used, pair in position_errors_m(split):
            errors_m[method, column].append(pair)
            chose[method] += [used] * (column == "fit")
    print("| Metres, means / single scans |", *(f"{s} |" for s in (*_SOURCES, "fit", "It chose")))
    for method, sources in chose.items():
        means = [np.mean(errors_m[method, column], axis=0) for column in (*_SOURCES, "fit")]
        counts = ", ".join(f"{source} {n}" for source, n in Counter(sources).most_common())
        print(f"| {method} |", *(f"{a:.2f} / {b:.2f} |" for a, b in means), counts, "|", flush=True)


def main(folder: Path) -> None:
    logging.disable(logging.WARNING)
    for name, run, inputs, side_m, count in [
        ("esp32-rssi-triangle", "", "rssi", 0.01, 5),
        ("rtt-feng-3rooms", "office", "rssi", 0.01, 3),
        ("rtt-feng-3rooms", "office", "both", 0.01, 3),
        ("flat-ble", "", "rssi", 0.5, 3),
    ]:
        rows = [row for row in rows_of(name, folder) if run in row["run"]]
        survey = survey_of(rows, anchors_of(name, folder), inputs)
        report(
            f"{name} {run} ({inputs})",
            [random_split(survey, seed, side_m) for seed in range(count)],
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]))

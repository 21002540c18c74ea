"""The figures of docs/measurements.md: sk2mpy beside m2cgen and emlearn, on emulated Xtensa.

Instructions are those of a call of `predict` with raw floats, less those of an empty C function.
"""

import argparse
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from comparing import CODES, Figures, compare, error_of
from compiling_cases import MODELS, SETS, Case
from compiling_goals import Results, record, verdicts
from emulator import Chip
from tables import header, line


def report(cases: Iterable[Case], chip: Chip, codes: Collection[str] = CODES) -> Results:
    """Measure the cases, and print their tables."""
    results, forms = {}, []
    sizes = "`.mpy`", "Heap", "Executable"
    header("Model", "Code", "`predict`", "`score`", *sizes, "Beside scikit-learn")
    for case in cases:
        results[case.name] = compare(case, chip, codes)
        for i, each in enumerate(results[case.name]):
            counts = each.instructions, each.score_instructions
            costs = *counts, each.mpy_bytes, each.heap_bytes, each.executable_bytes
            numbers = ("" if n is None else f"{n:,}" for n in costs)
            line("" if i else case.name, each.title, *numbers, _agreement(case, each))
        forms += [_form(case, each) for each in results[case.name] if each.code == "viper"]
    if forms:
        header("Model", "Compiled to, as `viper`", "Seconds", "Error: full", "Compiled")
        for form in forms:
            line(*form)
    return results


def report_verdicts(results: Mapping[str, Results]) -> None:
    header("Set", "Goal", "Ratio", "Verdict")
    for name, figures in results.items():
        for i, (goal, found, met) in enumerate(verdicts(name, figures)):
            line("" if i else name, goal, found, "met" if met else "**missed**")


def _agreement(case: Case, figures: Figures) -> str:
    if figures.same_labels is not None:
        text = f"{figures.same_labels:.2%} of labels"
    else:
        text = f"Within {figures.deviation:.2g}"
    if figures.wrong_leaves is not None:
        text += f", {figures.wrong_leaves} in a wrong leaf"
    return text + f" ({figures.rows} rows)" * (figures.rows < len(case.data.held_out_x))


def _form(case: Case, figures: Figures) -> tuple[str, ...]:
    full = error_of(case, case.pipeline.predict(case.data.held_out_x[: figures.rows]))
    errors = f"{full:.3f}", f"{figures.error:.3f}"
    return case.name, figures.form, f"{figures.compile_s:.1f}", *errors


def main() -> None:
    kinds = {"sets": [*SETS], "models": MODELS, "codes": [*CODES]}
    known = ". ".join(f"The {kind}: {', '.join(names)}" for kind, names in kinds.items())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("names", nargs="*", help=f"only these, of each kind named. {known}")
    parser.add_argument("--record", action="store_true", help="make this run the baseline")
    given = parser.parse_args()
    if unknown := set(given.names).difference(*kinds.values()):
        parser.error(f"unknown: {', '.join(sorted(unknown))}. {known}")
    if given.record and given.names:
        parser.error("--record takes a whole run")
    sets, models, codes = ([n for n in each if n in given.names] or each for each in kinds.values())
    chip, results = Chip("xtensawin"), {}
    for name in sets:
        print(f"\n### Set `{name}`", flush=True)
        results[name] = report(SETS[name](given.data, models), chip, codes)
    if given.record:
        record(results)
    print("\n### Goals")
    report_verdicts(results)


if __name__ == "__main__":
    main()

"""The command line. What is slow to import waits until it is needed, so that --help is quick."""

import io
import json
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from . import compiler
from .budget import DEFAULT_BUDGET
from .built import Built
from .errors import CompileError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _sk2mpy() -> None:
    """Compile scikit-learn, XGBoost and LightGBM models for MicroPython, or to C."""


@app.command("compile")
def _compile(
    model: Annotated[
        Path,
        Argument(metavar="MODEL", help="A .skops file, XGBoost's or LightGBM's own, or a pickle."),
    ],
    samples: Annotated[Path, Option(metavar="X.csv", help="Typical inputs, a row each.")],
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder to write to.")],
    columns: Annotated[
        str | None,
        Option(
            metavar="LIST", help="The inputs' columns in order, by name or from 1: rtt,rssi or 2-5."
        ),
    ] = None,
    target: Annotated[str, Option(help="viper, python, c or m2cgen.")] = "viper",
    arch: Annotated[
        str, Option(help="rv32imc for an ESP32-C3, armv6m for an RP2040, armv7m for a Cortex-M4.")
    ] = "xtensawin",
    name: Annotated[str, Option(help="Of the module.")] = "model",
    budget: Annotated[
        int | None,
        Option(help=f"Bytes of RAM to reduce it to. The default for an ESP32 is {DEFAULT_BUDGET}."),
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(help="Refuse a larger deviation on a sample, or share of other labels."),
    ] = None,
    ranges: Annotated[
        list[str] | None,
        Option(
            "--range", metavar="NAME=LOW:HIGH", help="The range of an input. Repeat it for others."
        ),
    ] = None,
    clamp: Annotated[
        bool, Option("--clamp", help="Hold inputs within their ranges instead of answering NaN.")
    ] = False,
    trust: Annotated[
        list[str] | None,
        Option(metavar="TYPE", help="Let a .skops file use this type. Repeat it for others."),
    ] = None,
    allow_pickle: Annotated[
        bool, Option("--allow-pickle", help="Load a pickle or joblib file, which runs its code.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Compile a saved model to a module."""
    from .estimators import inputs_of
    from .model_file import load_model
    from .sample_file import read_samples

    limits = dict(map(_range, ranges)) if ranges else None
    estimator = load_model(model, trust or [], allow_pickle)
    rows = read_samples(samples, inputs_of(estimator), columns)
    built = compiler.compile(
        estimator,
        rows,
        target,
        arch,
        budget=budget,
        tolerance=tolerance,
        ranges=limits,
        clamp=clamp,
    )
    file = built.write(out, name)
    print(json.dumps(_report(built, file), indent=2) if as_json else f"{built}\nWrote {file}")


def _range(text: str) -> tuple[str, tuple[float, float]]:
    try:
        name, limits = text.rsplit("=", 1)
        low, high = map(float, limits.split(":"))
    except ValueError:
        raise CompileError(
            f"--range takes NAME=LOW:HIGH, such as x0=-1:2.5, not {text!r}."
        ) from None
    return name, (low, high)


def _report(built: Built, file: Path) -> dict[str, Any]:
    assert built.graph
    return {
        "file": str(file),
        "summary": built.program.summary,
        "target": built.target,
        "arch": built.arch,
        "inputs": built.graph.inputs,
        "labels": built.graph.classes and built.graph.classes.labels,
        "footprint": asdict(built.footprint),
        "deviations": built.deviations and asdict(built.deviations),
        "agreement": built.agreement,
    }


def _one_line(message: object) -> str:
    """A message may quote a file, or a library."""
    return "".join(each if each.isprintable() else "?" for each in " ".join(str(message).split()))


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="Warning: %(message)s")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: logging.warning(_one_line(message))
            app(arguments, prog_name="sk2mpy")
    except CompileError as error:
        sys.exit(f"Error: {_one_line(error)}")
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        sys.exit(_one_line(f"Error: {where}{error.strerror or error}."))

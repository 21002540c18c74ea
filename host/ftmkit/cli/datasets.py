"""Commands for the public data sets."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer

from ..errors import UserError, log
from ..text import counted
from .options import Json
from .outputs import reserve

if TYPE_CHECKING:
    from ..data.table import Session
    from ..datasets import Dataset


app = Typer(no_args_is_help=True, rich_markup_mode=None, help="List and fetch public data sets.")


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Show the data sets, their licences, and which are on this computer."""
    from ..datasets import all_datasets

    described = [_described(dataset) for dataset in all_datasets()]
    if as_json:
        print(json.dumps(described))
        return
    for each in described:
        print("{name} ({state})\n  {title}\n  By {credit}. Licence: {licence}.".format(**each))


@app.command()
def get(
    context: Context,
    name: Annotated[str, Argument(metavar="NAME", help="A name from `ftmkit datasets list`.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="TABLE.csv", help="Also write it as a measurement table."),
    ] = None,
    anchors: Annotated[
        Path | None,
        Option(metavar="ANCHORS.csv", help="Also write the positions of its anchors."),
    ] = None,
    run: Annotated[
        str | None, Option(metavar="NAME", help="Write only this room, walk or drive.")
    ] = None,
    part: Annotated[
        str | None, Option(metavar="train|test", help="Write only this part of the authors' split.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Download a data set unless it is present, verify it, and print its folder."""
    from .. import datasets
    from ..anchors import write_anchors
    from ..data.table import write_table

    dataset = datasets.dataset_named(name)
    if (run is not None or part is not None) and not (output or anchors):
        raise UserError("--run and --part choose the rows to write. Give -o TABLE.csv too.")
    for path in (output, anchors):
        if path and path.resolve().is_relative_to(datasets.folder_of(dataset).resolve()):
            raise UserError(f"{path} is among the set's own files. Write elsewhere.")
    reserve(context, output, "table")
    reserve(context, anchors, "anchors file")
    positions = datasets.anchors_of(name) if anchors else {}
    rows = datasets.rows_of(name) if output or anchors else []
    folder = datasets.get(name)
    sources = " and ".join(dataset.repositories)
    log.info("By %s, from %s. Licence: %s.", dataset.credit, sources, dataset.licence)
    rows = _chosen(rows, "run", run, dataset.name)
    rows = _chosen(rows, "part", part, f"{run} of {dataset.name}" if run else dataset.name)
    if output:
        write_table(rows, output)
        log.info("Wrote %s: %s.", output, counted(len(rows), "session"))
    if anchors:
        used = {row["anchor"] for row in rows}
        write_anchors({anchor: at for anchor, at in positions.items() if anchor in used}, anchors)
        log.info("Wrote %s: %s.", anchors, counted(len(used), "anchor"))
    print(json.dumps(_described(dataset)) if as_json else folder)


def _chosen(rows: list["Session"], column: str, value: str | None, where: str) -> list["Session"]:
    if value is None:
        return rows
    if chosen := [row for row in rows if row.get(column, "").lower() == value.lower() != ""]:
        return chosen
    known = ", ".join(dict.fromkeys(row[column] for row in rows if column in row))
    remedy = f"Choose from: {known}" if known else f"It is not divided so: leave out --{column}"
    raise UserError(f"There is no {column} {value!r} in {where}. {remedy}.")


def _described(dataset: "Dataset") -> dict[str, object]:
    from ..datasets import folder_of, state_of

    named = ("name", "title", "licence", "credit", "repositories")
    here = {"state": state_of(dataset), "folder": str(folder_of(dataset))}
    return {key: getattr(dataset, key) for key in named} | here

"""Commands for the public data sets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from ..errors import UserError, log
from ..text import counted
from .options import Json
from .outputs import reserve, show

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="List and fetch public data sets.")

Table = Annotated[
    Path | None,
    Option("--output", "-o", metavar="TABLE.csv", help="Also write it as a measurement table."),
]
Anchors = Annotated[
    Path | None, Option(metavar="ANCHORS.csv", help="Also write the positions of its anchors.")
]
Run = Annotated[str | None, Option(metavar="NAME", help="Write only this room, walk or drive.")]
Part = Annotated[
    str | None, Option(metavar="train|test", help="Write only this part of the authors' split.")
]


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Show the data sets, their licences, and which are on this computer."""
    from .. import datasets

    described = [*map(datasets.described, datasets.all_datasets())]
    entry = "{name} ({state})\n  {title}\n  By {credit}. Licence: {licence}."
    show(as_json, described, "\n".join(map(entry.format_map, described)))


@app.command()
def get(
    context: Context,
    name: Annotated[str, Argument(metavar="NAME", help="A name from `ftmkit datasets list`.")],
    output: Table = None,
    anchors: Anchors = None,
    run: Run = None,
    part: Part = None,
    as_json: Json = False,
) -> None:
    """Download a data set unless it is present, verify it, and print its folder."""
    from .. import datasets
    from ..anchors import write_anchors
    from ..data.table import write_table

    dataset = datasets.dataset_named(name)
    if (run is not None or part is not None) and not (output or anchors):
        raise UserError("--run and --part choose the rows to write. Give -o TABLE.csv too.")
    for path, kind in ((output, "table"), (anchors, "anchors file")):
        if path and path.resolve().is_relative_to(datasets.folder_of(dataset).resolve()):
            raise UserError(f"{path} is among the set's own files. Write elsewhere.")
        reserve(context, path, kind)
    positions = datasets.anchors_of(name) if anchors else {}
    rows = datasets.rows_of(name, run=run, part=part) if output or anchors else []
    folder, sources = datasets.get(name), " and ".join(dataset.repositories)
    log.info("By %s, from %s. Licence: %s.", dataset.credit, sources, dataset.licence)
    if output:
        write_table(rows, output)
        log.info("Wrote %s: %s.", output, counted(len(rows), "session"))
    if anchors:
        used = {row["anchor"] for row in rows}
        write_anchors({anchor: at for anchor, at in positions.items() if anchor in used}, anchors)
        log.info("Wrote %s: %s.", anchors, counted(len(used), "anchor"))
    show(as_json, datasets.described(dataset), folder)

"""Commands for the public data sets."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from ..errors import UserError
from ..text import counted
from .options import Json

if TYPE_CHECKING:
    from ..datasets import Dataset

log = logging.getLogger(__name__)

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
    name: Annotated[str, Argument(metavar="NAME", help="A name from `ftmkit datasets list`.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="TABLE.csv", help="Also write it as a measurement table."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Download a data set unless it is present, verify it, and print its folder."""
    from .. import datasets
    from ..table import write_table
    from .outputs import check_table_output

    dataset = datasets.dataset_named(name)
    if output:
        if output.resolve().is_relative_to(datasets.folder_of(dataset).resolve()):
            raise UserError(f"{output} is among the set's own files. Write the table elsewhere.")
        check_table_output(output)
    folder = datasets.get(name)
    sources = " and ".join(dataset.repositories)
    log.info("By %s, from %s. Licence: %s.", dataset.credit, sources, dataset.licence)
    if output:
        write_table(rows := datasets.rows_of(name), output)
        log.info("Wrote %s: %s.", output, counted(len(rows), "session"))
    print(json.dumps(_described(dataset)) if as_json else folder)


def _described(dataset: "Dataset") -> dict[str, object]:
    from ..datasets import folder_of, state_of

    named = ("name", "title", "licence", "credit", "repositories")
    here = {"state": state_of(dataset), "folder": str(folder_of(dataset))}
    return {key: getattr(dataset, key) for key in named} | here

"""Commands that find positions in tables."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option, Typer

from ..text import printable, some
from . import self_survey, synthesis
from .groups import grouped
from .locators import (
    AnchorsFile,
    Calibrate,
    Height,
    Motion,
    RoomsFile,
    SiteFile,
    locator_of,
    model_of,
)
from .options import Data, Json, ModelFile, PositionsOut, SameSite, Seed, SiteOut
from .outputs import noted_warnings, progress_bar, reserve, show

if TYPE_CHECKING:
    from ..report.positions import Summary

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Find where tags are.")

Method = Annotated[
    str, Option(metavar="auto|neighbours|map|cascade", help="A tag can run the cascade.")
]
Synthetic = Annotated[
    str,
    Option(
        metavar="auto|try|off",
        help="Fill the gaps with synthetic scans if that helps. auto tries on a short survey.",
    ),
]
_Fact = list[Path] | Path | str | None


@dataclass
class Display:
    """How a command shows its positions."""

    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page with a map and the errors.")
    ] = None
    as_json: Json = False

    def note_warnings(self, context: Context) -> None:
        """For the page, which repeats each one from now on."""
        self._warnings = context.with_resource(noted_warnings())

    def show(self, summary: "Summary", output: Path, **facts: _Fact) -> None:
        """The page names the `facts` that were given: the files, and the main choices."""
        show(self.as_json, summary.figures, *summary.tables, f"Wrote {output}: {summary.about}")
        if self.report:
            from ..report.page import write_page

            named = {key.capitalize(): _spelled(each) for key, each in facts.items() if each}
            write_page(summary.page(named, self._warnings), self.report)


def _spelled(fact: _Fact) -> str:
    return printable(some([*map(str, fact)], 8) if isinstance(fact, list) else str(fact))


@app.command()
@grouped
def fit(
    context: Context,
    data: Data,
    output: SiteOut,
    anchors: AnchorsFile = None,
    method: Method = "auto",
    inputs: Annotated[
        str, Option(metavar="both|ranges|rssi", help="What a fingerprint holds, of what there is.")
    ] = "both",
    synthetic: Synthetic = "auto",
    seed: Seed = 0,
    *,
    display: Display,
) -> None:
    """Learn a site from a survey: scans with their true x_m and y_m, their room, or both."""
    from .. import readers
    from ..anchors import read_anchors
    from ..positioning import fit as fitting
    from ..report.positions import Summary

    reserve(context, output, "site", *data)
    reserve(context, display.report, "page", *data)
    display.note_warnings(context)
    known = read_anchors(anchors) if anchors else None
    rows = readers.read(data, output=output, by_file=True)
    with progress_bar() as advance:
        fitted = fitting.fit(rows, known, method, inputs, seed, advance, synthetic)
    fitted.site.save(output)
    display.show(Summary.of_fit(fitted), output, survey=data, anchors=anchors)


@app.command()
@grouped
def run(
    context: Context,
    data: Data,
    output: PositionsOut,
    site: SiteFile = None,
    anchors: AnchorsFile = None,
    track: Annotated[bool, Option("--track", help="Follow each tag through time.")] = False,
    motion: Motion = "walking",
    height: Height = None,
    rooms: RoomsFile = None,
    calibrate: Calibrate = True,
    model_file: ModelFile = None,
    same_site: SameSite = False,
    *,
    display: Display,
) -> None:
    """Give each scan a position, and compare it with the truth where that is known."""
    from .. import readers
    from ..data.table import write_table
    from ..positioning.fixes import columns_of
    from ..positioning.locate import locate
    from ..report.positions import Summary
    from ..rooms import read_rooms

    display.note_warnings(context)
    drawn = read_rooms(rooms) if rooms else []
    locator = locator_of(site, anchors, height, calibrate)
    model = model_of(model_file, site, same_site)
    reserve(context, output, "table of positions", *data)
    reserve(context, display.report, "page", *data)
    rows = readers.read(data, output=output, by_file=True)
    positions = locate(rows, locator, track, model, drawn, motion)
    write_table(positions, output, columns_of(positions))
    method = locator.method + ", tracked" * track
    summary = Summary.of_positions(positions, method, locator.anchors, "scan", drawn)
    files = {"anchors": anchors, "site": site, "model": model_file, "rooms": rooms}
    display.show(summary, output, data=data, **files, tracking=motion if track else "off")


app.command()(self_survey.anchors)
app.command()(synthesis.synth)

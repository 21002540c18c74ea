"""Commands that find positions in tables."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

from ..text import counted
from . import synthesis
from .locators import AnchorsFile, Height, SiteFile, locator_of, model_of
from .options import Data, Json, ModelFile, PositionsOut, SameSite, SiteOut
from .outputs import progress_bar, reserve
from .training import Seed

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Find where tags are.")

Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a page with a map and the errors.")
]


@app.command()
def fit(
    context: Context,
    data: Data,
    output: SiteOut,
    anchors: AnchorsFile = None,
    method: Annotated[
        str, Option(metavar="auto|neighbours|map|cascade", help="A tag can run the cascade.")
    ] = "auto",
    inputs: Annotated[
        str, Option(metavar="both|ranges|rssi", help="What a fingerprint holds, of what there is.")
    ] = "both",
    synthetic: Annotated[
        str,
        Option(
            metavar="auto|try|off",
            help="Fill the gaps with synthetic scans if that helps. auto tries on a short survey.",
        ),
    ] = "auto",
    seed: Seed = 0,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Learn a site from a survey: scans with their true x_m and y_m."""
    from .. import readers
    from ..anchors import read_anchors
    from ..positioning import fit as fitting
    from ..positioning.survey import KINDS
    from ..report import positions as reporting

    reserve(context, output, "site", *data)
    reserve(context, report, "page", *data)
    known = read_anchors(anchors) if anchors else None
    rows = readers.read(data, output=output, by_file=True)
    with progress_bar() as advance:
        fitted = fitting.fit(rows, known, method, inputs, seed, advance, synthetic)
    site, truths, held_out, tried = fitted
    site.save(output)
    found = {name: reporting.Located.of_arrays(each, truths) for name, each in held_out.items()}
    survey = f"{counted(site.survey.scans, 'scan')} at {counted(site.survey.places, 'place')}"
    kinds = " and ".join(KINDS[kind] for kind in sorted({kind for _, kind in site.channels}))
    about = f"{site.method}, from {survey}: {kinds} of {counted(len(site.macs), 'anchor')}."
    remark = "Settings were chosen on these places too, so the figures are a little low."
    table = reporting.table_of("Position error in metres at held-out places", found, [remark])
    tables = [synthesis.table_of(tried, site), table] if tried else [table]
    if as_json:
        figures = {name: each.figures() for name, each in found.items()}
        results = {"shares": site.shares, "held_out": figures, "synthesis": tried}
        print(json.dumps(site.survey.model_dump() | results))
    else:
        print(*tables, f"Wrote {output}: {about}", sep="\n\n")
    if report:
        from ..report.page import write_page

        write_page(reporting.page_of(f"By {about}", tables, found, site.anchors), report)


@app.command()
def run(
    context: Context,
    data: Data,
    output: PositionsOut,
    site: SiteFile = None,
    anchors: AnchorsFile = None,
    track: Annotated[bool, Option("--track", help="Follow each tag through time.")] = False,
    height: Height = None,
    model_file: ModelFile = None,
    same_site: SameSite = False,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Give each scan a position, and compare it with the truth where that is known."""
    from ftmtag.estimator import NEW_SITE

    from .. import readers
    from ..data.table import write_table
    from ..positioning import fixes
    from ..positioning.locate import locate, warn_of_flags
    from ..ranging import predict as ranging
    from ..report import positions as reporting

    locator = locator_of(site, anchors, height)
    model = model_of(model_file, site, same_site)
    reserve(context, output, "table of positions", *data)
    reserve(context, report, "page", *data)
    rows = readers.read(data, output=output, by_file=True)
    if model:
        rows = ranging.predict(rows, model, None)
        ranging.warn_of_flags(Counter(NEW_SITE for r in rows if r.get("own_flag") == NEW_SITE))
    positions = locate(rows, locator, track)
    write_table(positions, output, fixes.columns_of(positions))
    flags = Counter(row["flag"] for row in positions if "flag" in row)
    warn_of_flags(flags)
    found = reporting.by_run(positions)
    about = f"{counted(len(positions), 'scan')}, by {locator.method}{', tracked' * track}."
    figures = found["all"].figures()
    tables = [reporting.table_of("Position error in metres", found)] if figures["compared"] else []
    if as_json:
        print(json.dumps({"scans": len(positions), "flags": flags} | figures))
    else:
        print(*tables, f"Wrote {output}: {about}", sep="\n\n")
    if report:
        from ..report.page import write_page

        write_page(reporting.page_of(about, tables, found, locator.anchors), report)


app.command()(synthesis.synth)

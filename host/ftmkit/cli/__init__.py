"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from .. import __version__
from ..errors import UserError, log
from ..text import printable
from . import (
    calibrating,
    collecting,
    compiling,
    csi,
    data,
    datasets,
    demo,
    evaluating,
    hardware,
    live,
    locating,
    training,
)
from .outputs import rendered

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("demo")(demo.demo)
app.command("collect")(collecting.collect)
app.command("import")(data.import_)
app.command("train")(training.train)
app.command("calibrate")(calibrating.calibrate)
app.command("evaluate")(evaluating.evaluate)
app.command("predict")(data.predict)
app.command("compile")(compiling.compile_)
app.command("firmware")(hardware.firmware)
app.command("flash")(hardware.flash)
app.command("monitor")(live.monitor)
app.command("doctor")(hardware.doctor)
app.command("energy")(hardware.energy)
locating.app.command("live")(live.live)
app.add_typer(locating.app, name="locate")
app.add_typer(csi.app, name="csi")
app.add_typer(datasets.app, name="datasets")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ftmkit {__version__}")
        raise typer.Exit


@app.callback()
def _ftmkit(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Better Wi-Fi FTM distances from an ESP32. Start with `ftmkit demo`."""


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, since the live table replaces it.
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + rendered(record.getMessage()), file=sys.stderr)


def main() -> None:
    # By default the collector would search large imports and tables over and over, and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    log.handlers = [_Notices()]
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a service ends as with Ctrl-C
    try:
        app(prog_name="ftmkit")
    except UserError as error:
        sys.exit("Error: " + "\n- ".join(map(rendered, error.args)))
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        sys.exit(f"Error: {printable(where)}{error.strerror or error}.")

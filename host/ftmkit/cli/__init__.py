"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Container
from typing import Annotated, Any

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
    site_setup,
    training,
)
from .outputs import rendered

locating.app.command("live")(live.live)
locating.app.command("setup")(site_setup.setup)
_COMMANDS: dict[str, Any] = {
    "demo": demo.demo,
    "collect": collecting.collect,
    "import": data.import_,
    "train": training.train,
    "calibrate": calibrating.calibrate,
    "evaluate": evaluating.evaluate,
    "predict": data.predict,
    "compile": compiling.compile_,
    "firmware": hardware.firmware,
    "flash": hardware.flash,
    "monitor": live.monitor,
    "doctor": hardware.doctor,
    "energy": hardware.energy,
    "locate": locating.app,
    "csi": csi.app,
    "datasets": datasets.app,
}


def app_for(words: Container[str] = _COMMANDS) -> typer.Typer:
    """Building options takes a third of the start, so a command not among `words` gets none."""
    app = typer.Typer(
        callback=_ftmkit,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, each in _COMMANDS.items():
        is_group = isinstance(each, typer.Typer)
        if name not in words:
            app.command(name, help=each.info.help if is_group else each.__doc__)(lambda: None)
        elif is_group:
            app.add_typer(each, name=name)
        else:
            app.command(name)(each)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ftmkit {__version__}")
        raise typer.Exit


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
        app_for(sys.argv[1:])(prog_name="ftmkit")
    except UserError as error:
        sys.exit("Error: " + "\n- ".join(map(rendered, error.args)))
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        sys.exit(f"Error: {printable(where)}{error.strerror or error}.")

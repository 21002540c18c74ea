"""A command's outputs: its files, its results, its progress and its messages."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from typer import Context
from typer.main import get_command

from ..errors import log
from ..text import printable

# Arguments of the Python API whose option has another name.
_RENAMED = {"columns": "column", "family": "model", "model": "model_file", "seconds": "time"}


def reserve(context: Context, path: Path | None, kind: str, *inputs: Path | None) -> None:
    """Until the command ends, no other may write `path`. One of another `kind` is refused."""
    from ..data import kinds, outputs

    if path:
        command = "-".join(context.command_path.split()[1:])
        context.with_resource(outputs.claim(path, command, filter(None, inputs)))
        kinds.require_kind(path, kind)


def show(as_json: bool, figures: object, *paragraphs: object) -> None:
    """Print a command's result: `figures` as JSON, or else the `paragraphs`."""
    print(json.dumps(figures) if as_json else "\n\n".join(map(str, paragraphs)))


@contextmanager
def noted_warnings() -> Iterator[list[str]]:
    """Gives a list that gains each warning as the terminal shows it."""
    warnings: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            warnings.append(rendered(record.getMessage()))
        return True

    log.addFilter(note)
    try:
        yield warnings
    finally:
        log.removeFilter(note)


@contextmanager
def progress_bar() -> Iterator[Callable[[float], None]]:
    """Gives a function to call with each share that is done. Only a terminal shows the bar."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    # With no thread to refresh it, whose lock a forked worker could inherit.
    hidden = not console.is_interactive
    with Progress(console=console, auto_refresh=False, transient=True, disable=hidden) as bar:
        task = bar.add_task("Searching", total=1)
        yield lambda share: bar.update(task, advance=share, refresh=True)


def rendered(message: str) -> str:
    """A message for the terminal, with the option in place of each argument that it names."""

    def option(name: re.Match[str]) -> str:
        flag = "--" + _RENAMED.get(name[1], name[1]).replace("_", "-")
        return flag if flag in _flags() else name[0]

    return printable(re.sub(r"`([a-z_]+?)(?:_[ms])?`", option, message))


@cache
def _flags() -> set[str]:
    from . import app_for

    commands: list[Any] = [get_command(app_for())]
    for each in commands:
        commands += getattr(each, "commands", {}).values()
    return {flag for each in commands for p in each.params for flag in p.opts + p.secondary_opts}

"""A command's outputs."""

from pathlib import Path

from typer import Context


def reserve(context: Context, path: Path | None, kind: str, *inputs: Path | None) -> None:
    """Until the command ends, no other may write `path`. One of another `kind` is refused."""
    from ..data import kinds, outputs

    if path:
        command = "-".join(context.command_path.split()[1:])
        context.with_resource(outputs.claim(path, command, filter(None, inputs)))
        kinds.require_kind(path, kind)

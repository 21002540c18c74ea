"""Commands on channel state."""

from typer import Typer

from . import angles, positions
from .options import ManyReferences

app = Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Angles, paths and positions from the channel state of antenna arrays.",
)
app.command()(angles.demo)
app.command(cls=ManyReferences)(angles.angle)
app.command(cls=ManyReferences)(angles.paths)
app.command()(angles.calibrate)
app.command()(angles.join)
app.command()(positions.fit)
app.command()(positions.locate)

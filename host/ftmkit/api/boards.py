"""Putting a model on a board."""

from ..data.messages import Hello
from ..device.discovery import choose_port
from ..device.ports import Port
from ..errors import UserError
from ..flashing import flash as flashing
from ..ranging.model import Model
from .models import model_of
from .tables import PathLike


def flash(model: Model | PathLike, port: str | None = None, *, same_site: bool = False) -> Hello:
    """Install a model on a tag, which keeps its settings. A new board needs `ftmkit flash` first.

    Args:
        model: A model or its file.
        port: The tag's serial port. The default is the only one, or the initiator's.
        same_site: Apply the model in full, whichever anchors the tag hears.

    Returns:
        The tag's greeting, whose `model` is the name of the one that it now runs.
    """

    def refuse(question: str) -> None:
        raise UserError(f"{question} If so, run `ftmkit flash`. Nothing is changed.")

    request = flashing.Request(model=model_of(model, same_site))
    return flashing.flash(Port(port) if port else choose_port("initiator"), request, refuse).hello

"""Writing a file from Python as safely as a command does."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from ..data.kinds import require_kind
from ..data.outputs import claim
from .tables import PathLike


@contextmanager
def reserved(path: PathLike, kind: str) -> Iterator[Path]:
    """A file of another `kind` is refused."""
    # A later backup replaces one of the same command. What a script made may be the only copy.
    with claim(target := Path(path), f"python-{uuid4()}", []):
        require_kind(target, kind)
        yield target

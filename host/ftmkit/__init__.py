"""The host toolchain: read logs, train and compile models, and watch a board."""

from ftmtag import VERSION as __version__

__all__ = ["__version__"]

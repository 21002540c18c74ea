"""Putting ftmkit on a real board: building the image, writing it, and installing the files."""

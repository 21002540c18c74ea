"""Watching sessions as they arrive."""

"""The model of ranges from places that nobody noted. docs/methods.md describes it."""

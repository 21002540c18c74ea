"""The Python API, which `ftmkit` exports: paths or DataFrames in, and DataFrames out."""

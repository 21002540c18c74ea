"""Showing an evaluation: as tables in a terminal, or as one page with plots."""

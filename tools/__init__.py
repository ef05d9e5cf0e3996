"""Generators of the bundled data. Run each from the repository root: `python -m tools.NAME`."""

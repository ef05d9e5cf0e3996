"""Splitters, which divide a text into pieces."""

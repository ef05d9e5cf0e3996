"""Readers and a writer for Arrow's C data interface."""

"""Compiled engines, column kernels and their two entrances."""

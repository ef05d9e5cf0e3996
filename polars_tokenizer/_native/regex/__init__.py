"""Regular expressions, matched without the GIL."""

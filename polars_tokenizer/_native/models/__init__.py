"""Models, which turn pieces into tokens."""

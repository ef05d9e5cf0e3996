"""Tables and charts for people to read."""

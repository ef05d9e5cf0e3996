"""The models that this package trains."""

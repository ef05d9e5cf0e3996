"""Learn a model from a corpus."""

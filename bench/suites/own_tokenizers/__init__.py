"""The suites for tokenizers that are trained here."""

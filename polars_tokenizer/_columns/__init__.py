"""The column functions. Each is written once, against `Column`, and lifted into its spellings."""

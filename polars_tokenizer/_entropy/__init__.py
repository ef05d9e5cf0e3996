"""The entropy-guided tokenizer: its trainer, its files and `EOTTokenizer`."""

"""The subcommands of `polars-tokenizer`, and what several of them share."""

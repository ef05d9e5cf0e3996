"""`python -m polars_tokenizer` is the `polars-tokenizer` command."""

import sys

from polars_tokenizer._cli import main

if __name__ == "__main__":
    sys.exit(main())

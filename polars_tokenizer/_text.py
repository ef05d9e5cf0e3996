"""What counts as a text, and how a Python string that UTF-8 cannot hold is read."""

Text = str | bytes | bytearray | memoryview


def mend_surrogates(text: str) -> str:
    """Join surrogate pairs and replace lone surrogates with U+FFFD, as tiktoken does."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

"""One call of a kernel: its request, its rows and its threads."""

# Polars calls this library's C symbols. Python needs only its path.

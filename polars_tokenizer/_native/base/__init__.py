"""What all native code stands on: memory, text, threads and failure."""

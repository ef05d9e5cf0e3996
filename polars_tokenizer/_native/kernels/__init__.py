"""What each column function does with a block of rows."""

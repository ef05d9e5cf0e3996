"""The owner of a divider."""


cdef class DividerOwner:
    """Keeps a divider's tables alive."""

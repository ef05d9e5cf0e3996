# Read one row of a nested column as Python values, like those that JSON gives.

from .abi cimport ArrowArray, ArrowSchema


# Text and Binary become str, lists become lists, and structs and maps become dicts. A struct's null
# fields are left out. A value that JSON has no type for becomes NotImplemented.
cdef object python_value(const ArrowSchema* schema, const ArrowArray* array, size_t row)


cdef inline size_t first_field_row(const ArrowArray* structs) noexcept nogil:
    """Polars 1.30 slices the fields and keeps the offset, which then applies only to validity."""
    return structs.offset if structs.children[0].length > structs.length else 0

cdef extern from "pages.h" nogil:
    # Zeroed and page-aligned, or NULL. Free it with the size that it was made with.
    void* pages_new "pt_pages_new"(size_t size)
    void pages_free "pt_pages_free"(void* pages, size_t size)


cdef extern from "zeros.h" nogil:
    void will_fill "pt_will_fill"(void* block, size_t size)

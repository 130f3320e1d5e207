from .containers cimport prefetch


cdef inline void fetch(const void* record, int size) noexcept nogil:
    """Asks for a record that is about to be used: they lie scattered, in more than the cache.

    Records of whole lines start on one; others may reach into one more.
    """
    cdef int line
    for line in range((size + 63) // 64 + (size % 64 != 0)):
        prefetch(<char*>record + 64 * line)

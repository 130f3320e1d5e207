from .containers cimport prefetch


cdef inline void fetch(const void* record, int size) noexcept nogil:
    """Asks for a record that is about to be used: they lie scattered, in more than the cache."""
    for line in range(size // 64 + 1):
        prefetch(<char*>record + 64 * line)

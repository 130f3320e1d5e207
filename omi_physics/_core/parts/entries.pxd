cdef class Entries:
    cdef public object items  # a list, with None where an entry was removed
    cdef public list _free  # a heap
    cdef public dict _users  # by index, for the entries that have any
    cdef public dict _index_by_key, _key_by_index  # of the interned entries

    cdef Py_ssize_t checked(self, field, value) except -2
    cdef int add_users(self, index, Py_ssize_t count) except -1
    cdef int remove_one_user(self, index) except -1
    cdef int free_entry(self, index) except -1

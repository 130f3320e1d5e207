"""The compiled half of `IndexedTable`: storing and removing entries, and counting their users."""
from cpython.list cimport PyList_Append, PyList_GetItem, PyList_SetItem
from cpython.ref cimport Py_INCREF

from heapq import heappop, heappush

from omi_physics._util.checks import FieldError

from ..api.arguments cimport checked_table_index
from ..api.guard cimport guard_module


cdef class Entries:
    cdef Py_ssize_t checked(self, field, value) except -2:
        cdef Py_ssize_t index = checked_table_index(field, value, len(self.items))
        if index >= 0 and <object>PyList_GetItem(self.items, index) is None:
            raise FieldError(field, f"is {index}, a {self.NOUN} that has been removed")
        return index

    cdef int add_users(self, index, Py_ssize_t count) except -1:
        if index != -1 and count:
            self._users[index] = <Py_ssize_t>self._users.get(index, 0) + count
        return 0

    cdef int remove_one_user(self, index) except -1:
        if index == -1:
            return 0
        cdef Py_ssize_t left = <Py_ssize_t>self._users[index] - 1
        if left:
            self._users[index] = left
            return 0
        del self._users[index]
        if index in self._key_by_index:
            self.drop_if_unused(index)
        return 0

    cdef int free_entry(self, index) except -1:
        Py_INCREF(None)  # the list takes over a reference
        PyList_SetItem(self.items, index, None)
        heappush(self._free, index)
        if index in self._key_by_index:
            del self._index_by_key[self._key_by_index.pop(index)]
        return 0

    def check(self, field, value):
        """Checks for the index of an entry, or -1 for none."""
        return self.checked(field, value)

    def hold(self, index, Py_ssize_t count=1):
        """Counts new users of an entry."""
        self.add_users(index, count)

    def release(self, index):
        """Counts one user less, and removes an interned entry if that was its last."""
        self.remove_one_user(index)

    def remove_if_unused(self, value):
        """Checks a caller's index, and removes that entry. Returns False if it has a user."""
        index = <object>self.checked("index", value)
        if index == -1:
            raise FieldError("index", f"is -1, which is no {self.NOUN} of the world's")
        if index in self._users:
            return False
        self._drop(index)
        return True

    def _drop(self, index):
        """Removes an entry that has no user. A subclass also frees what it holds for the entry."""
        self.free_entry(index)

    def _store(self, item):
        """Puts an entry at the lowest free index, and returns that."""
        if not self._free:
            PyList_Append(self.items, item)
            return len(self.items) - 1
        index = heappop(self._free)
        Py_INCREF(item)  # the list takes over a reference
        PyList_SetItem(self.items, index, item)
        return index


guard_module(globals())

# A world, and the NumPy columns that mirror its bodies. A column has one row for each body.
from ..dynamics.world cimport World
from ..maths.linear cimport V3
from .guard cimport Guarded
from .write_tracking cimport WriteTracker


cdef enum:
    POSE_COLUMNS = 2  # position and orientation, which come first
    FLOAT_COLUMNS = 10
    AWAKE = FLOAT_COLUMNS  # the last column, of booleans
    COLUMNS
    POSE_BITS = (1 << POSE_COLUMNS) - 1
    ALL_BITS = (1 << COLUMNS) - 1


# Returns the vector as a new NumPy array.
cdef object as_array(V3 vector)


cdef class BodyColumns(Guarded):
    cdef World w
    cdef list arrays  # by column, with spare rows at the end
    cdef char* data[<int>COLUMNS]  # each array's memory
    cdef WriteTracker tracker
    # A bit for each column that a caller may have written since it was last read.
    cdef int dirty_columns
    cdef bint bvhs_stale  # the world may have changed since a query last updated the BVHs
    # Copies of the pose columns, as a query last imported them. While one is valid, each row holds
    # the body's pose or a NaN. Comparing with it reads far less memory than the bodies take.
    cdef list pose_copies
    cdef double* copied[<int>POSE_COLUMNS]  # each copy's memory
    cdef long long copied_in_step[<int>POSE_COLUMNS]  # the step in which it is valid, or -1

    # Makes room for that many bodies. Growing replaces the arrays, so older views are cut off.
    cdef int reserve(self, int bodies) except -1
    # Copies a body's state to its row of every column.
    cdef void write_row(self, int body) noexcept
    # Copies to the body what differs in its row of the float columns whose bits are set, and then
    # wakes it. An invalid value is put back and raises FieldError; the valid ones take effect.
    # Returns whether anything changed.
    cdef bint import_row(self, int body, int columns) except -1
    # Imports the rows that may have been written, and applies writes to `awake`. A column that was
    # lent out whole is searched only if its bit is in `whole_columns`.
    cdef int import_dirty_rows(self, int whole_columns, bint for_query) except -1

    # These import what was written, for one body or for all. Call one before any edit of `w`. The
    # first returns whether the body changed.
    cdef bint read_body(self, int body) except -1
    cdef read_columns(self)
    # Returns `w` with the columns imported and the BVHs up to date. The caller moves no body.
    cdef World* synced_world(self) except NULL
    # The same, for a query that depends on nothing in the columns but poses.
    cdef World* posed_world(self) except NULL

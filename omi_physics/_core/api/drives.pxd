from ..dynamics.records cimport Joint
from .engine cimport Engine
from .guard cimport Guarded


cdef struct Member:  # one axis of one joint
    int serial, axis
    int slot  # where the joint was last found in `World.joints`


cdef class DriveArrays:
    cdef bytearray memory
    cdef int count
    cdef Member* members
    # By field and then by member: what the caller sees, and what the core was last known to have.
    cdef double* values
    cdef double* known
    cdef readonly bint shared  # other arrays have had one of its joints
    cdef tuple names
    cdef object exported  # a weak reference to the NumPy array over `values`


cdef class DriveSet(Guarded):
    cdef Engine engine
    cdef object owner  # a weak reference to the JointSet
    cdef dict joints, allocations  # the JointSet's, by serial number
    cdef list arrays  # each DriveArrays that may still be written
    cdef dict watchers  # by serial number: a list of the (DriveArrays, index) of that joint
    cdef bint adding_drive

    # Returns a member's joint, or NULL if it has left the world.
    cdef Joint* joint_of(self, Member* member) except? NULL
    cdef Joint* counterpart(self, joint) except? NULL
    cdef int write(self, Member* member, int field, double value) except -1
    cdef int send(self, DriveArrays arrays, int field, int i) except -1
    cdef int send_all(self, DriveArrays arrays) except -1
    cdef int send_joint(self, int serial) except -1
    cdef int send_overlapping(self, DriveArrays arrays, int field) except -1
    cdef int refresh(self, DriveArrays arrays, int i) except -1
    cdef int drop_unused(self) except -1

"""Searches a directed graph whose nodes have places in the plan."""
from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy

import numpy as np

from ..api.guard cimport guard_module
from ..base.containers cimport Array, Key, dequeue, enqueue, find_root, key_low, make_key


cdef inline Key by_distance(float distance, int node) noexcept nogil:
    """Makes a key that sorts by distance, as the bits of a positive float sort like its value."""
    cdef int bits
    memcpy(&bits, &distance, 4)
    return make_key(bits, node)


cdef class Graph:
    """The links between nodes, sorted by the node that they leave."""

    cdef int[::1] first, targets
    cdef const double[:, :] positions

    def __init__(self, const double[:, :] positions, const int[:, :] links):
        self.positions = positions
        self.first = np.zeros(positions.shape[0] + 2, np.int32)
        self.targets = np.empty(links.shape[0], np.int32)
        for k in range(links.shape[0]):
            self.first[links[k, 0] + 2] += 1
        for k in range(positions.shape[0]):
            self.first[k + 2] += self.first[k + 1]
        for k in range(links.shape[0]):
            self.targets[self.first[links[k, 0] + 1]] = links[k, 1]
            self.first[links[k, 0] + 1] += 1

    def search(self, const Py_ssize_t[::1] sources, const unsigned char[::1] allowed,
               double limit=INFINITY, const double[::1] costs=None, double[::1] heights=None,
               const double[:] tops=None):
        """Returns each node's distance in the plan from the nearest source, and the node before it.

        It is Dijkstra's search, through allowed nodes and as far as `limit`. `costs` multiplies
        the way into each node. With `heights`, each source's is handed on to the nodes that it
        reaches, and it enters only those whose entry in `tops` is at least that high.
        """
        found = np.full(allowed.shape[0], INFINITY), np.full(allowed.shape[0], -1, np.int32)
        cdef double[::1] distances = found[0]
        cdef int[::1] parents = found[1]
        cdef unsigned char[::1] done = np.zeros(allowed.shape[0], np.uint8)
        cdef Array[Key] queue
        cdef double dx, dz, distance
        cdef int a, b
        for k in range(sources.shape[0]):
            distances[sources[k]] = 0
            enqueue(&queue, by_distance(0, sources[k]))
        while not queue.empty():
            a = key_low(dequeue(&queue))
            if done[a]:
                continue
            done[a] = True
            for link in range(self.first[a], self.first[a + 1]):
                b = self.targets[link]
                if done[b] or not allowed[b] or heights is not None and tops[b] < heights[a]:
                    continue
                dx = self.positions[b, 0] - self.positions[a, 0]
                dz = self.positions[b, 2] - self.positions[a, 2]
                distance = distances[a] + sqrt(dx * dx + dz * dz) * (
                    1.0 if costs is None else costs[b])
                if distance < distances[b] and distance <= limit:
                    distances[b], parents[b] = distance, a
                    if heights is not None:
                        heights[b] = heights[a]
                    enqueue(&queue, by_distance(distance, b))
        return found

    def flood(self, const Py_ssize_t[::1] sources, const unsigned char[::1] allowed):
        """Returns whether each node is a source, or is reached from one through allowed nodes."""
        result = np.zeros(allowed.shape[0], np.uint8)
        cdef unsigned char[::1] seen = result
        cdef Array[int] stack
        cdef int a, b
        for k in range(sources.shape[0]):
            seen[sources[k]] = True
            stack.push_back(sources[k])
        while not stack.empty():
            a = stack.back()
            stack.pop_back()
            for link in range(self.first[a], self.first[a + 1]):
                b = self.targets[link]
                if allowed[b] and not seen[b]:
                    seen[b] = True
                    stack.push_back(b)
        return result.view(np.bool_)

    def components(self, const unsigned char[::1] allowed):
        """Returns the first node of the component of each allowed node, and -1 for the others.

        A link joins two allowed nodes, whichever way it points.
        """
        result = np.arange(allowed.shape[0], dtype=np.int32)
        cdef int[::1] roots = result
        cdef int a, b
        for node in range(allowed.shape[0]):
            if allowed[node]:
                for link in range(self.first[node], self.first[node + 1]):
                    if allowed[self.targets[link]]:
                        a, b = find_root(&roots[0], node), find_root(&roots[0], self.targets[link])
                        roots[max(a, b)] = min(a, b)
        for node in range(allowed.shape[0]):
            roots[node] = roots[roots[node]] if allowed[node] else -1
        return result


guard_module(globals())

// A spatial vector: a linear and an angular part, as three registers of two doubles. Every machine
// adds in the same order.
#pragma once
#include "vector.h"

typedef double Two __attribute__((vector_size(16)));

struct Spatial {
    Two p, q, r;
    Spatial() = default;
    OMI_INLINE Spatial(Two p, Two q, Two r) : p(p), q(q), r(r) {}
    OMI_INLINE Spatial(V3 a, V3 b) : p{a.x, a.y}, q{a.z, b.x}, r{b.y, b.z} {}
    OMI_INLINE Spatial operator+(const Spatial& b) const { return {p + b.p, q + b.q, r + b.r}; }
    OMI_INLINE Spatial operator-(const Spatial& b) const { return {p - b.p, q - b.q, r - b.r}; }
    OMI_INLINE Spatial operator*(double scale) const { return {p * scale, q * scale, r * scale}; }
    OMI_INLINE double& operator[](int i) { return reinterpret_cast<double*>(this)[i]; }
    OMI_INLINE V3 linear() const { return {p[0], p[1], q[0]}; }
    OMI_INLINE V3 angular() const { return {q[1], r[0], r[1]}; }
    OMI_INLINE double dot(const Spatial& b) const {
        Two sum = p * b.p + q * b.q + r * b.r;
        return sum[0] + sum[1];
    }
};

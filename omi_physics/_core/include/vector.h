// Three-component vectors over any number type, with the operators that Cython cannot define.
#pragma once

#define OMI_INLINE inline __attribute__((always_inline))

template <class T>
struct Vector3 {
    T x, y, z;
    Vector3() = default;
    OMI_INLINE Vector3(T x, T y, T z) : x(x), y(y), z(z) {}
    OMI_INLINE Vector3 operator+(const Vector3& b) const { return {x + b.x, y + b.y, z + b.z}; }
    OMI_INLINE Vector3 operator-(const Vector3& b) const { return {x - b.x, y - b.y, z - b.z}; }
    OMI_INLINE Vector3 operator-() const { return {-x, -y, -z}; }
    OMI_INLINE Vector3 operator*(T scale) const { return {x * scale, y * scale, z * scale}; }
};

using V3 = Vector3<double>;

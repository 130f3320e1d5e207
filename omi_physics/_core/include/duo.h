// Two doubles in one register, for collision code that takes two triangles or edges at a time.
// Each operation is exact IEEE arithmetic on each half alone.
#pragma once
#include <cstdint>
#include <cstring>

#include "vector.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

typedef double RawDuo __attribute__((vector_size(16)));
typedef int64_t RawDuoMask __attribute__((vector_size(16)));

struct DuoMask {
    RawDuoMask raw;
    OMI_INLINE DuoMask operator&(DuoMask b) const { return {raw & b.raw}; }
    OMI_INLINE DuoMask operator|(DuoMask b) const { return {raw | b.raw}; }
    OMI_INLINE DuoMask operator~() const { return {~raw}; }
};

struct Duo {
    RawDuo raw;
    OMI_INLINE Duo operator+(Duo b) const { return {raw + b.raw}; }
    OMI_INLINE Duo operator-(Duo b) const { return {raw - b.raw}; }
    OMI_INLINE Duo operator*(Duo b) const { return {raw * b.raw}; }
    OMI_INLINE Duo operator/(Duo b) const { return {raw / b.raw}; }
    OMI_INLINE Duo operator-() const { return {-raw}; }
};

using D3 = Vector3<Duo>;

OMI_INLINE Duo duo(double first, double second) { return {RawDuo{first, second}}; }
OMI_INLINE double half_of(Duo a, int i) { return a.raw[i]; }
OMI_INLINE void store_duo(double* to, Duo a) { std::memcpy(to, &a, sizeof a); }
OMI_INLINE Duo only(DuoMask m, Duo a) { return {(RawDuo)(m.raw & (RawDuoMask)a.raw)}; }
OMI_INLINE Duo pick(DuoMask m, Duo yes, Duo no) {
    return {(RawDuo)((m.raw & (RawDuoMask)yes.raw) | (~m.raw & (RawDuoMask)no.raw))};
}
OMI_INLINE Duo magnitude(Duo a) { return {(RawDuo)((RawDuoMask)a.raw & INT64_MAX)}; }

// x86's minimum and maximum are compare-and-select. Arm's are not, so it spells them out.
#if defined(__SSE2__)
OMI_INLINE DuoMask below(Duo a, Duo b) { return {(RawDuoMask)_mm_cmplt_pd(a.raw, b.raw)}; }
OMI_INLINE Duo least(Duo a, Duo b) { return {_mm_min_pd(a.raw, b.raw)}; }
OMI_INLINE Duo most(Duo a, Duo b) { return {_mm_max_pd(a.raw, b.raw)}; }
OMI_INLINE unsigned bits(DuoMask m) { return _mm_movemask_pd((RawDuo)m.raw); }
#else
OMI_INLINE DuoMask below(Duo a, Duo b) { return {(RawDuoMask)(a.raw < b.raw)}; }
OMI_INLINE Duo least(Duo a, Duo b) { return pick(below(a, b), a, b); }
OMI_INLINE Duo most(Duo a, Duo b) { return pick(below(b, a), a, b); }
OMI_INLINE unsigned bits(DuoMask m) { return (m.raw[0] & 1) | (m.raw[1] & 2); }
#endif

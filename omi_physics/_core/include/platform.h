// What the core needs from the operating system and the processor, apart from SIMD arithmetic.
#pragma once
#include <cstddef>
#include <new>

#if !defined(_WIN32)
#include <sys/mman.h>
#include <unistd.h>
#endif
#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace platform {

// A number that changes in a forked child. Windows does not fork.
#if defined(_WIN32)
inline long process_id() { return 0; }
#else
inline long process_id() { return getpid(); }
#endif

// Memory that starts on a cache line, and goes back to the system when it is freed. Windows's heap
// does that itself for large blocks, and the address sanitizer sees only the heap.
#if defined(_WIN32) || defined(__SANITIZE_ADDRESS__)
inline void* allocate_pages(size_t bytes) { return operator new(bytes, std::align_val_t{64}); }
inline void free_pages(void* block, size_t) { operator delete(block, std::align_val_t{64}); }
#else
inline void* allocate_pages(size_t bytes) {
    void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    return block;
}
inline void free_pages(void* block, size_t bytes) { munmap(block, bytes); }
#endif

#if defined(__x86_64__)
// Tells the processor that this thread is in a spin loop.
inline void spin_hint() { __builtin_ia32_pause(); }

// Uses cpuid directly, because __builtin_cpu_supports answers 0 in libraries that zig links.
inline bool has_avx2() {
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE) || !(c & bit_AVX)) return false;
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & 6) != 6) return false;  // the operating system must save the SSE and AVX registers
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX2);
}
#else
inline void spin_hint() {}
inline bool has_avx2() { return false; }
#endif

}  // namespace platform

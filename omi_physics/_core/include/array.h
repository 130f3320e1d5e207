// The core's growable array: std::vector with an allocator that starts the items on a cache line. A
// large array is mapped from the system directly, because malloc would keep each block that the
// array outgrows, which doubles the memory of a growing world.
#pragma once
#include <algorithm>
#include <memory>
#include <new>
#include <vector>

#include "platform.h"

template <class T>
struct PageAllocator {
    using value_type = T;
    static constexpr size_t LARGE = 64 * 1024;  // bytes
    static constexpr std::align_val_t LINE{64};

    PageAllocator() = default;
    template <class U>
    PageAllocator(const PageAllocator<U>&) {}
    bool operator==(PageAllocator) const { return true; }
    bool operator!=(PageAllocator) const { return false; }

    T* allocate(size_t count) {
        size_t bytes = count * sizeof(T);
        return static_cast<T*>(bytes >= LARGE ? platform::allocate_pages(bytes)
                                              : operator new(bytes, LINE));
    }

    void deallocate(T* block, size_t count) {
        if (count * sizeof(T) >= LARGE) return platform::free_pages(block, count * sizeof(T));
        operator delete(block, LINE);
    }
};

template <class T>
using Array = std::vector<T, PageAllocator<T>>;

template <class T>
void append(Array<T>* to, const Array<T>* items) {
    to->insert(to->end(), items->begin(), items->end());
}

// Makes sure that `count` more items fit, growing as `push_back` would.
template <class T>
void make_room(Array<T>* items, size_t count) {
    size_t needed = items->size() + count;
    if (needed > items->capacity()) items->reserve(std::max(needed, 2 * items->size()));
}

// Working memory whose type only its user knows, so that the World need not. It is allocated on
// first use, and every `get` must name the same type.
struct Scratch {
    std::shared_ptr<void> held;

    template <class T>
    T* get() {
        if (!held) held = std::make_shared<T>();
        return static_cast<T*>(held.get());
    }
};

// Serialises plain values and arrays of them for snapshots. The same calls write or read, as
// `reading` says, so saving and restoring share one list of fields.
#pragma once
#include <cstring>
#include <stdexcept>
#include <string>

#include "array.h"

struct Archive {
    std::string bytes;
    bool reading = false;
    size_t at = 0;  // the next byte to read

    void require(size_t count, size_t size) const {
        if (reading && count > (bytes.size() - at) / size) throw std::out_of_range("archive");
    }

    void block(void* data, size_t size) {
        if (!size) return;
        require(1, size);
        if (reading) std::memcpy(data, bytes.data() + at, size), at += size;
        else bytes.append(static_cast<char*>(data), size);
    }

    template <class T>
    void array(Array<T>& items) {
        size_t count = items.size();
        block(&count, sizeof count);
        require(count, sizeof(T));
        items.resize(count);
        block(items.data(), count * sizeof(T));
    }
};

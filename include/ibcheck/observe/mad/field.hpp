#pragma once

#include <fmt/core.h>
#include <infiniband/mad.h>

#include <cstring>

#include "ibcheck/observe/mad/agent.hpp"

namespace ibcheck::mad {

// libibmad takes a writable pointer, and only reads.
inline unsigned field(const Reply& reply, MAD_FIELDS which) {
    return mad_get_field(const_cast<uint8_t*>(reply.data.data()), 0, which);
}

inline uint64_t wide_field(const Reply& reply, MAD_FIELDS which) {
    return mad_get_field64(const_cast<uint8_t*>(reply.data.data()), 0, which);
}

inline std::string guid_text(uint64_t guid) {
    return fmt::format("0x{:016x}", guid);
}

// From a NodeDescription.
inline std::string description_of(const Reply& reply) {
    const auto* text = reinterpret_cast<const char*>(reply.data.data());
    return printable(trim({text, strnlen(text, IB_SMP_DATA_SIZE)}));
}

// Unmanaged switches all have the same description.
inline std::string switch_name(const std::string& description, const std::string& guid) {
    return description.empty() ? guid : fmt::format("{} ({})", shorten(description, 40), guid);
}

}  // namespace ibcheck::mad

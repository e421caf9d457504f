#pragma once

#include <infiniband/mad.h>

#include "ibcheck/observe/mad/agent.hpp"

namespace ibcheck::mad {

// libibmad takes a writable pointer, and only reads.
inline unsigned field(const Reply& reply, MAD_FIELDS which) {
    return mad_get_field(const_cast<uint8_t*>(reply.data.data()), 0, which);
}

inline uint64_t wide_field(const Reply& reply, MAD_FIELDS which) {
    return mad_get_field64(const_cast<uint8_t*>(reply.data.data()), 0, which);
}

}  // namespace ibcheck::mad

#pragma once

#include <sys/random.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

namespace ibcheck {
inline namespace base {

// Fit for a nonce. Unlike std::random_device, it works when the process has no descriptor left.
inline uint64_t random_number() {
    uint64_t number = 0;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        throw std::system_error(errno, std::generic_category(), "getrandom");
    return number;
}

}  // namespace base
}  // namespace ibcheck

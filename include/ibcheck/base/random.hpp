#pragma once

#include <random>

namespace ibcheck {
inline namespace base {

// From the kernel, so fit for a nonce. Throws std::runtime_error if there is none to be had.
inline uint64_t random_number() {
    std::random_device kernel("/dev/urandom");
    return std::uniform_int_distribution<uint64_t>()(kernel);
}

}  // namespace base
}  // namespace ibcheck

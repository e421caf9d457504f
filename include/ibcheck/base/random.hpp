#pragma once

#include <cstdint>

namespace ibcheck {
inline namespace base {

// From the kernel, so fit for a nonce. Throws std::system_error if there is none to be had.
uint64_t random_number();

}  // namespace base
}  // namespace ibcheck

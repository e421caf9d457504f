// What the two ends of an exchange must agree on. A change here needs a new protocol number.
#pragma once

#include <arpa/inet.h>

#include <cstddef>
#include <cstdint>

#include "ibcheck/model/exchange.hpp"

namespace ibcheck::verbs {

inline constexpr int queue_depth = 16;

// A stream's buffer, which is also its longest WRITE, and its queue.
inline constexpr uint32_t stream_bytes = 1U << 20U;
inline constexpr int stream_depth = 128;

// Full-MTU packets in each of the three operations. A loopback stays inside an ordinary user's 64 KiB of locked memory.
constexpr unsigned packets_of(TestKind kind) {
    return kind == TestKind::Check || kind == TestKind::Recheck ? 12 : 1;
}

// Differs at every position and for every queue pair, so that stale or shifted data shows.
inline uint32_t payload_word(uint32_t seed, size_t index) {
    return htonl((seed + static_cast<uint32_t>(index) + 1) * 0x9e3779b1U);
}

}  // namespace ibcheck::verbs

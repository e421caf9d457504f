// The error counters that are judged, by their names in sysfs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ibcheck/model/finding.hpp"

namespace ibcheck {

// Errors an hour; for link_downed, a count. Absent means never.
struct Limits {
    std::optional<uint64_t> warn, fault;
};

struct CounterRule {
    std::string_view name;
    unsigned bits;  // in PortCounters
    Limits limits;
    const Code* code;

    constexpr uint64_t ceiling() const { return (uint64_t{1} << bits) - 1; }
};

inline constexpr std::string_view flap_counter = "link_downed";

inline constexpr std::array<CounterRule, 8> counter_rules{{
    {flap_counter, 8, {1, 2}, &code::link_flap},
    {"local_link_integrity_errors", 4, {std::nullopt, 1}, &code::link_errors},
    {"symbol_error", 16, {10, 120}, &code::link_errors},
    {"link_error_recovery", 8, {1, 10}, &code::link_errors},
    {"port_rcv_errors", 16, {10, 1000}, &code::link_errors},
    {"excessive_buffer_overrun_errors", 4, {1, std::nullopt}, &code::link_errors},
    {"port_xmit_discards", 16, {100, std::nullopt}, &code::fabric_errors},
    {"port_rcv_remote_physical_errors", 16, {100, std::nullopt}, &code::fabric_errors},
}};

// Sampled at the far end only to notice a restart of the switch, which makes it fall.
inline constexpr std::string_view traffic_counter = "port_xmit_packets";

}  // namespace ibcheck

// The error counters that are judged, by their names in sysfs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ibcheck/model/finding.hpp"

namespace ibcheck {
inline namespace model {

// Errors an hour; for link_downed, a count. Absent means never.
struct Limits {
    std::optional<uint64_t> warn, fault;
};

struct CounterRule {
    std::string_view name;
    unsigned bits;  // in PortCounters
    Limits limits;
    const Code* code;
    bool each = false;  // the limits are counts, however long the time

    constexpr uint64_t ceiling() const { return (uint64_t{1} << bits) - 1; }
};

inline constexpr std::string_view flap_counter = "link_downed";

inline constexpr std::array<CounterRule, 8> counter_rules{{
    {.name = flap_counter, .bits = 8, .limits = {1, 2}, .code = &code::link_flap},
    {.name = "local_link_integrity_errors", .bits = 4, .limits = {std::nullopt, 1}, .code = &code::link_errors},
    {.name = "symbol_error", .bits = 16, .limits = {10, 120}, .code = &code::link_errors},
    {.name = "link_error_recovery", .bits = 8, .limits = {1, 10}, .code = &code::link_errors},
    {.name = "port_rcv_errors", .bits = 16, .limits = {10, 1000}, .code = &code::link_errors},
    {.name = "excessive_buffer_overrun_errors", .bits = 4, .limits = {1, std::nullopt}, .code = &code::link_errors},
    {.name = "port_xmit_discards", .bits = 16, .limits = {100, std::nullopt}, .code = &code::fabric_errors},
    {.name = "port_rcv_remote_physical_errors",
     .bits = 16,
     .limits = {100, std::nullopt},
     .code = &code::fabric_errors},
}};

// The sums of the kernel's AER counts, from an adapter up to its root port.
inline constexpr std::array<CounterRule, 3> aer_rules{{
    {.name = "pcie_correctable", .bits = 63, .limits = {10, std::nullopt}, .code = &code::pcie_errors},
    {.name = "pcie_nonfatal", .bits = 63, .limits = {1, std::nullopt}, .code = &code::pcie_errors, .each = true},
    {.name = "pcie_fatal", .bits = 63, .limits = {1, std::nullopt}, .code = &code::pcie_errors, .each = true},
}};

inline std::vector<CounterRule> all_counter_rules() {
    std::vector<CounterRule> rules(counter_rules.begin(), counter_rules.end());
    rules.insert(rules.end(), aer_rules.begin(), aer_rules.end());
    return rules;
}

// A netdev's carrier also falls when its MTU, rings or channels are changed, so this source proves no flap.
inline constexpr std::string_view carrier_source = "carrier_down_count";

// How often a port had to send again, under mlx5's and Soft-RoCE's names. A job can raise these, so they drain nothing.
inline constexpr std::array retry_counters{"local_ack_timeout_err", "packet_seq_err", "completer_retry_err",
                                           "rcvd_seq_err"};

// The second is the part of the first that a switch puts down to malformed packets and overruns.
inline constexpr std::string_view receive_counter = "port_rcv_errors", not_physical_counter = "port_rcv_not_physical";

// Sampled at the far end only to notice a restart of the switch, which makes it fall.
inline constexpr std::string_view traffic_counter = "port_xmit_packets";

}  // namespace model
}  // namespace ibcheck

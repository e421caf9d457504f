// The ways a log names a host.
#pragma once

#include <string_view>

namespace ibcheck::explain {

inline constexpr std::string_view rank_label = "rank ", lid_label = "lid ";

bool is_ipv4(std::string_view name);
// n1.example.org is n1, and the GID ::ffff:192.0.2.1 is 192.0.2.1. Empty for what stands in for an unknown name.
std::string_view short_name(std::string_view name);
// Whether a command could be given this name: not a rank, a LID or a bare number.
bool names_a_host(std::string_view name);
bool is_container_id(std::string_view name);

}  // namespace ibcheck::explain

#pragma once

#include <netinet/in.h>

#include <string>

namespace ibcheck::verbs {

// How good a RoCE GID is, from 0 (unusable) to `best_gid`: v2 with IPv4, v2 with global IPv6, v2 link-local, v1.
inline constexpr int best_gid = 4;
int rank_gid(const in6_addr& gid, const std::string& type);

// 198.51.100.0/24, from the interface that has the GID's address. Empty for a link-local or unassigned one.
std::string subnet_of(const in6_addr& gid);

}  // namespace ibcheck::verbs

#pragma once

#include <netinet/in.h>

#include <string>

namespace ibcheck::verbs {

// How good a RoCE GID is, from 0 (unusable) to `best_gid`: v2 with IPv4, v2 with global IPv6, v2 link-local, v1.
inline constexpr int best_gid = 4;
int rank_gid(const in6_addr& gid, const std::string& type);

// 198.51.100.0/24, from the interface that has the GID's address. Empty for a link-local or unassigned one.
std::string subnet_of(const in6_addr& gid);

// Whether the kernel says that no route leads from one GID to the other through this interface. It then looks for the
// peer on the link itself, which works where a switch answers in its place.
bool lacks_route(const std::string& from, const std::string& netdev, const std::string& to);

// The GID of an IPv4 address without its "::ffff:".
std::string ip_of(const std::string& gid);

}  // namespace ibcheck::verbs

#pragma once

#include <netinet/in.h>

#include <optional>
#include <string>

namespace ibcheck {
inline namespace base {

// An IPv4 one is kept as mapped IPv6 addresses, as RoCE's GIDs are.
struct IpSubnet {
    // 198.51.100.0/24 or 2001:db8::/32
    static std::optional<IpSubnet> parse(const std::string& text);
    bool contains(const in6_addr& address) const;
    bool contains(const std::string& gid) const;

    in6_addr network{};
    size_t bits = 0;
};

}  // namespace base
}  // namespace ibcheck

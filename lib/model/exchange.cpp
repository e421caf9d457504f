#include "ibcheck/model/exchange.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "ibcheck/base/ip_subnet.hpp"

namespace ibcheck {
inline namespace model {

std::string Address::realm() const {
    in6_addr address{};
    if (gid.empty() || inet_pton(AF_INET6, gid.c_str(), &address) != 1 || IN6_IS_ADDR_V4MAPPED(&address)) return "";
    if (roce) return IN6_IS_ADDR_LINKLOCAL(&address) ? "link-local" : "IPv6";
    std::fill(std::begin(address.s6_addr) + 8, std::end(address.s6_addr), 0);
    std::array<char, INET6_ADDRSTRLEN> text{};
    const std::string found = inet_ntop(AF_INET6, &address, text.data(), text.size());
    return found == "fe80::" || found == "::" ? "" : found;
}

std::string Address::network() const {
    constexpr size_t point_to_point = 126;  // an IPv4 /30
    const std::optional<IpSubnet> parsed = IpSubnet::parse(subnet);
    return parsed && parsed->bits >= point_to_point ? "point-to-point" : subnet;
}

std::string LineRate::text() const {
    return fmt::format("{:.3g} Gb/s", gbps()) + (rate > 0 ? fmt::format(", {:.0f}% of its rate", 100 * share()) : "");
}

}  // namespace model
}  // namespace ibcheck

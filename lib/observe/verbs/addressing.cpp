#include "addressing.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <array>
#include <bitset>
#include <cstring>
#include <memory>

#include "ibcheck/base/text.hpp"
#include "observe/sysfs/netlink.hpp"

namespace ibcheck::verbs {
namespace {

const uint8_t* bytes_of(const sockaddr* address) {
    if (address->sa_family == AF_INET6) return reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr.s6_addr;
    return reinterpret_cast<const uint8_t*>(&reinterpret_cast<const sockaddr_in*>(address)->sin_addr);
}

}  // namespace

int rank_gid(const in6_addr& gid, const std::string& type) {
    constexpr std::array<uint8_t, 8> zero{};
    const bool empty = IN6_IS_ADDR_UNSPECIFIED(&gid) ||
                       (IN6_IS_ADDR_LINKLOCAL(&gid) && std::memcmp(&gid.s6_addr[8], zero.data(), zero.size()) == 0);
    if (empty) return 0;
    if (type != "RoCE v2") return 1;
    return IN6_IS_ADDR_V4MAPPED(&gid) ? best_gid : IN6_IS_ADDR_LINKLOCAL(&gid) ? 2 : 3;
}

std::string subnet_of(const in6_addr& gid) {
    ifaddrs* first = nullptr;
    if (IN6_IS_ADDR_LINKLOCAL(&gid) || getifaddrs(&first) != 0) return "";
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
    const int family = IN6_IS_ADDR_V4MAPPED(&gid) ? AF_INET : AF_INET6;
    const size_t length = family == AF_INET ? 4 : 16;
    const uint8_t* wanted = &gid.s6_addr[16 - length];
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr == nullptr || entry->ifa_netmask == nullptr || entry->ifa_addr->sa_family != family)
            continue;
        if (std::memcmp(bytes_of(entry->ifa_addr), wanted, length) != 0) continue;
        std::array<uint8_t, 16> network{};
        size_t prefix = 0;
        for (size_t i = 0; i < length; ++i) {
            network.at(i) = wanted[i] & bytes_of(entry->ifa_netmask)[i];
            prefix += std::bitset<8>(bytes_of(entry->ifa_netmask)[i]).count();
        }
        std::array<char, INET6_ADDRSTRLEN> text{};
        inet_ntop(family, network.data(), text.data(), text.size());
        return text.data() + ("/" + std::to_string(prefix));
    }
    return "";
}

bool lacks_route(const std::string& from, const std::string& netdev, const std::string& to) {
    in6_addr source{};
    in6_addr target{};
    const unsigned interface = if_nametoindex(netdev.c_str());
    if (interface == 0 || inet_pton(AF_INET6, from.c_str(), &source) != 1 ||
        inet_pton(AF_INET6, to.c_str(), &target) != 1)
        return false;
    const size_t length = IN6_IS_ADDR_V4MAPPED(&source) ? 4 : 16;
    sysfs::NetlinkRequest request(RTM_GETROUTE);
    auto& route = request.add_header<rtmsg>();
    route.rtm_family = length == 4 ? AF_INET : AF_INET6;
    route.rtm_src_len = route.rtm_dst_len = static_cast<uint8_t>(8 * length);
    route.rtm_flags = RTM_F_FIB_MATCH;
    mnl_attr_put(request.header(), RTA_SRC, length, &source.s6_addr[16 - length]);
    mnl_attr_put(request.header(), RTA_DST, length, &target.s6_addr[16 - length]);
    mnl_attr_put_u32(request.header(), RTA_OIF, interface);
    const Status found = request.send(NETLINK_ROUTE, [](const nlmsghdr*) {});
    if (found) return false;
    return found.error().kind == std::errc::network_unreachable || found.error().kind == std::errc::host_unreachable;
}

std::string ip_of(const std::string& gid) {
    return starts_with(gid, "::ffff:") ? gid.substr(7) : gid;
}

}  // namespace ibcheck::verbs

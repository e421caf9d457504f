#include "addressing.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <array>
#include <bitset>
#include <cstring>
#include <memory>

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

}  // namespace ibcheck::verbs

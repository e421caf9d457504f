#include "ibcheck/base/ip_subnet.hpp"

#include <arpa/inet.h>

#include "ibcheck/base/text.hpp"

namespace ibcheck {
inline namespace base {

std::optional<IpSubnet> IpSubnet::parse(const std::string& text) {
    const size_t slash = text.find('/');
    if (slash == std::string::npos) return std::nullopt;
    const bool v4 = !base::contains(text, ":");
    const std::optional<uint64_t> bits = parse_unsigned(text.substr(slash + 1));
    if (!bits || *bits > (v4 ? 32 : 128)) return std::nullopt;
    const std::string address = (v4 ? "::ffff:" : "") + text.substr(0, slash);
    IpSubnet subnet;
    if (inet_pton(AF_INET6, address.c_str(), &subnet.network) != 1) return std::nullopt;
    subnet.bits = *bits + (v4 ? 96 : 0);
    return subnet;
}

bool IpSubnet::contains(const in6_addr& address) const {
    for (size_t bit = 0; bit < bits; ++bit) {
        if (((address.s6_addr[bit / 8] ^ network.s6_addr[bit / 8]) & (0x80U >> bit % 8)) != 0) return false;
    }
    return true;
}

bool IpSubnet::contains(const std::string& gid) const {
    in6_addr address{};
    return inet_pton(AF_INET6, gid.c_str(), &address) == 1 && contains(address);
}

}  // namespace base
}  // namespace ibcheck

#include <linux/ethtool.h>
#include <linux/genetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "ibcheck/base/file.hpp"
#include "netlink.hpp"
#include "roce.hpp"

namespace ibcheck::sysfs {
namespace {

// The kernel writes all that the driver has, whatever room it is given, and a change of channels alters that number at
// any moment. So there is room for far more than any driver has. Pages that stay untouched cost nothing.
constexpr size_t max_statistics = 1U << 18U;

template <class Request>
using Buffer = std::unique_ptr<Request, decltype(&std::free)>;

template <class Request>
Buffer<Request> ask(const Descriptor& socket, const std::string& interface, uint32_t command, size_t item_bytes) {
    Buffer<Request> request(static_cast<Request*>(std::calloc(max_statistics, item_bytes)), &std::free);
    if (!request) return request;
    request->cmd = command;
    if constexpr (std::is_same_v<Request, ethtool_gstrings>) request->string_set = ETH_SS_STATS;
    ifreq target{};
    interface.copy(target.ifr_name, IFNAMSIZ - 1);
    target.ifr_data = reinterpret_cast<char*>(request.get());
    if (ioctl(socket.get(), SIOCETHTOOL, &target) != 0) request.reset();
    return request;
}

// From linux/ethtool_netlink.h, which older systems lack in whole or in part.
constexpr uint16_t ethtool_header = 1, header_dev_name = 2, header_flags = 3;
constexpr uint16_t linkstate_ext_down_count = 7, fec_stats = 5, fec_stat_uncorrectable = 3;
constexpr uint32_t flag_compact_bitsets = 1, flag_stats = 4;

void add_generic_header(NetlinkRequest& request, uint8_t command) {
    auto& header = request.add_header<genlmsghdr>();
    header.cmd = command;
    header.version = 1;
}

// 0 if the kernel has none. The answer is kept, because such a kernel runs modprobe each time that it is asked.
uint16_t ethtool_family() {
    static std::atomic<int> family{-1};
    if (family < 0) {
        NetlinkRequest request(GENL_ID_CTRL);
        add_generic_header(request, CTRL_CMD_GETFAMILY);
        mnl_attr_put_strz(request.header(), CTRL_ATTR_FAMILY_NAME, "ethtool");
        const Status sent = request.send(NETLINK_GENERIC, [](const nlmsghdr* answer) {
            for (const nlattr* attribute : attributes_of(answer, sizeof(genlmsghdr))) {
                if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID) family = mnl_attr_get_u16(attribute);
            }
        });
        if (!sent && sent.error().kind == std::errc::no_such_file_or_directory) family = 0;
    }
    return static_cast<uint16_t>(std::max(family.load(), 0));
}

}  // namespace

Counts ethtool_statistics(const std::string& interface, bool (*is_wanted)(std::string_view name)) {
    const Descriptor handle(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const auto names = ask<ethtool_gstrings>(handle, interface, ETHTOOL_GSTRINGS, ETH_GSTRING_LEN);
    if (!names) return {};
    const auto values = ask<ethtool_stats>(handle, interface, ETHTOOL_GSTATS, sizeof(uint64_t));
    if (!values || values->n_stats != names->len) return {};
    Counts all;
    for (size_t index = 0; index < names->len; ++index) {
        const char* text = reinterpret_cast<const char*>(names->data) + index * ETH_GSTRING_LEN;
        const std::string_view name(text, strnlen(text, ETH_GSTRING_LEN));
        if (is_wanted == nullptr || is_wanted(name)) all[std::string(name)] = values->data[index];
    }
    return all;
}

Counts counts_in(const nlmsghdr* answer, EthtoolQuery query) {
    Counts counts;
    for (const nlattr* part : attributes_of(answer, sizeof(genlmsghdr))) {
        const uint16_t type = mnl_attr_get_type(part);
        if (query == EthtoolQuery::LinkState && type == linkstate_ext_down_count)
            counts[netlink_falls] = mnl_attr_get_u32(part);
        if (query != EthtoolQuery::Fec || type != fec_stats) continue;
        // Each is a total and then its lanes, or empty if the driver does not count it.
        for (const nlattr* one : attributes_of(part)) {
            if (mnl_attr_get_type(one) == fec_stat_uncorrectable && mnl_attr_get_payload_len(one) >= sizeof(uint64_t))
                counts[netlink_bad_blocks] = mnl_attr_get_u64(one);
        }
    }
    return counts;
}

Result<Counts> ask_ethtool(const std::string& interface, EthtoolQuery query) {
    const uint16_t family = ethtool_family();
    if (family == 0) return Error{"the kernel has no netlink interface for ethtool"};
    NetlinkRequest request(family);
    add_generic_header(request, static_cast<uint8_t>(query));
    nlattr* header = mnl_attr_nest_start(request.header(), ethtool_header);
    mnl_attr_put_strz(request.header(), header_dev_name, interface.c_str());
    // Counts come only with the second flag. A kernel that is too old to have them refuses it.
    mnl_attr_put_u32(request.header(), header_flags, flag_compact_bitsets | flag_stats);
    mnl_attr_nest_end(request.header(), header);
    Counts counts;
    const Status sent =
        request.send(NETLINK_GENERIC, [&](const nlmsghdr* answer) { counts = counts_in(answer, query); });
    if (!sent) return sent.error();
    return counts;
}

}  // namespace ibcheck::sysfs

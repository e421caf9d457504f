#include "roce.hpp"

#include "explain/formats/causes.hpp"
#include "explain/scan/hosts.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

constexpr size_t most_devices = 256;

constexpr std::string_view compare_roce_ends =
    "At both ends, see that the job's GID index is a RoCE v2 entry with an IP address (`show_gids`), and send "
    "full-size packets between those addresses (`ping -M do -s SIZE -I OWN PEER`). If it fails only under load, "
    "compare the job's traffic class (NCCL_IB_TC, UCX_IB_TRAFFIC_CLASS) with the PFC and ECN settings of hosts and "
    "switches (`dcb pfc show dev NETDEV`).";

constexpr std::array<RoceAdvice, 3> advice_for_roce{{
    {&cause::retry_exceeded,
     "The sender got no acknowledgement, however often it tried. On RoCE the cause can be a wrong GID index or RoCE "
     "version, a missing route or address, a smaller MTU on the way, or packets dropped under load because PFC, ECN or "
     "the traffic class does not match the switches. It can also be a cable, or a peer process that died first.",
     compare_roce_ends},
    {&cause::endpoint_timeout,
     "A peer stopped answering. It died, hung or cannot be reached. On RoCE, a wrong GID index, a missing route, a "
     "smaller MTU on the way, or packets dropped for want of PFC or ECN can each cut it off.",
     compare_roce_ends},
    {&cause::no_route,
     "The connection could not be set up, because the next hop to the peer's address was not found. On RoCE the GID "
     "index or RoCE version is often wrong, an interface has lost its address, or a route is missing.",
     "Run `ip address` at both ends, and `ip route get PEER from OWN` on {host} with the two RDMA addresses."},
}};

// NCCL prints a completion's GIDs only on RoCE, and only there is a GID made from an IPv4 address.
bool has_roce_gid(const Event& event) {
    return contains(event.text, " localGid ") || contains(event.text, "GID ::ffff:") ||
           (event.source == "ucx" && is_ipv4(event.peer));
}

}  // namespace

void LinkLayers::learn(const Event& event) {
    if (event.cause == &cause::link_layer && event.detail == "Ethernet") roce_.insert("");
    if (event.cause == &cause::link_layer && starts_with(event.detail, "I")) infiniband_.insert("");
    if (has_roce_gid(event)) roce_.insert({"", event.device});
    // UCX and NCCL write mlx5_0:1/RoCE and mlx5_0:1/IB.
    for (const std::string& word : split(event.text, " ];")) {
        const std::vector<std::string> parts = split(word, ":/");
        if (parts.size() < 3 || !parse_unsigned(parts[1]) || (parts[2] != "RoCE" && parts[2] != "IB")) continue;
        std::set<std::string>& devices = parts[2] == "RoCE" ? roce_ : infiniband_;
        if (devices.size() < most_devices) devices.insert({"", parts[0]});
    }
}

bool LinkLayers::is_roce(const Event& event) const {
    if (has_roce_gid(event)) return true;
    const bool is_known = roce_.count(event.device) + infiniband_.count(event.device) > 0;
    const std::string device = is_known ? event.device : "";
    return roce_.count(device) > 0 && infiniband_.count(device) == 0;
}

const RoceAdvice* roce_advice(const Cause& cause) {
    for (const RoceAdvice& advice : advice_for_roce) {
        if (advice.cause == &cause) return &advice;
    }
    return nullptr;
}

}  // namespace ibcheck::explain

// What two ports tell each other to exchange data, and how it went.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "ibcheck/base/names.hpp"

namespace ibcheck {
inline namespace model {

// How a port is reached.
struct Address {
    unsigned lid = 0;  // 0 on RoCE
    std::string gid;   // in IPv6 notation
    bool needs_grh = false;
    unsigned mtu = 0;  // in bytes
    // The partitions of which it is a full member, without the membership bit, in the order of its table. Two
    // limited members cannot talk. UCX, and so most jobs, use the first.
    std::vector<unsigned> pkeys;
    // On RoCE, the IP subnet, if the GID comes from an address that has one.
    std::string subnet;
    bool roce = false;
    unsigned legs = 0;  // of a bond

    // Ports in different realms cannot talk. On InfiniBand that is the subnet's prefix, and on RoCE the kind of
    // address. Empty for the default prefix, and for IPv4.
    std::string realm() const;
    // On RoCE, the subnet. Where each port has one of its own, all of those count as one network.
    std::string network() const;
};

template <class Visit>
void fields(Visit& visit, Address& address) {
    visit.sparse("lid", address.lid);
    visit("gid", address.gid);
    visit.sparse("needs_grh", address.needs_grh);
    visit("mtu", address.mtu);
    visit.sparse("pkeys", address.pkeys);
    visit.sparse("subnet", address.subnet);
    visit.sparse("roce", address.roce);
    visit.sparse("legs", address.legs);
}

// How the packets of one exchange are to go.
struct Path {
    // On RoCE, switches choose among equal paths by the UDP port, which adapters derive from this label. With 0, or on
    // an adapter that ignores it, each queue pair takes a path at random. It also chooses the leg of a bond.
    uint32_t flow_label = 0;
    unsigned mtu = 0;  // 0 for the largest that both ends have
};

template <class Visit>
void fields(Visit& visit, Path& path) {
    visit.sparse("flow_label", path.flow_label);
    visit.sparse("mtu", path.mtu);
}

// One fresh queue pair and its test buffer.
struct QpInfo {
    uint32_t qpn = 0, psn = 0, rkey = 0;
    uint64_t buffer = 0;
    uint64_t stream_buffer = 0;  // 0 where none was asked for
};

template <class Visit>
void fields(Visit& visit, QpInfo& qp_info) {
    visit("qpn", qp_info.qpn);
    visit("psn", qp_info.psn);
    visit("rkey", qp_info.rkey);
    visit("buffer", qp_info.buffer);
    visit.sparse("stream_buffer", qp_info.stream_buffer);
}

// What an exchange is for, which sets how much it sends. A recheck is too short to wait for retries to run out.
enum class TestKind { Loopback, Check, Burst, Measure, Recheck };
constexpr auto names(TestKind) {
    return std::array{"loopback", "check", "burst", "measure", "recheck"};
}

// When the two ends of an exchange disagree, the status that stands later in this list is the cause.
enum class ExchangeStatus {
    Passed,
    Stalled,      // no completion came in time
    Unreachable,  // retry exceeded, or no answer to a RoCE address resolution
    NoRoute,      // no such answer either, and the host has no route to that address
    Corrupt,      // a wrong payload arrived
    Software,     // any other failed completion, such as 13 or 2
    Aborted,      // it says nothing of the fabric: a resource error, or an end that was not ready or did not report
};
constexpr auto names(ExchangeStatus) {
    return std::array{"passed", "stalled", "unreachable", "no-route", "corrupt", "software", "aborted"};
}

struct Measurement {
    double microseconds = 0, gbps = 0;
};

struct ExchangeResult {
    ExchangeStatus status = ExchangeStatus::Aborted;
    std::string detail;
    Measurement speed;       // only after a stream
    bool is_from_b = false;  // in a pair's result: which of its ends gave it
};

template <class Visit>
void fields(Visit& visit, ExchangeResult& result) {
    visit("ending", result.status);
    visit.sparse("detail", result.detail);
    visit.sparse("microseconds", result.speed.microseconds);
    visit.sparse("gbps", result.speed.gbps);
}

// The best that a port has sent and received in a stream.
struct LineRate {
    std::string node, port;
    double sent = 0, received = 0, rate = 0;  // in Gb/s; `rate` is what its link can carry, or 0

    double gbps() const { return std::min(sent, received); }
    double share() const { return rate > 0 ? gbps() / rate : 0; }
    std::string text() const;  // 372 Gb/s, 93% of its rate
};

template <class Visit>
void fields(Visit& visit, LineRate& line) {
    visit("node", line.node);
    visit("port", line.port);
    visit("sent_gbps", line.sent);
    visit("received_gbps", line.received);
    visit("rate_gbps", line.rate);
    double share = line.share();
    visit("share", share);
}

}  // namespace model
}  // namespace ibcheck

#include "ibcheck/judge/slow_ports.hpp"

#include <fmt/core.h>

namespace ibcheck::judge {
namespace {

// The second is higher, so that a port near the limit is not named again every few days.
constexpr double slow_part = 0.9, mended_part = 0.95;
constexpr unsigned slow_occasions = 2;
// Of a link's rate. It leaves room for the pings of a file system and for monitoring: 1.25 MB/s at 100 Gb/s.
constexpr double idle_part = 1e-4;

// Device names can change at a reboot.
std::string slot_of(const PortInfo& port) {
    return port.cable.pci.empty() ? port.name : port.cable.pci + "/" + port.name.substr(port.name.rfind(':') + 1);
}

PastRate past_of(const PastRates& past, const PortInfo& port) {
    const std::string link = port.cable.guid + " " + port.rate.value_or(Rate()).text();
    const auto known = past.ports.find(slot_of(port));
    return known != past.ports.end() && known->second.link == link ? known->second : PastRate{.link = link};
}

bool are_on_one_leaf(const PortInfo& a, const PortInfo& b) {
    if (!a.leaf.empty() && !b.leaf.empty()) return a.leaf == b.leaf;
    return !a.declared_leaf.empty() && a.declared_leaf == b.declared_leaf;
}

Finding slow_finding(const RateComparison& measured, double best) {
    const LineRate& own = measured.own;
    Finding finding = code::pair_slow(
        fmt::format("it {} at best {:.3g} Gb/s on an idle node, {:.0f}% of what it once did, twice in a row",
                    own.sent < own.received ? "sends" : "receives", own.gbps(), 100 * own.gbps() / best),
        fmt::format("about {:.3g} Gb/s, as between its two partners", measured.peers));
    // The limits have met no hardware yet, so no setting may make a fault of this.
    finding.doubtful = true;
    return finding;
}

}  // namespace

// A clock that was set back must not put the next turn off for longer.
bool is_turn_due(const PastRates& past, Seconds interval, WallTime now) {
    return interval > Seconds(0) && std::chrono::abs(now - past.last_turn) >= interval;
}

bool is_carrying_traffic(const Port& port, uint64_t bytes, Seconds span) {
    return 8e-9 * static_cast<double>(bytes) > idle_part * port.rate.value_or(Rate()).gbps * span.count();
}

bool can_be_measured(const PortInfo& port) {
    return port.use == Use::Proven && !port.unsettled && are_on_one_leaf(port, port);
}

bool are_comparable(const PortInfo& a, const PortInfo& b) {
    const auto kind_of = [](const PortInfo& port) {
        // Traffic between two subnets may pass a router beyond the leaf.
        return std::tuple(port.cable.model, port.board, port.rate.value_or(Rate()).text(), port.address.mtu,
                          port.address.network());
    };
    return can_be_measured(a) && can_be_measured(b) && are_on_one_leaf(a, b) && kind_of(a) == kind_of(b);
}

bool looks_slow(const PastRates& past, const PortInfo& port, const RateComparison& measured) {
    return measured.own.gbps() < slow_part * std::min(measured.peers, past_of(past, port).best);
}

RateNews note_line_rate(PastRates& past, const PortInfo& port, const RateComparison& measured) {
    PastRate own = past_of(past, port);
    own.last = measured.own.gbps();
    RateNews news;
    if (own.slow_runs >= slow_occasions) {
        // Slow partners would hide that it is still slow, so only its own past can clear it.
        news.is_mended = own.last >= mended_part * own.best;
        if (news.is_mended) own.slow_runs = 0;
    } else {
        own.slow_runs = looks_slow(past, port, measured) ? own.slow_runs + 1 : 0;
        if (own.slow_runs == slow_occasions) news.slow = slow_finding(measured, own.best);
    }
    // Much can spoil a figure and nothing improves one, so the past never falls.
    own.best = std::max(own.best, own.last);
    past.ports[slot_of(port)] = own;
    return news;
}

}  // namespace ibcheck::judge

#include "ibcheck/judge/line_rates.hpp"

#include <fmt/core.h>

#include "ibcheck/judge/blame.hpp"

namespace ibcheck::judge {
namespace {

// Ports that fill their links agree closely, and one in a slot of half the width stands out. Where the processor sets
// the pace, as under Soft-RoCE, healthy ports differ widely.
double least_part_of(double median, double rate) {
    return median >= rate / 2 && rate > 0 ? 0.7 : 0.4;
}

// Wide enough that a longer path, or another job on the node, stays inside.
constexpr double slow_latency = 4;

}  // namespace

void LineRates::add(const Pair& pair, const ExchangeResult& result) {
    if (result.status != ExchangeStatus::Passed || result.speed.gbps <= 0) return;
    Best& from = best_[pair.a];
    Best& to = best_[pair.b];
    from.sent = std::max(from.sent, result.speed.gbps);
    to.received = std::max(to.received, result.speed.gbps);
    for (Best* end : {&from, &to}) end->microseconds = std::min(end->microseconds, result.speed.microseconds);
    from.partners.insert(pair.b);
    to.partners.insert(pair.a);
    streams_.emplace(pair.a, pair.b);
}

std::map<PortRef, LineRate> LineRates::all() const {
    std::map<PortRef, LineRate> lines;
    for (const auto& [ref, best] : best_) {
        const PortInfo& port = port_of(infos_, ref);
        if (best.sent == 0 || best.received == 0) continue;
        lines[ref] = {.node = infos_[ref.member].node,
                      .port = port.name,
                      .sent = best.sent,
                      .received = best.received,
                      .rate = port.rate.value_or(Rate()).payload_gbps(port.address.roce ? LinkLayer::Ethernet
                                                                                        : LinkLayer::InfiniBand)};
    }
    return lines;
}

template <class Wanted>
Measurement LineRates::median_of_those(const std::map<PortRef, LineRate>& lines, Wanted wanted) const {
    std::vector<double> latencies, bandwidths;
    for (const auto& [port, line] : lines) {
        if (!wanted(line)) continue;
        latencies.push_back(best_.at(port).microseconds);
        bandwidths.push_back(line.gbps());
    }
    return {median_of(latencies), median_of(bandwidths)};
}

Measurement LineRates::median() const {
    return median_of_those(all(), [](const LineRate&) { return true; });
}

std::optional<RateComparison> LineRates::compare(PortRef port) const {
    const std::map<PortRef, LineRate> lines = all();
    if (lines.count(port) == 0 || best_.at(port).partners.size() < 2) return std::nullopt;
    RateComparison found{lines.at(port), std::numeric_limits<double>::max()};
    for (const PortRef partner : best_.at(port).partners) {
        if (streams_.count({port, partner}) == 0 || streams_.count({partner, port}) == 0) return std::nullopt;
        found.peers = std::min(found.peers, lines.at(partner).gbps());
    }
    return found;
}

std::map<PortRef, Finding> LineRates::outliers() const {
    const std::map<PortRef, LineRate> lines = all();
    std::map<double, Measurement> medians;  // by the link's rate
    std::map<PortRef, Finding> found;
    for (const auto& [port, line] : lines) {
        const double rate = line.rate;
        if (medians.count(rate) == 0)
            medians[rate] = median_of_those(lines, [rate](const LineRate& other) { return other.rate == rate; });
        const Measurement& usual = medians[rate];
        const double microseconds = best_.at(port).microseconds;
        if (line.gbps() < least_part_of(usual.gbps, rate) * usual.gbps) {
            const char* direction = line.sent < line.received ? "sends" : "receives";
            found[port] = code::pair_slow(fmt::format("it {} at best {}", direction, line.text()),
                                          fmt::format("about {:.3g} Gb/s, the median", usual.gbps));
        } else if (microseconds > slow_latency * usual.microseconds) {
            found[port] = code::pair_slow(fmt::format("a round trip takes at best {:.1f} us", microseconds),
                                          fmt::format("about {:.1f} us, the median", usual.microseconds));
        }
    }
    return found;
}

std::set<PortRef> LineRates::lagging() const {
    std::set<PortRef> ports;
    for (const auto& entry : outliers()) ports.insert(entry.first);
    return ports;
}

Findings LineRates::findings() const {
    const std::map<PortRef, LineRate> lines = all();
    Findings findings;
    for (const auto& [port, finding] : outliers()) {
        const double rate = lines.at(port).rate;
        // A port that has met only slower links has had no chance to fill its own.
        const auto as_fast = [&](PortRef other) { return lines.count(other) > 0 && lines.at(other).rate >= rate; };
        if (count_where(best_.at(port).partners, as_fast) >= 2)
            findings.push_back(about(infos_[port.member], port_of(infos_, port), finding));
    }
    return findings;
}

}  // namespace ibcheck::judge

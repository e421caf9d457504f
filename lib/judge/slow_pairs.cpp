#include "ibcheck/judge/slow_pairs.hpp"

#include <fmt/core.h>

#include "ibcheck/judge/blame.hpp"

namespace ibcheck::judge {
namespace {

// Wide enough that a longer path, or another job on the node, stays inside.
constexpr double slow_latency = 4;
constexpr double slow_bandwidth = 0.4;

}  // namespace

void Speeds::add(const Pair& pair, const ExchangeResult& result) {
    if (result.status != ExchangeStatus::Passed || result.speed.gbps <= 0) return;
    for (const PortRef port : {pair.a, pair.b}) {
        Best& best = best_[port];
        best.microseconds =
            best.partners++ == 0 ? result.speed.microseconds : std::min(best.microseconds, result.speed.microseconds);
        best.gbps = std::max(best.gbps, result.speed.gbps);
    }
}

template <class Test>
Measurement Speeds::median_where(Test test) const {
    std::vector<double> latencies;
    std::vector<double> bandwidths;
    for (const auto& [port, best] : best_) {
        if (!test(port)) continue;
        latencies.push_back(best.microseconds);
        bandwidths.push_back(best.gbps);
    }
    return {median_of(latencies), median_of(bandwidths)};
}

std::map<PortRef, Finding> Speeds::outliers(const NodeInfos& infos) const {
    const auto rate_of = [&](PortRef port) { return port_of(infos, port).rate.value_or(Rate()).gbps; };
    std::map<double, Measurement> medians;
    std::map<PortRef, Finding> found;
    for (const auto& [port, best] : best_) {
        const double rate = rate_of(port);
        if (medians.count(rate) == 0)
            medians[rate] = median_where([&](PortRef other) { return rate_of(other) == rate; });
        const Measurement& usual = medians[rate];
        const bool normal =
            best.microseconds <= slow_latency * usual.microseconds && best.gbps >= slow_bandwidth * usual.gbps;
        if (normal || best.partners < 2) continue;
        found[port] =
            about(infos[port.member], port_of(infos, port),
                  code::pair_slow(
                      fmt::format("at best {:.1f} us and {:.3g} Gb/s", best.microseconds, best.gbps),
                      fmt::format("about {:.1f} us and {:.3g} Gb/s, the median", usual.microseconds, usual.gbps)));
    }
    return found;
}

Measurement Speeds::median() const {
    return median_where([](PortRef) { return true; });
}

}  // namespace ibcheck::judge

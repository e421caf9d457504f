#include "stress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/base/median.hpp"
#include "ibcheck/judge/blame.hpp"

namespace ibcheck {
namespace {

constexpr int burst_connections = 8;
constexpr int measured_partners = 2;
// A port that looks slow is measured again, while the others are quiet.
constexpr int second_chances = 3;
constexpr size_t max_burst_findings = 8;
// Wide enough that a longer path, or another job on the node, stays inside.
constexpr double slow_latency = 4;
constexpr double slow_bandwidth = 0.4;

void burst(Group& group, const Pools& pools, Rng& rng, PairReport& report) {
    Pairs pairs;
    for (int i = 0; i < burst_connections; ++i) {
        const Pairs more = plan_matching(pools, TestKind::Burst, rng);
        pairs.insert(pairs.end(), more.begin(), more.end());
    }
    const Round round = group.exchange(pairs);
    std::set<PortRef> named;
    for (size_t i = 0; i < pairs.size(); ++i) {
        const Pair& pair = pairs[i];
        const ExchangeResult& result = round.results[i];
        if (result.status == ExchangeStatus::Passed) {
            ++report.passed[pair.a.member];
            ++report.passed[pair.b.member];
        } else if (!result.detail.empty() && named.size() < max_burst_findings && named.insert(pair.a).second) {
            const Code& kind = result.status == ExchangeStatus::Software  ? code::pair_software
                               : result.status == ExchangeStatus::Aborted ? code::check_error
                                                                          : code::pair_flaky;
            const std::string observed = fmt::format("failed against {} in a burst of connections ({})",
                                                     label_of(group.infos(), pair.b), result.detail);
            report.findings.push_back(about(group.infos(), pair.a, pair.b, kind(observed)));
        }
    }
}

}  // namespace

void Speeds::add(const Pair& pair, const ExchangeResult& result) {
    if (result.status != ExchangeStatus::Passed || result.gbps <= 0) return;
    for (const PortRef port : {pair.a, pair.b}) {
        Best& best = best_[port];
        best.microseconds =
            best.partners++ == 0 ? result.microseconds : std::min(best.microseconds, result.microseconds);
        best.gbps = std::max(best.gbps, result.gbps);
    }
}

template <class Test>
Speeds::Best Speeds::median_where(Test test) const {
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
    std::map<double, Best> medians;
    std::map<PortRef, Finding> found;
    for (const auto& [port, best] : best_) {
        const double rate = rate_of(port);
        if (medians.count(rate) == 0)
            medians[rate] = median_where([&](PortRef other) { return rate_of(other) == rate; });
        const Best& usual = medians[rate];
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

void Speeds::add_findings(const NodeInfos& infos, PairReport& report) const {
    const Best usual = median_where([](PortRef) { return true; });
    report.microseconds = usual.microseconds;
    report.gbps = usual.gbps;
    for (const auto& entry : outliers(infos)) report.findings.push_back(entry.second);
}

void stress(Group& group, const Pools& pools, Rng& rng, PairReport& report) {
    if (pools.empty() || !group.wait_until(group.now())) return;
    burst(group, pools, rng, report);
    Speeds speeds;
    for (int i = 0; i < measured_partners + second_chances && group.wait_until(group.now()); ++i) {
        Pairs pairs = plan_matching(pools, TestKind::Measure, rng);
        if (i >= measured_partners) {
            const std::map<PortRef, Finding> slow = speeds.outliers(group.infos());
            if (slow.empty()) break;
            const auto settled = [&](const Pair& pair) { return slow.count(pair.a) + slow.count(pair.b) == 0; };
            pairs.erase(std::remove_if(pairs.begin(), pairs.end(), settled), pairs.end());
        }
        const Round round = group.exchange(pairs);
        for (size_t k = 0; k < pairs.size(); ++k) speeds.add(pairs[k], round.results[k]);
    }
    speeds.add_findings(group.infos(), report);
}

}  // namespace ibcheck

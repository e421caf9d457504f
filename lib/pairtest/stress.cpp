#include "stress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/judge/blame.hpp"
#include "ibcheck/base/median.hpp"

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

void burst(Group& group, const Pools& pools, Dice& dice, Examination& examination) {
    Pairs pairs;
    for (int i = 0; i < burst_connections; ++i) {
        const Pairs more = plan_matching(pools, Load::Burst, dice);
        pairs.insert(pairs.end(), more.begin(), more.end());
    }
    const Round round = group.exchange(pairs);
    std::set<PortRef> named;
    for (size_t i = 0; i < pairs.size(); ++i) {
        const Pair& pair = pairs[i];
        const Trial& trial = round.trials[i];
        if (trial.ending == Ending::Passed) {
            ++examination.passed[pair.a.member];
            ++examination.passed[pair.b.member];
        } else if (!trial.detail.empty() && named.size() < max_burst_findings && named.insert(pair.a).second) {
            const Code& kind = trial.ending == Ending::Software  ? code::pair_software
                               : trial.ending == Ending::Aborted ? code::check_error
                                                                 : code::pair_flaky;
            const std::string observed = fmt::format("failed against {} in a burst of connections ({})",
                                                     label_of(group.profiles(), pair.b), trial.detail);
            examination.findings.push_back(about(group.profiles(), pair.a, pair.b, kind(observed)));
        }
    }
}

}  // namespace

void Speeds::add(const Pair& pair, const Trial& trial) {
    if (trial.ending != Ending::Passed || trial.gbps <= 0) return;
    for (const PortRef port : {pair.a, pair.b}) {
        Best& best = best_[port];
        best.microseconds = best.partners++ == 0 ? trial.microseconds : std::min(best.microseconds, trial.microseconds);
        best.gbps = std::max(best.gbps, trial.gbps);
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

std::map<PortRef, Finding> Speeds::outliers(const Profiles& profiles) const {
    const auto rate_of = [&](PortRef port) { return terminal_of(profiles, port).rate.value_or(Rate()).gbps; };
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
            about(profiles[port.member], terminal_of(profiles, port),
                  code::pair_slow(
                      fmt::format("at best {:.1f} us and {:.3g} Gb/s", best.microseconds, best.gbps),
                      fmt::format("about {:.1f} us and {:.3g} Gb/s, the median", usual.microseconds, usual.gbps)));
    }
    return found;
}

void Speeds::conclude(const Profiles& profiles, Examination& examination) const {
    const Best usual = median_where([](PortRef) { return true; });
    examination.microseconds = usual.microseconds;
    examination.gbps = usual.gbps;
    for (const auto& entry : outliers(profiles)) examination.findings.push_back(entry.second);
}

void stress(Group& group, const Pools& pools, Dice& dice, Examination& examination) {
    if (pools.empty() || !group.wait_until(group.now())) return;
    burst(group, pools, dice, examination);
    Speeds speeds;
    for (int i = 0; i < measured_partners + second_chances && group.wait_until(group.now()); ++i) {
        Pairs pairs = plan_matching(pools, Load::Measure, dice);
        if (i >= measured_partners) {
            const std::map<PortRef, Finding> slow = speeds.outliers(group.profiles());
            if (slow.empty()) break;
            const auto settled = [&](const Pair& pair) { return slow.count(pair.a) + slow.count(pair.b) == 0; };
            pairs.erase(std::remove_if(pairs.begin(), pairs.end(), settled), pairs.end());
        }
        const Round round = group.exchange(pairs);
        for (size_t k = 0; k < pairs.size(); ++k) speeds.add(pairs[k], round.trials[k]);
    }
    speeds.conclude(group.profiles(), examination);
}

}  // namespace ibcheck

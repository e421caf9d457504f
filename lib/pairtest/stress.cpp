#include "stress.hpp"

#include <fmt/core.h>

#include "ibcheck/judge/blame.hpp"
#include "line_rate.hpp"

namespace ibcheck::pairtest {
namespace {

constexpr int burst_connections = 8;
constexpr size_t max_burst_findings = 8;

const Code& code_of(ExchangeStatus failure) {
    if (failure == ExchangeStatus::Software) return code::pair_software;
    return failure == ExchangeStatus::Aborted ? code::check_error : code::pair_flaky;
}

void burst(Group& group, const Pools& pools, Rng& rng, PairReport& report) {
    Pairs pairs;
    for (int i = 0; i < burst_connections; ++i) append(pairs, plan_matching(pools, TestKind::Burst, rng));
    const Round round = group.exchange(pairs, group.left());
    std::set<PortRef> named;
    for (size_t i = 0; i < pairs.size(); ++i) {
        const Pair& pair = pairs[i];
        const ExchangeResult& result = round.results[i];
        if (result.status == ExchangeStatus::Passed) {
            ++report.passed[pair.a.member];
            ++report.passed[pair.b.member];
        } else if (!result.detail.empty() && named.size() < max_burst_findings && named.insert(pair.a).second) {
            const Code& kind = code_of(result.status);
            const std::string observed = fmt::format("failed against {} in a burst of connections ({})",
                                                     judge::label_of(group.infos(), pair.b), result.detail);
            report.findings.push_back(judge::about(group.infos(), pair.a, pair.b, kind(observed)));
        }
    }
}

}  // namespace

void stress(Group& group, const Pools& pools, Rng& rng, PairReport& report) {
    if (pools.empty() || !group.wait_until(group.now())) return;
    burst(group, pools, rng, report);
    const judge::LineRates rates = measure_line_rates(group, pools, short_stream);
    append(report.findings, rates.findings());
    report.speed = rates.median();
}

}  // namespace ibcheck::pairtest

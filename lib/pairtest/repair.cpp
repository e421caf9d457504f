#include "ibcheck/pairtest/repair.hpp"

#include "ibcheck/judge/blame.hpp"
#include "line_rate.hpp"
#include "witnesses.hpp"

namespace ibcheck::pairtest {
namespace {

// A path that is broken to one witness, while the port passes with another, is the fabric's or that witness's.
bool speaks_against(const Finding& finding, const NodeInfo& own, const std::vector<std::string>& passed) {
    if (finding.is_of_unused_port()) return false;
    if (finding.convicts()) return finding.node == own.node;
    const bool near = finding.node == own.node;
    if (finding.code == code::pair_flaky.name) return near || finding.peer == own.node;
    return finding.code == code::path_broken.name && finding.severity == Severity::Fault &&
           (near || finding.peer == own.node) && !contains(passed, near ? finding.port : finding.peer_port);
}

// Each of the driver's ports with the earliest witness that it has passed with. Idle witnesses come first in a group.
Pairs plan_load(const NodeInfos& infos, const PairReport& report) {
    std::map<size_t, Pair> by_port;
    for (const Pair& pair : report.clean) {
        const auto [own, other] = std::minmax(pair.a, pair.b);
        if (own.member == 0 && other.member != 0 && port_of(infos, own).use != Use::Unknown)
            by_port.try_emplace(
                own.port,
                Pair{.a = own, .b = other, .pkey = pair.pkey, .kind = TestKind::Check, .stream = long_stream});
    }
    Pairs pairs;
    for (const auto& entry : by_port) pairs.push_back(entry.second);
    return pairs;
}

void apply_load(Group& group, const Pairs& pairs, Seconds span, judge::WitnessTest& test) {
    const Seconds began = group.now();
    Pairs directed = pairs;
    for (bool going = !pairs.empty(); going && test.load < span && group.wait_until(group.now());) {
        for (Pair& pair : directed) std::swap(pair.a, pair.b);
        const Round round = group.exchange(directed, group.left());
        for (size_t i = 0; i < pairs.size(); ++i) {
            const ExchangeResult& result = round.results[i];
            if (result.status == ExchangeStatus::Passed) continue;
            going = false;
            if (result.status == ExchangeStatus::Aborted) continue;
            const std::string peer = judge::label_of(group.infos(), pairs[i].b);
            test.against.push_back(
                judge::about(group.infos(), pairs[i].a, pairs[i].b,
                             code::pair_flaky("failed against " + peer + " under load (" + result.detail + ")")));
        }
        test.load = going ? group.now() - began : Seconds(0);
    }
    if (test.load < span) test.load = Seconds(0);
}

}  // namespace

judge::WitnessTest test_driver(Group& group, Seconds load, const std::vector<std::string>& unused, uint32_t seed) {
    const NodeInfos& infos = group.infos();
    const size_t called = infos.size();
    const PairReport report = test_pairs(group, Level::Pairs, seed);
    judge::WitnessTest test{.exchanges = report.passed[0], .gap = "no witness gave a result"};
    for (size_t member = 1; member < infos.size(); ++member) {
        const bool is_needed = member < called || test.witnesses.size() < 2;
        if (report.passed[member] > 0 && is_needed) test.witnesses.push_back(infos[member].node);
    }
    if (test.witnesses.empty() && called > 1) test.witnesses = {infos[1].node};
    const Pairs pairs = plan_load(infos, report);
    for (const Pair& pair : pairs) test.passed.push_back(port_of(infos, pair.a).name);
    for (const Finding& finding : report.findings) {
        if (speaks_against(finding, infos[0], test.passed)) test.against.push_back(finding);
        if (finding.node == infos[0].node && finding.severity != Severity::Fault) test.gap = finding.observed;
    }
    for (const auto& [port, conviction] : report.convictions) {
        if (port.member == 0) test.convictions[port_of(infos, port).name] = conviction;
    }
    if (test.against.empty()) apply_load(group, pairs, load, test);
    if (unused.empty() || !test.against.empty() || pairs.empty()) return test;
    Pools pools = present_pools(group);
    for (Pool& pool : pools)
        erase_where(pool.ports, [&](PortRef port) {
            return report.working.count(port) == 0 || !contains(unused, infos[port.member].node);
        });
    const judge::LineRates rates = measure_line_rates(group, pools, long_stream);
    test.slow = concerning(infos[0].node, rates.findings());
    for (const auto& [port, line] : rates.all()) {
        if (port.member == 0) test.line_rates.push_back(line);
    }
    return test;
}

}  // namespace ibcheck::pairtest

#include "ibcheck/pairtest/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/group/session.hpp"
#include "ibcheck/judge/blame.hpp"
#include "stress.hpp"
#include "witnesses.hpp"

namespace ibcheck {
namespace {

// As in a round-robin tournament: the last place stands still, and an odd pool leaves it empty.
std::vector<std::pair<unsigned, unsigned>> pairs_in(size_t round, size_t ports) {
    const size_t turning = ports - 1 + ports % 2;
    std::vector<std::pair<unsigned, unsigned>> places;
    for (size_t a = 0; round < turning && a < turning; ++a) {
        const size_t mirrored = (round + turning - a) % turning;
        const size_t b = mirrored == a ? turning : mirrored;
        if (a < b && b < ports) places.emplace_back(a, b);
    }
    return places;
}

// The same on every node and in every release.
uint32_t hash_of(const std::string& text) {
    uint32_t hash = 5381;
    for (const char letter : text) hash = hash * 33 + static_cast<unsigned char>(letter);
    return hash;
}

}  // namespace

Sweep sweep_group(Group& group, const Progress& progress) {
    const NodeInfos& infos = group.infos();
    const Pools pools = form_pools(infos);
    Sweep sweep;
    size_t rounds = 0;
    for (const Pool& pool : pools) {
        rounds = std::max(rounds, pool.ports.size() - 1 + pool.ports.size() % 2);
        Rail& rail = sweep.rails.emplace_back();
        for (const PortRef port : pool.ports) rail.ports.push_back(label_of(infos, port));
    }
    PairResults results;
    Speeds speeds;
    Seconds last_failure{0};
    size_t failed = 0;
    for (size_t number = 0; number < rounds && group.wait_until(group.now()); ++number) {
        Pairs pairs;
        std::vector<std::pair<size_t, Rail::Cell>> cells;
        for (size_t index = 0; index < pools.size(); ++index) {
            const std::vector<PortRef>& ports = pools[index].ports;
            for (const auto& [a, b] : pairs_in(number, ports.size())) {
                if (ports[a].member == ports[b].member) continue;
                pairs.push_back({ports[a], ports[b], pools[index].pkey, TestKind::Measure});
                cells.push_back({index, {a, b, {}}});
            }
        }
        const Round round = group.exchange(pairs);
        results.add(pairs, round, &PairResult::first);
        for (size_t i = 0; i < pairs.size(); ++i) {
            speeds.add(pairs[i], round.results[i]);
            sweep.rails[cells[i].first].pairs.emplace_back(cells[i].second).result = round.results[i];
            if (round.results[i].status == ExchangeStatus::Passed) continue;
            ++failed;
            last_failure = round.began;
        }
        progress(number + 1, rounds, failed);
    }
    Rng rng(1);
    if (failed > 0) run_round_two(group, results, last_failure, rng);

    PairReport report{judge_pairs(infos, results), {}};
    speeds.add_findings(infos, report);
    sweep.findings = report.findings;
    sweep.microseconds = report.microseconds;
    sweep.gbps = report.gbps;
    std::vector<std::string> nodes;
    for (const NodeInfo& info : infos) nodes.push_back(info.node);
    sweep.nodes = compress_names(nodes);
    return sweep;
}

SweepPart run_sweep(const CheckContext& context, const std::vector<std::string>& nodes,
                    std::shared_ptr<const Authenticator> authenticator,
                    const std::function<std::string(const std::string&)>& address_of, const Progress& progress) {
    SweepPart part;
    const Seconds timeout = context.settings.timeout;
    const uint32_t number = hash_of(join(nodes, ","));
    const Deadline end = context.deadline + timeout * static_cast<double>(nodes.size() + 6);
    GroupParams params;
    params.name = fmt::format("sweep {}", number);
    params.number = number;
    params.nodes = nodes;
    params.self = context.node;
    params.ports = context.settings.port_range;
    params.start = context.start();
    // A parallel shell starts its nodes less evenly than slurmd does, so the window is a whole Timeout.
    params.window = timeout;
    params.step_limit = timeout / 3;
    params.last_node_info = context.deadline + timeout * 2;
    params.last_round = end - timeout;
    params.end = end;
    params.authenticator = std::move(authenticator);
    params.address_of = address_of;
    {
        GroupSession session(params, [&](LiveGroup& group) {
            Sweep& sweep = part.whole.emplace(sweep_group(group, progress));
            append(sweep.findings, group.absences());
            append(sweep.findings, judge_peers(group.infos()));
            context.settings.grade(sweep.findings);
            std::vector<MemberResult> results;
            for (const NodeInfo& info : group.infos())
                results.emplace_back().findings = concerning(info.node, sweep.findings);
            for (const NodeInfo& info : group.infos()) append(sweep.findings, info.findings);
            sort_worst_first(sweep.findings);
            return results;
        });
        const CheckResult checked = inspect(context, {});
        part.own = checked.findings;
        const Result<MemberResult> result =
            session.attend(node_info_of(context, checked), checked, [](const MemberResult&) {});
        append(part.own, result ? result->findings : Findings{session.failure()});
    }
    return part;
}

}  // namespace ibcheck

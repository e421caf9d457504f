#include "ibcheck/pairtest/sweep.hpp"

#include <algorithm>

#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/judge/blame.hpp"
#include "ibcheck/judge/slow_pairs.hpp"
#include "line_rate.hpp"
#include "witnesses.hpp"

namespace ibcheck::pairtest {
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

}  // namespace

Sweep sweep_group(Group& group, const Progress& progress) {
    const NodeInfos& infos = group.infos();
    const Pools pools = form_pools(infos);
    Sweep sweep;
    size_t rounds = 0;
    for (const Pool& pool : pools) {
        rounds = std::max(rounds, pool.ports.size() - 1 + pool.ports.size() % 2);
        Rail& rail = sweep.rails.emplace_back();
        for (const PortRef port : pool.ports) rail.ports.push_back(judge::label_of(infos, port));
    }
    PairResults results;
    judge::Speeds speeds;
    Seconds last_failure{0};
    size_t failed = 0;
    for (size_t number = 0; number < rounds && group.wait_until(group.now()); ++number) {
        Pairs pairs;
        std::vector<std::pair<size_t, Rail::Cell>> cells;
        for (size_t index = 0; index < pools.size(); ++index) {
            const std::vector<PortRef>& ports = pools[index].ports;
            for (const auto& [a, b] : pairs_in(number, ports.size())) {
                if (ports[a].member == ports[b].member) continue;
                pairs.push_back({.a = ports[a], .b = ports[b], .pkey = pools[index].pkey, .kind = TestKind::Measure});
                cells.push_back({index, {a, b, {}}});
            }
        }
        const Round round = group.exchange(pairs, group.left());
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

    sweep.findings = judge_results(group, results, judge::convict(infos, results));
    for (const auto& entry : speeds.outliers(infos)) sweep.findings.push_back(entry.second);
    sweep.speed = speeds.median();
    Pools working = present_pools(group);
    for (Pool& pool : working) erase_where(pool.ports, [&](PortRef port) { return results.passes(port) == 0; });
    const judge::LineRates rates = measure_line_rates(group, working, long_stream);
    add_slow_ports(sweep.findings, rates);
    for (const auto& entry : rates.all()) sweep.line_rates.push_back(entry.second);
    std::vector<std::string> nodes;
    for (const NodeInfo& info : infos) nodes.push_back(info.node);
    sweep.nodes = compress_names(nodes);
    return sweep;
}

}  // namespace ibcheck::pairtest

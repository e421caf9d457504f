#include "ibcheck/pairtest/sweep.hpp"

#include <algorithm>

#include "flows.hpp"
#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/base/random.hpp"
#include "ibcheck/judge/blame.hpp"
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

// Streams between the pairs at these places, and keeps each one's best figures.
void time_pairs(Group& group, const Pairs& pairs, const std::vector<size_t>& places, Round& round) {
    if (places.empty()) return;
    Pairs streams;
    for (const size_t place : places) {
        Pair& stream = streams.emplace_back(pairs[place]);
        stream.kind = TestKind::Measure;
        stream.stream = pair_stream;
    }
    const Round timed = group.exchange(streams, group.left());
    for (size_t i = 0; i < places.size(); ++i) {
        Measurement& best = round.results[places[i]].speed;
        const Measurement& now = timed.results[i].speed;
        if (now.gbps == 0) continue;
        best.microseconds = best.gbps == 0 ? now.microseconds : std::min(best.microseconds, now.microseconds);
        best.gbps = std::max(best.gbps, now.gbps);
    }
}

// Of the pairs that passed. A stream waits long for a dead path, so it is not what finds one.
void add_speeds(Group& group, const Pairs& pairs, Round& round) {
    std::vector<size_t> places;
    for (size_t i = 0; i < pairs.size(); ++i) {
        if (round.results[i].status == ExchangeStatus::Passed) places.push_back(i);
    }
    time_pairs(group, pairs, places, round);
    std::vector<double> figures;
    for (const size_t place : places) figures.push_back(round.results[place].speed.gbps);
    const double enough = 0.7 * median_of(figures);
    // Other work on a node can spoil so short a stream.
    for (int again = 0; again < 2; ++again) {
        erase_where(places, [&](size_t place) { return round.results[place].speed.gbps >= enough; });
        time_pairs(group, pairs, places, round);
    }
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
    Rng paths(random_number());
    Seconds last_failure{0};
    size_t failed = 0;
    for (size_t number = 0; number < rounds && group.wait_until(group.now()); ++number) {
        Pairs pairs;
        std::vector<std::pair<size_t, Rail::Cell>> cells;
        for (size_t index = 0; index < pools.size(); ++index) {
            const std::vector<PortRef>& ports = pools[index].ports;
            for (const auto& [a, b] : pairs_in(number, ports.size())) {
                if (ports[a].member == ports[b].member) continue;
                pairs.push_back({.a = ports[a], .b = ports[b], .pkey = pools[index].pkey});
                pairs.back().path.flow_label = draw_flow(port_of(infos, ports[a]), paths);
                cells.push_back({index, {a, b, {}}});
            }
        }
        Round round = group.exchange(pairs, group.left());
        results.add(pairs, round, &PairResult::first);
        add_speeds(group, pairs, round);
        for (size_t i = 0; i < pairs.size(); ++i) {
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
    Pools working = present_pools(group);
    for (Pool& pool : working) erase_where(pool.ports, [&](PortRef port) { return results.passes(port) == 0; });
    const judge::LineRates rates = measure_line_rates(group, working, long_stream);
    append(sweep.findings, rates.findings());
    sweep.speed = rates.median();
    for (const auto& entry : rates.all()) sweep.line_rates.push_back(entry.second);
    std::vector<std::string> nodes;
    for (const NodeInfo& info : infos) nodes.push_back(info.node);
    sweep.nodes = compress_names(nodes);
    return sweep;
}

}  // namespace ibcheck::pairtest

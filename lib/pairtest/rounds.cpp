#include "ibcheck/pairtest/rounds.hpp"

#include "ibcheck/judge/blame.hpp"
#include "stress.hpp"
#include "witnesses.hpp"

namespace ibcheck::pairtest {
namespace {

// New partners for the ports that lost theirs in mid-round, and so have no result that can be repeated.
Pairs plan_make_up(const Group& group, const PairResults& results, Rng& rng) {
    const auto untested = [&](PortRef port) {
        return results.passes(port) == 0 && all_in(results.pairs_of(port), [&](const PairResult* tested) {
                   return !tested->troubled() && !group.present(tested->other(port).member);
               });
    };
    Pairs pairs;
    for (const Pair& pair : plan_round_one(group.infos(), present_pools(group), 1, rng)) {
        if (untested(pair.a) || untested(pair.b)) pairs.push_back(pair);
    }
    return pairs;
}

}  // namespace

PairReport test_pairs(Group& group, Level level, uint32_t seed) {
    const NodeInfos& infos = group.infos();
    Rng rng(seed);
    PairResults results;
    Seconds began{0};
    const auto run = [&](const Pairs& pairs) {
        if (pairs.empty()) return std::set<PortRef>();
        Round round = group.exchange(pairs);
        results.add(pairs, round, &PairResult::first);
        began = round.began;
        return std::move(round.retransmitted);
    };
    const auto any_pair = [&](auto test) {
        return any_in(results.all(), [&](const auto& entry) { return test(entry.second); });
    };

    const auto in_trouble = [](const PairResult& tested) { return tested.troubled(); };

    const Pairs first = plan_round_one(infos, form_pools(infos), level == Level::Full ? 3 : 1, rng);
    const std::set<PortRef> resent = run(first);
    // The counters are the whole port's, and other programs raise them too, so once is not enough.
    if (!resent.empty() && !any_pair(in_trouble) && group.wait_until(group.now())) {
        Pairs again =
            filtered(first, [&](const Pair& pair) { return resent.count(pair.a) + resent.count(pair.b) > 0; });
        for (const PortRef port : run(again)) {
            if (resent.count(port) > 0) results.retransmitted.insert(port);
        }
    }
    if (any_pair([](const PairResult& tested) { return tested.aborted.has_value(); }) &&
        group.wait_until(group.now())) {
        run(plan_make_up(group, results, rng));
    }
    const bool troubled = any_pair(in_trouble);
    if (troubled) run_round_two(group, results, began, rng);

    PairReport report{.findings = judge::judge_pairs(infos, results), .passed = std::vector<unsigned>(infos.size())};
    for (const auto& [ends, tested] : results.all()) {
        for (const PortRef port : {ends.first, ends.second}) {
            report.passed[port.member] += tested.first.passed + tested.second.passed;
            if (tested.first.passed + tested.second.passed > 0) report.working.insert(port);
            if (results.suspect(port)) report.isolated.insert(port);
        }
    }
    if (level == Level::Full && !troubled) stress(group, present_pools(group), rng, report);
    return report;
}

}  // namespace ibcheck::pairtest

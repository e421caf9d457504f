#include "ibcheck/pairtest/rounds.hpp"

#include <algorithm>

#include "ibcheck/judge/blame.hpp"
#include "stress.hpp"
#include "witnesses.hpp"

namespace ibcheck {
namespace {

// New partners for the ports that lost theirs in mid-round, and so have no result that can be repeated.
Pairs plan_make_up(const Group& group, const Tally& tally, Dice& dice) {
    const auto untested = [&](PortRef port) {
        const std::vector<const Link*>& links = tally.links_of(port);
        return tally.passes(port) == 0 && std::all_of(links.begin(), links.end(), [&](const Link* link) {
                   return !link->troubled() && !group.present(link->other(port).member);
               });
    };
    Pairs pairs;
    for (const Pair& pair : plan_round_one(group.profiles(), pools_of_the_present(group), 1, dice)) {
        if (untested(pair.a) || untested(pair.b)) pairs.push_back(pair);
    }
    return pairs;
}

}  // namespace

Examination examine(Group& group, Level level, uint32_t seed) {
    const Profiles& profiles = group.profiles();
    Dice dice(seed);
    Tally tally;
    Seconds began{0};
    const auto run = [&](const Pairs& pairs) {
        if (pairs.empty()) return std::set<PortRef>();
        Round round = group.exchange(pairs);
        tally.add(pairs, round, &Link::first);
        began = round.began;
        return std::move(round.retransmitted);
    };
    const auto any_link = [&](auto test) {
        return std::any_of(tally.links().begin(), tally.links().end(),
                           [&](const auto& entry) { return test(entry.second); });
    };

    const auto in_trouble = [](const Link& link) { return link.troubled(); };

    const Pairs first = plan_round_one(profiles, form_pools(profiles), level == Level::Full ? 3 : 1, dice);
    const std::set<PortRef> resent = run(first);
    // The counters are the whole port's, and other programs raise them too, so once is not enough.
    if (!resent.empty() && !any_link(in_trouble) && group.wait_until(group.now())) {
        Pairs again;
        std::copy_if(first.begin(), first.end(), std::back_inserter(again),
                     [&](const Pair& pair) { return resent.count(pair.a) + resent.count(pair.b) > 0; });
        for (const PortRef port : run(again)) {
            if (resent.count(port) > 0) tally.retransmitted.insert(port);
        }
    }
    if (any_link([](const Link& link) { return link.aborted.has_value(); }) && group.wait_until(group.now())) {
        run(plan_make_up(group, tally, dice));
    }
    const bool troubled = any_link(in_trouble);
    if (troubled) run_round_two(group, tally, began, dice);

    Examination examination{judge_pairs(profiles, tally), std::vector<unsigned>(profiles.size())};
    for (const auto& [ends, link] : tally.links()) {
        for (const PortRef port : {ends.first, ends.second}) {
            examination.passed[port.member] += link.first.passed + link.second.passed;
            if (link.first.passed + link.second.passed > 0) examination.working.insert(port);
            if (tally.suspect(port)) examination.isolated.insert(port);
        }
    }
    if (level == Level::Full && !troubled) stress(group, pools_of_the_present(group), dice, examination);
    return examination;
}

}  // namespace ibcheck

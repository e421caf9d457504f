#include "witnesses.hpp"

#include <algorithm>

namespace ibcheck {
namespace {

// A subnet manager routes round a failure within this time.
constexpr Seconds settle_time{5};
// When a whole fabric fails, a sample says as much, and the queue pairs stay few.
constexpr size_t max_suspects = 32;

class Planner {
  public:
    Planner(const Group& group, const Pools& pools, const Tally& tally, Dice& dice)
        : group_(group), pools_(pools), tally_(tally), dice_(dice) {}

    void add(PortRef a, PortRef b, unsigned pkey, unsigned times) {
        // Two ports of one adapter may talk without a cable.
        const bool one_adapter = a.member == b.member && terminal(a).adapter == terminal(b).adapter;
        if (one_adapter || !group_.present(a.member) || !group_.present(b.member)) return;
        for (unsigned& done = planned_[std::minmax(a, b)]; done < times; ++done)
            pairs.push_back({a, b, pkey, Load::Check});
    }

    void call_witnesses(PortRef suspect) {
        const unsigned pkey = tally_.links_of(suspect).front()->pair.pkey;
        std::vector<PortRef> near;
        std::vector<PortRef> far;
        for (const PortRef port : candidates(suspect, pkey)) {
            const bool same_leaf = !terminal(suspect).leaf.empty() && terminal(port).leaf == terminal(suspect).leaf;
            std::vector<PortRef>& side = same_leaf ? near : far;
            if (side.size() < 2) side.push_back(port);
        }
        // A lone witness on the suspect's switch carries the whole conviction, and might itself be losing packets.
        const unsigned times =
            near.size() == 1 || (near.size() == 2 && tally_.passes(near[1]) == 0) ? 3 * repeats : repeats;
        for (size_t i = 0; i < near.size(); ++i) {
            add(suspect, near[i], pkey, i == 0 ? times : repeats);
            for (const PortRef other : far) add(near[i], other, pkey, i == 0 ? times : repeats);
            ++calls_[near[i]];
        }
        if (near.size() == 2) add(near[0], near[1], pkey, repeats);
        for (const PortRef other : far) {
            add(suspect, other, pkey, repeats);
            ++calls_[other];
        }
    }

    Pairs pairs;

  private:
    const Terminal& terminal(PortRef port) const { return terminal_of(group_.profiles(), port); }

    // Best first: those that have passed, then those least called on. On a routed fabric any rail can bear witness,
    // even another adapter of the suspect's own node, which in a scattered job may be the only port on its switch.
    std::vector<PortRef> candidates(PortRef suspect, unsigned pkey) {
        std::vector<std::pair<std::pair<bool, unsigned>, PortRef>> ranked;
        for (const Pool& pool : pools_) {
            const Terminal& sample = terminal(pool.ports.front());
            const bool reachable = sample.routed ? sample.fabric == terminal(suspect).fabric && pool.pkey == pkey
                                                 : std::count(pool.ports.begin(), pool.ports.end(), suspect) > 0;
            for (const PortRef port : reachable ? pool.ports : std::vector<PortRef>()) {
                if (port == suspect) continue;
                const auto called = calls_.find(port);
                ranked.push_back({{tally_.passes(port) == 0, called == calls_.end() ? 0 : called->second}, port});
            }
        }
        std::shuffle(ranked.begin(), ranked.end(), dice_);
        std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
        std::vector<PortRef> ports;
        ports.reserve(ranked.size());
        for (const auto& entry : ranked) ports.push_back(entry.second);
        return ports;
    }

    const Group& group_;
    const Pools& pools_;
    const Tally& tally_;
    Dice& dice_;
    std::map<std::pair<PortRef, PortRef>, unsigned> planned_;
    std::map<PortRef, unsigned> calls_;
};

// Suspects that get witnesses join `heard`. Called again, it plans only for those that still have to be heard.
Pairs plan_round_two(const Group& group, const Pools& pools, const Tally& tally, std::set<PortRef>& heard, Dice& dice) {
    Planner planner(group, pools, tally, dice);
    for (const auto& [ends, link] : tally.links()) {
        const bool repeated = link.second.passed + link.second.failed + link.second.stalled > 0 || link.software;
        if (link.troubled() && !repeated) planner.add(ends.first, ends.second, link.pair.pkey, repeats);
    }
    std::vector<PortRef> suspects = tally.suspects();
    std::shuffle(suspects.begin(), suspects.end(), dice);
    size_t called = 0;
    for (const PortRef suspect : suspects) {
        const std::vector<const Link*>& links = tally.links_of(suspect);
        const bool lost_a_witness = std::any_of(
            links.begin(), links.end(), [&](const Link* link) { return !group.present(link->other(suspect).member); });
        if (called == max_suspects || (!heard.insert(suspect).second && !lost_a_witness)) continue;
        planner.call_witnesses(suspect);
        ++called;
    }
    return planner.pairs;
}

}  // namespace

Pools pools_of_the_present(const Group& group) {
    Profiles profiles = group.profiles();
    for (size_t member = 0; member < profiles.size(); ++member) {
        if (!group.present(member)) profiles[member].ports.clear();
    }
    return form_pools(profiles);
}

void run_round_two(Group& group, Tally& tally, Seconds failed_at, Dice& dice) {
    std::set<PortRef> heard;
    for (int pass = 0; pass < 2 && group.wait_until(pass == 0 ? failed_at + settle_time : group.now()); ++pass) {
        const Pairs pairs = plan_round_two(group, pools_of_the_present(group), tally, heard, dice);
        if (!pairs.empty()) tally.add(pairs, group.exchange(pairs), &Link::second);
    }
}

}  // namespace ibcheck

#include "witnesses.hpp"

#include <algorithm>

namespace ibcheck::pairtest {
namespace {

// A subnet manager routes round a failure within this time.
constexpr Seconds settle_time{5};
// When a whole fabric fails, this many suspects are enough to show it, and the queue pairs stay few.
constexpr size_t max_suspects = 32;

class Planner {
  public:
    Planner(const Group& group, const Pools& pools, const PairResults& results, Rng& rng)
        : group_(group), pools_(pools), results_(results), rng_(rng) {}

    void add(PortRef a, PortRef b, unsigned pkey, unsigned times) {
        // Two ports of one adapter may talk without a cable.
        const bool one_adapter = a.member == b.member && port_info(a).adapter == port_info(b).adapter;
        if (one_adapter || !group_.present(a.member) || !group_.present(b.member)) return;
        for (unsigned& done = planned_[std::minmax(a, b)]; done < times; ++done)
            pairs.push_back({.a = a, .b = b, .pkey = pkey, .kind = TestKind::Check});
    }

    void add_witnesses(PortRef suspect) {
        const unsigned pkey = results_.pairs_of(suspect).front()->pair.pkey;
        std::vector<PortRef> near;
        std::vector<PortRef> far;
        for (const PortRef port : candidates(suspect, pkey)) {
            const bool same_leaf = !port_info(suspect).leaf.empty() && port_info(port).leaf == port_info(suspect).leaf;
            std::vector<PortRef>& side = same_leaf ? near : far;
            if (side.size() < 2) side.push_back(port);
        }
        // A conviction would rest on a single witness on the suspect's switch, so that witness is tested more often.
        const unsigned times =
            near.size() == 1 || (near.size() == 2 && results_.passes(near[1]) == 0) ? 3 * repeats : repeats;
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
    const PortInfo& port_info(PortRef port) const { return port_of(group_.infos(), port); }

    // Best first: those that have passed, then those least called on. On a routed fabric any rail can bear witness,
    // even another adapter of the suspect's own node, which in a scattered job may be the only port on its switch.
    std::vector<PortRef> candidates(PortRef suspect, unsigned pkey) {
        std::vector<std::pair<std::pair<bool, unsigned>, PortRef>> ranked;
        for (const Pool& pool : pools_) {
            const PortInfo& sample = port_info(pool.ports.front());
            const bool reachable = sample.routed ? sample.fabric == port_info(suspect).fabric && pool.pkey == pkey
                                                 : std::count(pool.ports.begin(), pool.ports.end(), suspect) > 0;
            for (const PortRef port : reachable ? pool.ports : std::vector<PortRef>()) {
                if (port == suspect) continue;
                const auto called = calls_.find(port);
                ranked.push_back({{results_.passes(port) == 0, called == calls_.end() ? 0 : called->second}, port});
            }
        }
        std::shuffle(ranked.begin(), ranked.end(), rng_);
        std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
        std::vector<PortRef> ports;
        ports.reserve(ranked.size());
        for (const auto& entry : ranked) ports.push_back(entry.second);
        return ports;
    }

    const Group& group_;
    const Pools& pools_;
    const PairResults& results_;
    Rng& rng_;
    std::map<std::pair<PortRef, PortRef>, unsigned> planned_;
    std::map<PortRef, unsigned> calls_;
};

// Suspects that get witnesses are added to `planned`. A second call plans only for the others, and for those whose
// witness has left.
Pairs plan_round_two(const Group& group, const Pools& pools, const PairResults& results, std::set<PortRef>& planned,
                     Rng& rng) {
    Planner planner(group, pools, results, rng);
    for (const auto& [ends, tested] : results.all()) {
        const bool repeated =
            tested.second.passed + tested.second.failed + tested.second.stalled > 0 || tested.software;
        if (tested.troubled() && !repeated) planner.add(ends.first, ends.second, tested.pair.pkey, repeats);
    }
    std::vector<PortRef> suspects = results.suspects();
    std::shuffle(suspects.begin(), suspects.end(), rng);
    size_t called = 0;
    for (const PortRef suspect : suspects) {
        const bool lost_a_witness = any_in(results.pairs_of(suspect), [&](const PairResult* tested) {
            return !group.present(tested->other(suspect).member);
        });
        if (called == max_suspects || (!planned.insert(suspect).second && !lost_a_witness)) continue;
        planner.add_witnesses(suspect);
        ++called;
    }
    return planner.pairs;
}

}  // namespace

Pools present_pools(const Group& group) {
    NodeInfos infos = group.infos();
    for (size_t member = 0; member < infos.size(); ++member) {
        if (!group.present(member)) infos[member].ports.clear();
    }
    return form_pools(infos);
}

void run_round_two(Group& group, PairResults& results, Seconds failed_at, Rng& rng) {
    std::set<PortRef> planned;
    for (int pass = 0; pass < 2 && group.wait_until(pass == 0 ? failed_at + settle_time : group.now()); ++pass) {
        const Pairs pairs = plan_round_two(group, present_pools(group), results, planned, rng);
        if (!pairs.empty()) results.add(pairs, group.exchange(pairs), &PairResult::second);
    }
}

}  // namespace ibcheck::pairtest

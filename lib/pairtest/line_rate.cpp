#include "line_rate.hpp"

#include <algorithm>

namespace ibcheck::pairtest {
namespace {

constexpr size_t second_chances = 2;

// Neighbours in a pool share a switch, so the streams do not meet on the links between switches. A ring with an odd
// number of ports needs a third turn.
Pairs plan_ring(const Pools& pools, size_t turn) {
    Pairs pairs;
    for (const Pool& pool : pools) {
        const size_t size = pool.ports.size();
        const size_t links = size == 2 ? 1 : size;
        for (size_t i = 0; i < links; ++i) {
            const PortRef a = pool.ports[i];
            const PortRef b = pool.ports[(i + 1) % size];
            const bool is_odd_one_out = i + 1 == size && size % 2 == 1;
            const size_t its_turn = is_odd_one_out ? 2 : i % 2;
            if (its_turn == turn && a.member != b.member) pairs.push_back({.a = a, .b = b, .pkey = pool.pkey});
        }
    }
    return pairs;
}

// Each port that lags meets a nearby one that does not, while the rest are quiet.
Pairs plan_second_chance(const Pools& pools, const std::set<PortRef>& lagging, size_t turn) {
    Pairs pairs;
    std::set<PortRef> taken = lagging;
    for (const Pool& pool : pools) {
        const size_t size = pool.ports.size();
        for (size_t i = 0; i < size; ++i) {
            for (size_t step = 1; step < size && lagging.count(pool.ports[i]) > 0; ++step) {
                const PortRef other = pool.ports[(turn % 2 == 0 ? i + step : i + size - step) % size];
                if (other.member == pool.ports[i].member || !taken.insert(other).second) continue;
                pairs.push_back({.a = pool.ports[i], .b = other, .pkey = pool.pkey});
                break;
            }
        }
    }
    return pairs;
}

}  // namespace

judge::LineRates measure_line_rates(Group& group, Pools pools, Seconds span) {
    const NodeInfos& infos = group.infos();
    for (Pool& pool : pools) {
        const auto rate_of = [&](PortRef port) { return port_of(infos, port).rate.value_or(Rate()).gbps; };
        std::stable_sort(pool.ports.begin(), pool.ports.end(),
                         [&](PortRef a, PortRef b) { return rate_of(a) < rate_of(b); });
    }
    erase_where(pools, [](const Pool& pool) { return pool.ports.size() < 2; });
    judge::LineRates rates(infos);
    // One direction at a time, so that a port that is slow in one is told from its partner.
    const auto both_ways = [&](Pairs pairs) {
        for (int way = 0; way < 2 && !pairs.empty() && group.left() > 2 * span && group.wait_until(group.now());
             ++way) {
            for (Pair& pair : pairs)
                pair = {.a = pair.b, .b = pair.a, .pkey = pair.pkey, .kind = TestKind::Measure, .stream = span};
            const Round round = group.exchange(pairs, group.left());
            for (size_t i = 0; i < pairs.size(); ++i) rates.add(pairs[i], round.results[i]);
        }
    };
    for (size_t turn = 0; turn < 3; ++turn) both_ways(plan_ring(pools, turn));
    for (size_t turn = 0; turn < second_chances; ++turn) both_ways(plan_second_chance(pools, rates.lagging(), turn));
    return rates;
}

}  // namespace ibcheck::pairtest

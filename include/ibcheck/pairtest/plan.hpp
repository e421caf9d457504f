// Who is tested against whom. All of it is a pure function of the members' NodeInfo and a seed.
#pragma once

#include <random>
#include <vector>

#include "ibcheck/model/pair_results.hpp"

namespace ibcheck::pairtest {

// Ports that should all reach each other, like rail with like rail, in the order of their switches.
struct Pool {
    std::vector<PortRef> ports;
    unsigned pkey = 0;
};
using Pools = std::vector<Pool>;

Pools form_pools(const NodeInfos& infos);

using Rng = std::minstd_rand;

// A near partner for every port, and `far_partners` far ones.
Pairs plan_round_one(const NodeInfos& infos, const Pools& pools, int far_partners, Rng& rng);

// Random pairs in which no port stands twice.
Pairs plan_matching(const Pools& pools, TestKind kind, Rng& rng);

}  // namespace ibcheck::pairtest

// Who is tested against whom. All of it is a pure function of the profiles and a seed.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "ibcheck/model/node_info.hpp"

namespace ibcheck {

inline constexpr size_t max_group_size = 128;

// Each group has its leader first, then the stand-in. Nodes are dealt in runs of 8, so that a group holds neighbours
// and also spans the allocation.
std::vector<std::vector<std::string>> deal_into_groups(const std::vector<std::string>& nodes);

// Ports that should all reach each other, like rail with like rail, in the order of their switches.
struct Pool {
    std::vector<PortRef> ports;
    unsigned pkey = 0;
};
using Pools = std::vector<Pool>;

Pools form_pools(const NodeInfos& infos);

struct Pair {
    PortRef a, b;
    unsigned pkey = 0;
    TestKind kind = TestKind::Check;
};
using Pairs = std::vector<Pair>;

using Rng = std::minstd_rand;

// A near partner for every port, and `far_partners` far ones.
Pairs plan_round_one(const NodeInfos& infos, const Pools& pools, int far_partners, Rng& rng);

// Random pairs in which no port stands twice.
Pairs plan_matching(const Pools& pools, TestKind kind, Rng& rng);

}  // namespace ibcheck

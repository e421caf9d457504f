#pragma once

#include "ibcheck/model/finding.hpp"
#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck::pairtest {

Pools present_pools(const Group& group);

// When a whole fabric fails, 32 suspects are enough to show it, and the queue pairs and packets stay few.
std::vector<PortRef> some_of(std::vector<PortRef> suspects, Rng& rng);

// The verdict on all the pairs, and on the ports of the remaining members that had none.
Findings judge_results(const Group& group, const PairResults& results, const judge::Convictions& convictions);

// Round one is cut short where waiting for its failures would leave no time to confirm them.
Seconds round_one_limit(const Group& group);

// All that follows a failure. Addresses are read again, suspects ping their switches, and nodes from outside are
// called. Then each failed pair, each suspect against its witnesses and once against everybody, and the witnesses with
// each other run at once, all repeated. Last, the addresses are read once more, and each of those pairs is rechecked.
void run_round_two(Group& group, PairResults& results, Seconds failed_at, Rng& rng);

}  // namespace ibcheck::pairtest

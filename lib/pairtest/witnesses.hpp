#pragma once

#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck::pairtest {

Pools present_pools(const Group& group);

// Once a re-route has had time to settle: each failed pair, each suspect against its witnesses, and the witnesses with
// each other, all repeated. Suspects that were too many, or lost a witness, get a second pass if there is time.
void run_round_two(Group& group, PairResults& results, Seconds failed_at, Rng& rng);

}  // namespace ibcheck::pairtest

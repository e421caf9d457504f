#pragma once

#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck::pairtest {

// Notes the suspects that cannot ping their own switch, while another port can, both before and after.
void ping_leaves(Group& group, PairResults& results, Rng& rng);

}  // namespace ibcheck::pairtest

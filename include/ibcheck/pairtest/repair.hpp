#pragma once

#include "ibcheck/judge/repair.hpp"
#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck::pairtest {

// Tests the driver's ports, with the other members as witnesses. If nothing speaks against them, they then carry
// traffic for as long as `load`, and their line rate is measured among the nodes in `unused`, which run no job.
judge::WitnessTest test_driver(Group& group, Seconds load, const std::vector<std::string>& unused, uint32_t seed);

}  // namespace ibcheck::pairtest

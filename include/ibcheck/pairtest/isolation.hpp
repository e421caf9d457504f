// The rest of the isolation proof, in a fabric that has more nodes than one check asks.
#pragma once

#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck::pairtest {

// One check asks this many nodes, and the follow-up asks the rest in batches.
inline constexpr size_t max_borrowed = 128, isolation_batch = 1024;

// Whether this port of the first member fails against every other member that gives a result, while some of those
// pass with each other, and is unchanged afterwards.
bool stays_isolated(Group& group, const std::string& port);

}  // namespace ibcheck::pairtest

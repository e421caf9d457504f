#pragma once

#include "ibcheck/model/signs.hpp"
#include "ibcheck/node/check.hpp"

namespace ibcheck::node {

// What a check has seen.
Signs signs_of(const CheckContext& context, const CheckResult& checked);

// For a neighbour who asks: what this node shows now. With `tests`, that takes in its stack, its loopback and the far
// ends of its cables. It notes the faults as shown, and opens none.
Signs look_for_signs(const CheckContext& context, bool tests);

// So that neighbours hear of these for five minutes.
void note_shown(State& state, const std::vector<std::string>& keys, WallTime now);

}  // namespace ibcheck::node

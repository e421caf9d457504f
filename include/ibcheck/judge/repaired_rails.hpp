#pragma once

#include "ibcheck/model/finding.hpp"
#include "ibcheck/model/signs.hpp"

namespace ibcheck::judge {

// fabric.rail for each of a node's ports that its neighbours show to be on another rail's leaf. Only neighbours with
// the same ports count, and only if they are cabled in rails.
Findings judge_repaired_rails(const std::vector<Port>& ports, const std::vector<Signs>& neighbours);

}  // namespace ibcheck::judge

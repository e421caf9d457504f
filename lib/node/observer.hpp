#pragma once

#include "ibcheck/node/check.hpp"

namespace ibcheck {

// Adds what lies at the other end of each cable: by asking, or from the caches alone. Returns notes on refusals.
Findings read_far_ends(std::vector<Port>& ports, std::map<std::string, FabricCache>& caches,
                       const CheckContext& context, bool ask);

}  // namespace ibcheck

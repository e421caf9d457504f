#pragma once

#include "ibcheck/model/node_info.hpp"

namespace ibcheck::judge {

// The nodes whose stack, firmware, adapter model, rate, MTU or rail count differs from the others'.
Findings judge_peers(const NodeInfos& infos);

}  // namespace ibcheck::judge

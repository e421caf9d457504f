#pragma once

#include "ibcheck/node/check.hpp"

namespace ibcheck::doctor {

// The configuration lines that expect this node's ports. What is learnt becomes what is expected, so a node with a
// fault is refused.
Result<std::vector<std::string>> learn(const std::string& node, const node::CheckResult& checked);

}  // namespace ibcheck::doctor

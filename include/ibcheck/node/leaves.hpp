// What a node keeps of its leaves' uplinks.
#pragma once

#include "ibcheck/node/check.hpp"

namespace ibcheck::node {

// Notes which leaves the node is on, and gives a port for each that it can read.
std::map<std::string, Port> note_leaves(const CheckContext& context, const CheckResult& checked);

KnownLeaves stored_leaves(const CheckContext& context);

// Stores those of the node's own leaves that were read later than what it has. A leaf that has become short of
// uplinks gives each running job a record.
Status keep_leaves(const CheckContext& context, const std::vector<KnownLeaf>& leaves);

}  // namespace ibcheck::node

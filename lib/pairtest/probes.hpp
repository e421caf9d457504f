#pragma once

#include "ibcheck/pairtest/live_group.hpp"
#include "tasks.hpp"

namespace ibcheck::pairtest {

// A member's side of Step::ReadAddress and Step::Ping. A port that has moved gets a new endpoint.
std::vector<Probe> probe(const StepWork& work, const NodeInfo& info, const std::vector<Port>& ports,
                         verbs::Endpoints& endpoints, Deadline deadline);

}  // namespace ibcheck::pairtest

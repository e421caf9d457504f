#pragma once

#include "ibcheck/config/config.hpp"
#include "ibcheck/model/follow_up.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck::prolog {

// Up to four nodes in service whose own settings have them tested in pairs. Those declared on the suspect's switch come
// first, then its neighbours in Slurm's order, and of those the idle ones.
std::vector<std::string> choose_witnesses(const std::string& suspect, const FollowUp& failure,
                                          const std::vector<slurm::NodeStatus>& nodes, const config::Config& config);

}  // namespace ibcheck::prolog

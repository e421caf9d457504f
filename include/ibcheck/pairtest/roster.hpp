// Who does what in one job's check. Every node works it out alone, and all come to the same result.
#pragma once

#include <set>

#include "ibcheck/config/config.hpp"
#include "ibcheck/slurm/job.hpp"

namespace ibcheck::pairtest {

using Groups = std::vector<std::vector<std::string>>;

// Each group has its driver first, then the stand-in. Large groups are dealt in runs of 8, so that each holds
// neighbours and also spans the allocation.
Groups deal_into_groups(const std::vector<std::string>& nodes, size_t max_size = 128);

// The driver, and the stand-in if there is one.
std::vector<std::string> drivers_of(const std::vector<std::string>& group);

struct Roster {
    static Roster of(const slurm::Job& job, const config::Config& config, const config::Settings& settings);

    size_t job_size = 1;
    // Every node of the job is in one, since even a node that is not checked must hold the job back. Those with the
    // highest level come first. There are none if no node is checked.
    Groups groups;
    // The nodes whose own level is below pairs.
    std::set<std::string> unpaired;

    // Empty if the node is in none.
    std::vector<std::string> group_of(const std::string& node) const;
    std::vector<std::string> paired_in(const std::vector<std::string>& group) const;
};

}  // namespace ibcheck::pairtest

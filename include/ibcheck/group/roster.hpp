// Who does what in one job's check. Every node works it out alone, and all come to the same result.
#pragma once

#include "ibcheck/config/config.hpp"
#include "ibcheck/slurm/job.hpp"

namespace ibcheck {

struct Roster {
    static Roster of(const Job& job, const Config& config, const Settings& settings);

    size_t job_size = 1;
    std::string first_node;
    // Of the nodes whose own level has them tested in pairs. Each has its leader first, and at least two nodes.
    std::vector<std::vector<std::string>> groups;

    // Empty if the node is checked alone.
    std::vector<std::string> group_of(const std::string& node) const;
    // The groups that the first node must hear from, since it is not in them.
    std::vector<std::vector<std::string>> other_groups() const;
};

}  // namespace ibcheck

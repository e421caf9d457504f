// A job as its prolog and epilog see it, with no RPC.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ibcheck/config/settings.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck::slurm {

struct Job {
    JobId id = 0;
    unsigned attempt = 0;
    std::string node, partition;
    std::string nodes;  // a host list
    bool heterogeneous = false;
    bool from_salloc = false;
    // What --ib-check asked for.
    std::optional<Level> requested;

    // From the variables that slurmd sets. Those that a user can set are checked again here, as root.
    static Result<Job> from_environment();

    // In Slurm's order. Only this node, if the list cannot be read.
    std::vector<std::string> node_list() const;
    // A user may raise the site's level, and lower it only under AllowOff.
    Level level(const config::Settings& settings) const;
    // A one-node job that did not ask for the check may not use the network at all.
    bool is_lone() const { return node_list().size() == 1 && !heterogeneous && !asked(); }
    bool asked() const { return requested.value_or(Level::Off) != Level::Off; }
};

}  // namespace ibcheck::slurm

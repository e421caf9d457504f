// What one end of a failed pair does after the prolog has let the job go.
#pragma once

#include "ibcheck/config/config.hpp"
#include "ibcheck/model/follow_up.hpp"
#include "ibcheck/node/check.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck::prolog {

struct FollowUpTools {
    const config::Config& config;
    const slurm::SlurmConf& conf;
    slurm::Scheduler& scheduler;
};

// No job waits for a follow-up, and a launcher takes a while, so its check has this many times the usual Timeout.
inline constexpr int follow_up_timeouts = 3;

// Looks for a bad cable between switches, and tests an isolated port against witnesses from outside the job. It drains
// only this node. `witness_command` is launched on those, with the group's number and its nodes added.
// Nothing if the port was followed up within the last ten minutes.
std::optional<Record> run_follow_up(const node::CheckContext& context, const FollowUp& failure,
                                    const FollowUpTools& tools, std::vector<std::string> witness_command);

// Lends this node's ports to the first of `nodes`. It stores nothing and acts on nothing.
Status bear_witness(const node::CheckContext& context, uint32_t number, const std::vector<std::string>& nodes,
                    const FollowUpTools& tools);

}  // namespace ibcheck::prolog

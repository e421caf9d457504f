#pragma once

#include "ibcheck/config/config.hpp"
#include "ibcheck/model/follow_up.hpp"
#include "ibcheck/node/recorder.hpp"
#include "ibcheck/slurm/conf.hpp"
#include "ibcheck/slurm/job.hpp"

namespace ibcheck::prolog {

struct PrologResult {
    std::optional<Record> record;  // nothing if the level is off
    bool job_stopped = false;
    std::optional<FollowUp> follow_up;  // for the caller to start, off the job's path
};

// Checks this node, then its group, and acts.
PrologResult run_prolog(const node::CheckContext& context, const slurm::Job& job, const config::Config& config,
                        const Result<slurm::SlurmConf>& conf, slurm::Scheduler& scheduler, node::Recorder& recorder);

}  // namespace ibcheck::prolog

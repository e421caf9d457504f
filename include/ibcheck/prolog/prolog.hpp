#pragma once

#include "ibcheck/config/config.hpp"
#include "ibcheck/node/recorder.hpp"
#include "ibcheck/slurm/conf.hpp"
#include "ibcheck/slurm/job.hpp"

namespace ibcheck {

struct PrologResult {
    std::optional<Record> record;  // nothing if the level is off
    bool job_stopped = false;
};

// Checks this node, then its group, and acts.
PrologResult run_prolog(const CheckContext& context, const Job& job, const Config& config,
                        const Result<SlurmConf>& slurm, Scheduler& scheduler, Recorder& recorder);

}  // namespace ibcheck

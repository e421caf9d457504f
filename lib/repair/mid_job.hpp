#pragma once

#include "ibcheck/node/check.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck::repair {

// For a health check whose counters rose. If Slurm says that a job is running on the node, the counters are judged
// again as that job's, in `checked` and in the record. Gives the jobs that are running.
std::vector<JobId> judge_mid_job(const node::CheckContext& context, node::CheckResult& checked, Record& record);

// The findings that come from the counters.
Findings of_counters(const Findings& findings);

}  // namespace ibcheck::repair

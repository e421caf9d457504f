#pragma once

#include "ibcheck/explain/explain.hpp"
#include "ibcheck/report/job/job_report.hpp"

namespace ibcheck::explain {

// Reads these files, or else the job's own output, and adds what Slurm and the checks' records say of the job.
Result<Explanation> explain_job(Explainer& explainer, const report::JobReport& report, const slurm::JobHistory& history,
                                const std::vector<std::string>& files);

}  // namespace ibcheck::explain

#pragma once

#include "ibcheck/report/job/job_report.hpp"

namespace ibcheck::report {

// A sentence for each leaf that these records of one attempt show to have been short of uplinks. `run` may be null.
std::vector<std::string> short_leaf_lines(const std::vector<const Record*>& records, const slurm::JobRun* run);

}  // namespace ibcheck::report

#pragma once

#include "ibcheck/slurm/job.hpp"

namespace ibcheck::act {

// Shows these lines to the job's owner: at once under salloc, and otherwise when a step starts on this node.
void tell_owner(const slurm::Job& job, slurm::Scheduler& scheduler, const std::vector<std::string>& lines);

// For a check that could not run or end. If the owner asked for it, the job's first node says why.
void answer_unknown(const slurm::Job& job, slurm::Scheduler& scheduler, const std::string& why);

// What the owner should know, whatever this check finds: a level that was refused, and why the job was requeued.
std::vector<std::string> briefing(const slurm::Job& job, Level level, slurm::Scheduler& scheduler);

}  // namespace ibcheck::act

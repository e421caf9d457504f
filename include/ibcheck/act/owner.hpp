#pragma once

#include "ibcheck/node/context.hpp"
#include "ibcheck/slurm/job.hpp"

namespace ibcheck::act {

// salloc may never start a step to show a message in, so it is told at once. False if the job has no salloc to tell.
bool tell_salloc(const slurm::Job& job, slurm::Scheduler& scheduler, const std::vector<std::string>& lines);

// What the owner should know, whatever this check finds: a level that was refused, and why the job was requeued.
std::vector<std::string> briefing(const slurm::Job& job, Level level, slurm::Scheduler& scheduler);

// For a prolog or an epilog whose check could not run or end: stores the `unknown` record. After a prolog the job
// counts as begun, and an owner who asked for the check is told why it gave no result.
Record give_up(const node::CheckContext& context, const slurm::Job& job, Event event, const Finding& why);

}  // namespace ibcheck::act

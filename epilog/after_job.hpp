#pragma once

#include "ibcheck/epilog/epilog.hpp"

namespace ibcheck::epilog {

// What the plugin saw on this node. Nothing else tells an epilog that its job was cancelled or timed out.
struct Ending {
    bool script_failed = false, task_failed = false;
};

// Nothing unless this node has cause for a pair test: the job failed, its script or a task was killed here, or a port
// had to send again during it, as the epilog's record shows.
std::optional<Retest> find_cause_to_test(const node::CheckContext& context, slurm::Job job, const Ending& ending,
                                         const Record& epilog);

// Adds the node's faults to the ended job's AdminComment, which only accounting still takes. It may wait for slurmdbd.
void tell_accounting(const node::CheckContext& context, const Record& record);

}  // namespace ibcheck::epilog

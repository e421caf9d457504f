#pragma once

#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck::slurm {

void answer_for_slurmctld(LocalScheduler& scheduler);
// A host that has a slurm.conf finds the cluster's name there, which libslurm tells only through an RPC.
void answer_for_slurmdbd(LocalScheduler& scheduler, bool has_slurm_conf);

}  // namespace ibcheck::slurm

#pragma once

#include "ibcheck/node/check.hpp"
#include "ibcheck/rpc/peers.hpp"

namespace ibcheck::repair {

// Slurm lifts a drain at some reboots and power cycles, and that cannot be told from a resume by scontrol. So for a
// node that is in service and passes its own tests, the fault in its Comment is looked for again, until that has been
// settled. Only what is found now is given.
Findings look_again(const node::CheckContext& context, const node::CheckResult& checked,
                    const slurm::NodeStatus& status, rpc::Dialer& dialer);

}  // namespace ibcheck::repair
